//===- Floats.cpp - Float formats and rounding ----------------------------===//

#include "Instructions/Floats.h"

#include "Instructions/Decoder.h"

#include <limits>

namespace bquant::sim {
namespace {

/// A binary format of at most 32 bits with a sign and subnormals.
struct Format {
  int getMinExponent() const { return 2 - (1 << (exponentBits - 1)); }
  uint32_t getSignBit() const { return 1U << (exponentBits + fractionBits); }

  int exponentBits;
  int fractionBits;
  /// The code of the largest finite number. Infinity, if any, is the next.
  uint32_t largest;
  bool hasInfinity;
};

Format getFormat(Type::Kind kind) {
  switch (kind) {
  case Type::F16:
    return {5, 10, 0x7bff, true};
  case Type::BF16:
    return {8, 7, 0x7f7f, true};
  case Type::TF32:
    return {8, 10, 0x3fbff, true};
  case Type::E5M2:
    return {5, 2, 0x7b, true};
  case Type::E4M3:
  case Type::UE4M3:
    return {4, 3, 0x7e, false};
  case Type::E2M1:
    return {2, 1, 7, false};
  default:
    return {8, 23, 0x7f7fffff, true};
  }
}

/// A tf32 is an f32 whose low bits are ignored.
constexpr int kTF32Padding = 13;

double getPowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

uint32_t encodeNarrow(double value, Format format, FloatMode mode) {
  if (std::isnan(value))
    return format.getSignBit() - 1;
  bool isNegative = std::signbit(value);
  uint32_t sign = isNegative ? format.getSignBit() : 0;
  bool overflows = format.hasInfinity && !mode.staysFinite;
  if (std::isinf(value))
    return sign | (format.largest + overflows);

  int exponent = std::max(std::ilogb(value), format.getMinExponent());
  double units = std::abs(roundToInteger(
      value * getPowerOfTwo(format.fractionBits - exponent), mode.rounding));
  uint64_t code = (static_cast<uint64_t>(exponent - format.getMinExponent())
                   << format.fractionBits) +
                  static_cast<uint64_t>(units);
  if (mode.flushesSubnormals && !(code >> format.fractionBits))
    return sign;
  if (code <= format.largest)
    return sign | code;
  bool roundsInward =
      mode.rounding == Rounding::Zero ||
      mode.rounding == (isNegative ? Rounding::Up : Rounding::Down);
  return sign | (format.largest + (overflows && !roundsInward));
}

uint32_t encodePowerOfTwo(double value, FloatMode mode) {
  if (std::isnan(value))
    return 0xff;
  value = std::clamp(std::abs(value), 0x1p-127, 0x1p128);
  int exponent = std::ilogb(value);
  if (mode.rounding == Rounding::Up && value > getPowerOfTwo(exponent))
    ++exponent;
  return std::min(exponent + 127, mode.staysFinite ? 0xfe : 0xff);
}

} // namespace

FloatMode FloatMode::take(Decoder &d) {
  return {static_cast<Rounding>(
              d.takeAny({"rn", "rz", "rm", "rp", "rna"}).value_or(0)),
          d.take("ftz"), d.take("sat"), d.take("relu"), d.take("satfinite")};
}

double roundToInteger(double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::NearestEven:
    break;
  case Rounding::Zero:
    return std::trunc(value);
  case Rounding::Down:
    return std::floor(value);
  case Rounding::Up:
    return std::ceil(value);
  case Rounding::NearestAway:
    return std::round(value);
  }
  return std::rint(value);
}

double decodeFloat(uint64_t bits, Type::Kind kind, bool flushesSubnormals) {
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  if (kind == Type::F64)
    return std::bit_cast<double>(bits);
  if (kind == Type::UE8M0) {
    auto code = static_cast<uint8_t>(bits);
    return code == 0xff ? kNaN : getPowerOfTwo(code - 127);
  }
  if (kind == Type::TF32)
    bits >>= kTF32Padding;
  Format format = getFormat(kind);
  uint32_t code = bits & (format.getSignBit() - 1);
  auto field = static_cast<int>(code >> format.fractionBits);
  uint32_t one = 1U << format.fractionBits;
  double magnitude = 0;
  if (code > format.largest)
    magnitude =
        format.hasInfinity && code == format.largest + 1 ? HUGE_VAL : kNaN;
  else if (field || !flushesSubnormals)
    magnitude = (code % one + (field ? one : 0)) *
                getPowerOfTwo(std::max(field - 1, 0) + format.getMinExponent() -
                              format.fractionBits);
  bool isNegative = kind != Type::UE4M3 && (bits & format.getSignBit());
  return isNegative ? -magnitude : magnitude;
}

uint64_t encodeFloat(double value, Type::Kind kind, FloatMode mode) {
  if (mode.clampsToUnit)
    value = value > 0 ? std::min(value, 1.0) : 0;
  if (mode.clampsAtZero && value <= 0)
    value = 0;
  if (kind == Type::F64)
    return std::bit_cast<uint64_t>(value);
  if (kind == Type::UE8M0)
    return encodePowerOfTwo(value, mode);
  uint64_t bits = encodeNarrow(value, getFormat(kind), mode);
  return kind == Type::TF32 ? bits << kTF32Padding : bits;
}

} // namespace bquant::sim
