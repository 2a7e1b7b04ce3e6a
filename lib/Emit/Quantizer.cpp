//===- Quantizer.cpp - The arithmetic of bquant.quantize ------------------===//

#include "bquant/Emit/Quantizer.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cmath>
#include <limits>

using namespace mlir;

namespace bquant {

static constexpr int64_t kSignBit = std::numeric_limits<int32_t>::min();
static constexpr int64_t kInfinityBits = 0x7F800000;

static Val findLargest(Emitter &e, ArrayRef<Val> values) {
  if (values.size() == 1)
    return e.abs(values.front());
  size_t half = values.size() / 2;
  Val first = findLargest(e, values.take_front(half)),
      second = findLargest(e, values.drop_front(half));
  return e.wrap(e.create<arith::MaximumFOp>(first.get(), second.get()));
}

Val emitLargestMagnitude(Emitter &e, ArrayRef<Val> values) {
  return e.asI32(findLargest(e, values)) & ~kSignBit;
}

/// The quiet NaN of an encoding. e2m1 has none, and saturates.
static int64_t getNanBits(Encoding encoding) {
  switch (encoding) {
  case Encoding::F16:
    return 0x7E00;
  case Encoding::BF16:
    return 0x7FC0;
  case Encoding::E2M1:
    return 0x7;
  case Encoding::E4M3:
    return 0x7F;
  case Encoding::E8M0:
    return 0xFF;
  default:
    return 0x7FC00000;
  }
}

/// The OCP microscaling rule: the largest value lands in the top binade of the
/// codes.
static Encoded choosePowerOfTwo(Emitter &e, Val largest, double largestCode,
                                std::optional<Val> tensorScale) {
  if (tensorScale)
    largest = e.select(eq(largest, 0), 0, e.abs(largest / *tensorScale));
  Val exponent = (e.asI32(largest) >> 23) - std::ilogb(largestCode);
  Val bits = min(max(exponent, 0), 254);
  return {bits, emitDecode(e, Encoding::E8M0, bits, 8)};
}

static Encoded chooseRatio(Emitter &e, const Term &scale, Val largest,
                           double largestCode, std::optional<Val> tensorScale) {
  Val range = e.f32(largestCode);
  if (!tensorScale) {
    Val limit = e.f32(getLargest(scale.encoding, scale.width));
    return emitEncode(e, scale.encoding, min(largest / range, limit), e.i32(0),
                      scale.width);
  }
  Val ratio = e.select(eq(largest, 0), 0, largest / (range * *tensorScale));
  Val magnitude =
      min(e.abs(ratio), e.f32(getLargest(scale.encoding, scale.width)));
  return emitEncode(e, scale.encoding, magnitude, e.asI32(ratio) & kSignBit,
                    scale.width);
}

static Encoded chooseScale(Emitter &e, const Format &format,
                           Val largestMagnitude,
                           std::optional<Val> tensorScale) {
  const Term &term = *format.scale;
  double largestCode = getLargest(format.code.encoding, format.code.width);
  Val largest = e.asF32(largestMagnitude);
  Encoded scale = term.encoding == Encoding::E8M0
                      ? choosePowerOfTwo(e, largest, largestCode, tensorScale)
                      : chooseRatio(e, term, largest, largestCode, tensorScale);
  Val isFinite = largestMagnitude < kInfinityBits;
  if (tensorScale)
    isFinite = isFinite & eq(*tensorScale, *tensorScale);
  Val nanBits = e.i32(getNanBits(term.encoding));
  return {e.select(isFinite, scale.bits, nanBits),
          e.select(isFinite, scale.value,
                   emitDecode(e, term.encoding, nanBits, term.width))};
}

Quantizer::Quantizer(Emitter &e, const Format &format, Val largestMagnitude,
                     std::optional<Val> tensorScale)
    : Quantizer(e, format,
                chooseScale(e, format, largestMagnitude, tensorScale),
                tensorScale, std::nullopt) {}

Quantizer::Quantizer(Emitter &e, const Format &format, Encoded scale,
                     std::optional<Val> tensorScale, std::optional<Val> given)
    : e(e), code(format.code), scale(scale) {
  Val whole = tensorScale ? scale.value * *tensorScale : scale.value;
  Val magnitude = e.abs(whole);
  Val isTiny = magnitude < e.f32(0x1p-60);
  Val isHuge = magnitude > e.f32(0x1p60);
  Val ifNotTiny = e.select(isHuge, e.f32(0x1p-64), 1);
  prescale = e.select(isTiny, e.f32(0x1p64), ifNotTiny);
  if (tensorScale)
    prescale = e.asF32(e.asI32(prescale) | (e.asI32(whole) & kSignBit));
  divisor = whole * prescale;
  reciprocal = given ? *given : 1 / divisor;

  Val isPositive = magnitude > 0;
  Val isUsable = isPositive & (e.asI32(magnitude) < kInfinityBits);
  limit = e.select(isUsable, e.f32(getLargest(code.encoding, code.width)), 0);
  signMask = e.select(isUsable, kSignBit, 0);
}

Val Quantizer::divide(Val dividend) const {
  if (!e.fusesMultiplyAdd)
    return dividend / divisor;
  // One correction of the product with the rounded reciprocal gives the
  // correctly rounded quotient. If that overflows it is NaN, which `min` turns
  // into the limit.
  Val estimate = dividend * reciprocal;
  Val remainder = e.fma(estimate, 0 - divisor, dividend);
  return e.fma(remainder, reciprocal, estimate);
}

Encoded Quantizer::quantize(Val value) const {
  Val dividend = value * prescale, quotient = divide(dividend);
  Val magnitude = min(e.abs(quotient), limit);
  return emitEncode(e, code.encoding, magnitude, e.asI32(dividend) & signMask,
                    code.width);
}

} // namespace bquant
