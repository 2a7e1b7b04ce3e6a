//===- DirectEngines.cpp - Engines that use a slice where it is -----------===//

#include "Engines.h"

using namespace llvm;

namespace bquant {

/// Whether the carrier times any scale is exact, so that one multiply-add both
/// converts and scales a dot product.
static bool usesCarrier(const Geometry &geometry) {
  const Format &format = *geometry.product.weights.front().format;
  if (geometry.schedule.engine != Engine::MmaInt8 || !format.scale)
    return false;
  return geometry.scalePrecision.bits <= 22 &&
         geometry.scalePrecision.largest <= 0x1p100;
}

SegmentScaler::SegmentScaler(Emitter &e, const Geometry &geometry, Val scale,
                             Val offset)
    : scale(scale), offset(offset) {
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
  Emitter &e = *sum.getEmitter();
  Val factor = unit.getScale(position, column);
  if (correction.get())
    dot = e.fma(e.asF32(dot), scale, correction);
  else if (scale.get())
    factor = factor.get() ? factor * scale : scale;
  dot = e.toF32(dot);
  sum = factor.get() ? e.fma(dot, factor, sum) : dot + sum;
  return offset.get() ? e.fma(offset, unit.getSum(position, column), sum) : sum;
}

MmaInput getMmaInput(const Geometry &geometry) {
  if (geometry.arithmetic.operand == OperandType::Int8)
    return MmaInput::S8;
  return geometry.arithmetic.operand == OperandType::F16 ? MmaInput::F16
                                                         : MmaInput::BF16;
}

static SmallVector<SegmentScaler> getScalers(Slice &slice, int64_t position) {
  SmallVector<SegmentScaler> scalers;
  for (SliceDecoder &row : slice.rows) {
    Val scale = row.getScale(position);
    scalers.emplace_back(slice.e, slice.geometry, scale,
                         row.getOffset(position));
  }
  return scalers;
}

/// The start of a lane's records in `unit`, as `UnitReader` counts.
static Ptr getOwnRecords(const Slice &slice, Ptr unit) {
  const PackedLayout &layout = slice.geometry.packed;
  return unit + slice.lane % layout.lanes * (4 * layout.getRecordPieceWords());
}

void multiplyOnCudaCores(Slice &slice, Vals &sums) {
  Emitter &e = slice.e;
  const PackedLayout &layout = slice.geometry.packed;
  bool isInteger = layout.operand == OperandType::Int8;
  Signedness sign = slice.geometry.plan->kind == CodeKind::SignedBytes
                        ? Signedness::Signed
                        : Signedness::Unsigned;
  Ptr start = slice.acquire(0);
  UnitReader unit(e, layout,
                  start +
                      layout.getOperandOffset(0, 0, slice.lane % layout.lanes),
                  getOwnRecords(slice, start));

  for (int64_t first = 0; first < layout.span; first += layout.segment) {
    SmallVector<SegmentScaler> scalers = getScalers(slice, first);
    Vals dots(sums.size());
    for (int64_t position = first; position < first + layout.segment;
         position += isInteger ? 4 : 1)
      for (auto [index, dot] : enumerate(dots)) {
        auto column = static_cast<int64_t>(index) % layout.columns;
        Val w = slice.rows[index / layout.columns].getOperands(position);
        Val x = unit.getOperands(position, column);
        if (isInteger)
          dot =
              dotBytes(e, w, sign, x, Signedness::Signed,
                       dot.get() ? dot : unit.getBiasCorrection(first, column));
        else
          dot = dot.get() ? e.fma(e.asF32(w), e.asF32(x), dot)
                          : e.asF32(w) * e.asF32(x);
      }
    for (auto [index, sum] : enumerate(sums))
      sum = scalers[index / layout.columns].add(sum, dots[index], unit, first,
                                                static_cast<int64_t>(index) %
                                                    layout.columns);
  }
  slice.release(0);
}

/// Multiplies two words of each of two rows by two words of `unit`.
static Vals multiplyStep(Slice &slice, size_t firstRow, UnitReader &unit,
                         int64_t position, int64_t column, ArrayRef<Val> sums) {
  int64_t perWord = 4 / getBytes(slice.geometry.arithmetic.operand);
  Vals a, b;
  for (int64_t own : {position, position + perWord}) {
    for (SliceDecoder &row : slice.rows.slice(firstRow, 2))
      a.push_back(row.getOperands(own));
    b.push_back(unit.getOperands(slice.geometry.getUnitPosition(own), column));
  }
  return multiplyFragments(slice.e, getMmaInput(slice.geometry), a, b, sums);
}

// A tensor core sums over the four lanes of a row, but only those that share
// segments have the same scales. Lane t receives columns 2t and 2t + 1 of the
// result, so those hold two columns of activations for the slices of t and its
// partners, and zeros for the other lanes'. Each lane then gets dot products
// that its own scales apply to.
void multiplyDiagonally(Slice &slice, Vals &sums) {
  Emitter &e = slice.e;
  const Geometry &geometry = slice.geometry;
  const PackedLayout &layout = geometry.packed;
  int64_t lanes = geometry.schedule.segmentLanes,
          columns = geometry.getOwnColumns();
  Val period = slice.lane % 4 / lanes, partner = slice.lane % lanes;
  Val owner = slice.lane / 8 / lanes;
  Ptr start = slice.acquire(0);
  Ptr own =
      start + layout.getOperandOffset(
                  partner * geometry.getLaneRun(),
                  slice.lane / 4 % std::min(layout.columns, 2 * lanes), period);
  Ptr zeros = slice.shared + geometry.shared.zeros +
              layout.getOperandOffset(0, 0, (owner + 1) % layout.lanes);
  if (layout.lanes > 1)
    own = {own.buffer,
           e.select(eq(owner, period), own.offset + own.displacement,
                    zeros.offset + zeros.displacement)};
  UnitReader unit(e, layout, own,
                  start + (layout.getFieldOffset(0, 2 * partner, 0, period) -
                           layout.getOperandBytes()));
  unit.mostOperandWords =
      std::min(unit.mostOperandWords,
               geometry.getLaneRun() * getBytes(layout.operand) / 4);
  if (lanes > 1)
    unit.mostRecordWords = 2 * layout.getRecordWords();

  int64_t step = 8 / getBytes(layout.operand), segment = layout.segment / lanes;
  Val zero = SegmentScaler::getStart(e, geometry);
  for (int64_t first = 0; first < geometry.schedule.slice; first += segment) {
    SmallVector<SegmentScaler> scalers = getScalers(slice, first);
    for (int64_t pair = 0; pair < columns; pair += 2)
      for (size_t rows = 0; rows < slice.rows.size(); rows += 2) {
        Vals dots(4, zero);
        for (int64_t done = 0; done < segment; done += step)
          dots =
              multiplyStep(slice, rows, unit, first + done, pair * lanes, dots);
        for (auto [index, dot] : enumerate(dots)) {
          size_t row = rows + index / 2;
          auto second = static_cast<int64_t>(index % 2);
          if (pair + second == columns)
            continue;
          Val &sum = sums[row * columns + pair + second];
          sum = scalers[row].add(sum, dot, unit, first * lanes,
                                 pair * lanes + second);
        }
      }
  }
  slice.release(0);
}

void multiplyFolded(Slice &slice, Vals &sums) {
  Emitter &e = slice.e;
  const PackedLayout &layout = slice.geometry.packed;
  Ptr start = slice.acquire(0);
  UnitReader unit(
      e, layout,
      start + layout.getOperandOffset(0, slice.lane / 4 % layout.columns,
                                      slice.lane % 4),
      start);
  // Tensor cores truncate their sums, so each slice starts from zero.
  SmallVector<Vals> fragments(sums.size() / 4, Vals(4, e.f32(0)));
  for (int64_t position = 0; position < layout.span; position += 4) {
    Vals *fragment = fragments.begin();
    for (size_t rows = 0; rows < slice.rows.size(); rows += 2)
      for (int64_t column = 0; column < layout.columns; column += 8, ++fragment)
        *fragment =
            multiplyStep(slice, rows, unit, position, column, *fragment);
  }
  for (auto [index, sum] : enumerate(sums))
    sum = sum + fragments[index / 4][index % 4];
  slice.release(0);
}

} // namespace bquant
