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
         geometry.scalePrecision.largest <= 0x1p100;
}

SegmentScaler::SegmentScaler(Emitter &e, const Geometry &geometry, Val scale,
                             Val offset)
    : scale(scale), offset(offset) {
  if (usesCarrier(geometry))
    correction = scale * e.f32(-kIntegerCarrier);
  // NVIDIA's Vulkan flushes a subnormal in a multiply-add, but not in a
  // product.
  scalesApart = geometry.target.vulkan &&
                geometry.arithmetic.operand != OperandType::Int8;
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
  else if (scale.get() && scalesApart)
    dot = dot * scale;
  else if (scale.get())
    factor = factor.get() ? factor * scale : scale;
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
