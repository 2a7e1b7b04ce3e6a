//===- Numbers.cpp - Between bits and numbers -----------------------------===//

#include "bquant/Emit/Numbers.h"

#include "bquant/Format/Encodings.h"
#include <cmath>
#include <limits>

using namespace mlir;

namespace bquant {

static constexpr int64_t kMantissaBits = 23;
static constexpr int64_t kExponentBias = 127;
static constexpr int64_t kExponentMask = 0x7F800000;

static Val decodeHalf(Emitter &e, Val bits) {
  Val half = e.convert(bits, e.builder.getI16Type());
  return e.toF32(e.bitcast(half, e.builder.getF16Type()));
}

/// Right for all that is finite, and for all of e5m2.
static Val decodeOverHalf(Emitter &e, Encoding encoding, Val bits,
                          unsigned width) {
  HalfOverlay overlay(encoding, Encoding::F16);
  int64_t sign = int64_t{1} << (width - 1);
  return decodeHalf(e, ((bits & (sign - 1)) << overlay.shift) |
                           ((bits & sign) << (16 - width))) *
         e.f32(overlay.factor);
}

Val emitDecode(Emitter &e, Encoding encoding, Val bits, unsigned width) {
  bits = e.toI32(bits);
  Val nan = e.f32(std::numeric_limits<double>::quiet_NaN());

  switch (encoding) {
  case Encoding::Signed:
    return shiftRightSigned(bits << (32 - width), 32 - width);
  case Encoding::F16:
    return decodeHalf(e, bits);
  case Encoding::BF16:
    return e.asF32(bits << 16);
  case Encoding::F32:
    return e.asF32(bits);
  case Encoding::E2M1:
  case Encoding::E2M3:
  case Encoding::E3M2:
  case Encoding::E5M2:
    return decodeOverHalf(e, encoding, bits, width);
  case Encoding::E4M3:
    return e.select(eq(bits & 0x7F, 0x7F), nan,
                    decodeOverHalf(e, encoding, bits, width));
  case Encoding::E8M0: {
    Val exponent = bits & 0xFF;
    Val value = e.asF32(max(exponent << kMantissaBits, 1 << 22));
    return e.select(eq(exponent, 0xFF), nan, value);
  }
  }
  llvm_unreachable("unknown encoding");
}

/// Adding a power of two whose last place is the spacing of the narrow numbers
/// makes the hardware round, and leaves the count of steps in the low bits.
static Encoded encodeNarrowFloat(Emitter &e, Val magnitude, Val sign,
                                 unsigned width, int64_t mantissaBits,
                                 int64_t leastExponent) {
  int64_t dropped = kMantissaBits - mantissaBits;
  int64_t least = (leastExponent + kExponentBias) << kMantissaBits;
  Val exponent = max(e.asI32(magnitude) & kExponentMask, least);
  Val rounder = exponent + (dropped << kMantissaBits);
  Val sum = magnitude + e.asF32(rounder);
  Val bits = (e.asI32(sum) - rounder) + ((exponent - least) >> dropped);
  return {bits | (sign >> (32 - width)),
          e.asF32(e.asI32(sum - e.asF32(rounder)) | sign)};
}

Encoded emitEncode(Emitter &e, Encoding encoding, Val magnitude, Val sign,
                   unsigned width) {
  Val bits = e.asI32(magnitude) | sign;
  switch (encoding) {
  case Encoding::Signed: {
    // The low 22 bits of this sum hold the integer in two's complement.
    Val rounder = e.f32(0x1.8p23);
    Val sum = e.asF32(bits) + rounder;
    return {e.asI32(sum) & ((int64_t{1} << width) - 1), sum - rounder,
            e.asI32(sum)};
  }
  case Encoding::F16:
    return encodeNarrowFloat(e, magnitude, sign, width, 10, -14);
  case Encoding::E2M1:
    return encodeNarrowFloat(e, magnitude, sign, width, 1, 0);
  case Encoding::E4M3:
    return encodeNarrowFloat(e, magnitude, sign, width, 3, -6);
  case Encoding::BF16: {
    Val rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
    return {rounded, e.asF32(rounded << 16)};
  }
  default:
    return {bits, e.asF32(bits)};
  }
}

} // namespace bquant
