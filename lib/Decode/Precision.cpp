//===- Precision.cpp - Which numbers a term can give ----------------------===//

#include "bquant/Decode/Precision.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace bquant {

/// Zero is a multiple of anything.
static constexpr Precision kZero = {1, std::numeric_limits<double>::infinity(),
                                    0};

Precision getExactPrecision(double value) {
  if (value == 0)
    return kZero;
  constexpr int kDigits = std::numeric_limits<double>::digits;
  int exponent = 0;
  auto digits = static_cast<uint64_t>(
      std::ldexp(std::frexp(std::abs(value), &exponent), kDigits));
  int bits = kDigits - std::countr_zero(digits);
  return {bits, std::ldexp(1.0, exponent - bits), std::abs(value)};
}

/// Of any multiples of `step` up to `largest`.
static Precision getGridPrecision(double step, double largest) {
  if (largest == 0)
    return kZero;
  double bits = std::ceil(std::log2(largest / step));
  return {static_cast<int>(std::clamp(bits, 1.0, 1024.0)), step, largest};
}

static Precision either(const Precision &lhs, const Precision &rhs) {
  return {std::max(lhs.bits, rhs.bits), std::min(lhs.step, rhs.step),
          std::max(lhs.largest, rhs.largest)};
}

static Precision operator+(const Precision &lhs, const Precision &rhs) {
  if (lhs.largest == 0 || rhs.largest == 0)
    return either(lhs, rhs);
  return getGridPrecision(std::min(lhs.step, rhs.step),
                          lhs.largest + rhs.largest);
}

Precision operator*(const Precision &lhs, const Precision &rhs) {
  if (lhs.largest == 0 || rhs.largest == 0)
    return kZero;
  bool onlyShifts = lhs.bits == 1 || rhs.bits == 1;
  return {lhs.bits + rhs.bits - onlyShifts, lhs.step * rhs.step,
          lhs.largest * rhs.largest};
}

Precision getPrecision(Encoding encoding, unsigned width) {
  switch (encoding) {
  case Encoding::Signed:
    return getGridPrecision(1, std::ldexp(0.5, static_cast<int>(width)));
  case Encoding::F16:
    return {11, 0x1p-24, 65504};
  case Encoding::BF16:
    return {8, 0x1p-133, 0x1.FEp127};
  case Encoding::F32:
    return {24, 0x1p-149, std::numeric_limits<float>::max()};
  case Encoding::E2M1:
    return {2, 0.5, 6};
  case Encoding::E4M3:
    return {4, 0x1p-9, 448};
  case Encoding::E8M0:
    return {1, 0x1p-127, 0x1p127};
  case Encoding::E5M2:
    return {3, 0x1p-16, 57344};
  case Encoding::E2M3:
    return {4, 0x1p-3, 7.5};
  case Encoding::E3M2:
    return {3, 0x1p-4, 28};
  }
  llvm_unreachable("unknown encoding");
}

bool Precision::fits(Encoding encoding) const {
  Precision type = getPrecision(encoding);
  // What overflows bf16 overflows f32, in which every weight is decoded.
  bool isInRange = encoding != Encoding::F16 || largest <= type.largest;
  return bits <= type.bits && step >= type.step && isInRange;
}

Precision getPrecision(const Format &format, const Term &term) {
  auto ofOperand = [&](unsigned position) {
    return getPrecision(format, term.operands[position]);
  };
  if (term.kind == Term::Kind::Constant)
    return getExactPrecision(term.value);
  if (term.kind == Term::Kind::Decode)
    return getPrecision(term.encoding, term.width);
  if (term.kind == Term::Kind::Lookup) {
    Precision precision = kZero;
    for (double value : format.tables[term.source].values)
      precision = either(precision, getExactPrecision(value));
    return precision;
  }
  if (!term.isFloat) {
    ValueRange range = getRange(format, term);
    return getGridPrecision(1, std::max(-range.min, range.max));
  }
  if (term.kind == Term::Kind::Piecewise)
    return either(ofOperand(0), ofOperand(1));
  return term.kind == Term::Kind::Mul ? ofOperand(0) * ofOperand(1)
                                      : ofOperand(0) + ofOperand(1);
}

Precision getPrecision(const Format &format) {
  Precision precision = getPrecision(format, format.code);
  if (format.scale)
    precision = precision * getPrecision(format, *format.scale);
  if (format.offset)
    precision = precision + getPrecision(format, *format.offset);
  return precision;
}

std::optional<IntegerCodes> getIntegerCodes(const Format &format) {
  double unit = std::min(getPrecision(format, format.code).step, 1.0);
  ValueRange range = getRange(format, format.code);
  double min = std::floor(range.min / unit);
  double max = std::ceil(range.max / unit);
  if (!(max - min <= UINT8_MAX && min >= INT8_MIN && max <= UINT8_MAX))
    return std::nullopt;
  return IntegerCodes{unit, static_cast<int64_t>(min),
                      static_cast<int64_t>(max)};
}

} // namespace bquant
