//===- Floats.h - Float formats and rounding --------------------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_INSTRUCTIONS_FLOATS_H
#define BQUANT_LIB_SIM_INSTRUCTIONS_FLOATS_H

#include "Syntax/Syntax.h"

#include <bit>
#include <cmath>

namespace bquant::sim {

class Decoder;

/// In the order of `.rn`, `.rz`, `.rm`, `.rp` and `.rna`.
enum class Rounding : uint8_t { NearestEven, Zero, Down, Up, NearestAway };

/// The modifiers that say how a float result is finished.
struct FloatMode {
  static FloatMode take(Decoder &d);
  bool operator==(const FloatMode &) const = default;

  Rounding rounding = Rounding::NearestEven;
  bool flushesSubnormals = false;
  bool clampsToUnit = false;
  bool clampsAtZero = false;
  bool staysFinite = false;
};

double roundToInteger(double value, Rounding rounding);
/// The number in the low bits of `bits`.
double decodeFloat(uint64_t bits, Type::Kind kind,
                   bool flushesSubnormals = false);
uint64_t encodeFloat(double value, Type::Kind kind, FloatMode mode = {});

/// `a + b`, with the last bit set if it is inexact. Rounding this to a type at
/// least two bits narrower is the same as rounding the exact sum.
template <typename T>
T addToOdd(T a, T b) {
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  T sum = a + b;
  T fromB = sum - a;
  T error = (a - (sum - fromB)) + (b - fromB);
  auto bits = std::bit_cast<Bits>(sum);
  Bits isTooLarge = (bits ^ std::bit_cast<Bits>(error)) >> (8 * sizeof(T) - 1);
  return std::abs(error) > 0 ? std::bit_cast<T>((bits - isTooLarge) | 1) : sum;
}

// The common conversions, free of branches so that loops over lanes vectorize.

struct Half {
  /// Reads the low half of `bits`.
  static float widen(uint32_t bits) {
    uint32_t shifted = (bits & 0x7fff) << 13;
    uint32_t normal = shifted + (shifted >= 0x0f800000 ? 224 << 23 : 112 << 23);
    float subnormal = std::bit_cast<float>(shifted + (113 << 23)) - 0x1p-14F;
    uint32_t magnitude =
        shifted < 0x00800000 ? std::bit_cast<uint32_t>(subnormal) : normal;
    return std::bit_cast<float>(magnitude | (bits & 0x8000) << 16);
  }

  /// Rounds to nearest even.
  static uint32_t narrow(float value) {
    float magnitude = std::abs(value);
    auto bits = std::bit_cast<uint32_t>(magnitude);
    uint32_t normal = (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    // The floats from 0.5 to 1 are as far apart as subnormal halves.
    uint32_t subnormal = std::bit_cast<uint32_t>(magnitude + 0.5F) & 0xffff;
    uint32_t half = magnitude < 0x1p-14F  ? subnormal
                    : magnitude < 0x1p16F ? normal
                                          : 0x7c00;
    uint32_t sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000;
    return std::isnan(value) ? 0x7fff : half | sign;
  }
};

struct BrainFloat {
  static float widen(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

  static uint32_t narrow(float value) {
    auto bits = std::bit_cast<uint32_t>(value);
    return std::isnan(value) ? 0x7fff
                             : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_INSTRUCTIONS_FLOATS_H
