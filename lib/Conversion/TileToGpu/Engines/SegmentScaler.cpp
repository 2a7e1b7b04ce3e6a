//===- SegmentScaler.cpp - Scales a segment's dot products ----------------===//

#include "SegmentScaler.h"

#include "GpuEngine.h"

using namespace llvm;

namespace bquant {

/// Whether the carrier times any scale is exact, so that one multiply-add both
/// converts and scales a dot product.
static bool usesCarrier(const Geometry &geometry) {
  if (geometry.arithmetic.operand != OperandType::Int8 ||
      !geometry.traits.usesTensorCores || !geometry.target.fusesMultiplyAdd() ||
      !geometry.getFormat().scale)
    return false;
  return geometry.scalePrecision.bits <= 22 &&
         (geometry.scalePrecision.largest <= 0x1p100 ||
          geometry.plan->pendingUnit);
}

SegmentScaler::SegmentScaler(Emitter &e, const Geometry &geometry, Val whole,
                             Val offset)
    : scale(whole), offset(offset) {
  if (std::optional<double> unit = geometry.plan->pendingUnit) {
    // A subnormal is its fraction times the least normal number.
    constexpr int64_t kLeastNormal = 1 << 23;
    Val bits = e.asI32(whole), fraction = min(bits & INT32_MAX, kLeastNormal);
    greaterScale = e.asF32(bits - fraction + kLeastNormal);
    scale = e.toF32(fraction) * e.f32(*unit / kLeastNormal);
    if (int64_t excess = geometry.plan->pendingExcess)
      this->offset = e.fma(scale * e.f32(-static_cast<double>(excess)),
                           greaterScale, offset);
  }
  if (usesCarrier(geometry))
    correction = scale * e.f32(-kIntegerCarrier);
}

Val SegmentScaler::getStart(Emitter &e, const Geometry &geometry) {
  if (geometry.arithmetic.operand != OperandType::Int8)
    return e.f32(0);
  return e.asI32(e.f32(usesCarrier(geometry) ? kIntegerCarrier : 0));
}

Val SegmentScaler::add(Val sum, Val dot, UnitReader &unit, int64_t position,
                       int64_t column) const {
  return add(sum, dot, unit.getScale(position, column),
             [&] { return unit.getSum(position, column); });
}

Val SegmentScaler::add(Val sum, Val dot, Val factor,
                       llvm::function_ref<Val()> getColumnSum) const {
  Emitter &e = *sum.getEmitter();
  if (correction.get())
    dot = e.fma(e.asF32(dot), scale, correction);
  else if (greaterScale.get())
    dot = e.toF32(dot) * scale;
  if (Val rest = correction.get() || greaterScale.get() ? greaterScale : scale;
      rest.get())
    factor = factor.get() ? factor * rest : rest;
  dot = e.toF32(dot);
  sum = factor.get() ? e.fma(dot, factor, sum) : dot + sum;
  return offset.get() ? e.fma(offset, getColumnSum(), sum) : sum;
}

SmallVector<SegmentScaler> getScalers(Slice &slice, int64_t position) {
  SmallVector<SegmentScaler> scalers;
  for (SliceDecoder &row : slice.rows) {
    Val scale = row.getScale(position);
    scalers.emplace_back(slice.e, slice.geometry, scale,
                         row.getOffset(position));
  }
  return scalers;
}

} // namespace bquant
