//===- DiagonalEngine.cpp - Tensor cores, with scales after ---------------===//
//
// A tensor core sums over the four lanes of a row, but only those that share
// segments have the same scales. Lane t receives columns 2t and 2t + 1 of the
// result, so those hold two columns of activations for the slices of t and its
// partners, and zeros for the other lanes'. Each lane then gets dot products
// that its own scales apply to.
//
//===----------------------------------------------------------------------===//

#include "MmaEngine.h"
#include "SegmentScaler.h"

using namespace llvm;

namespace bquant {

namespace {
class DiagonalEngine : public NarrowMmaEngine {
public:
  explicit DiagonalEngine(EngineKind kind)
      : NarrowMmaEngine(kind,
                        {.usesTensorCores = true, .sharesSegments = true}) {}

  bool serves(GeometryCache &cache, const Schedule &schedule) const override {
    std::optional<Arithmetic> arithmetic = cache.getArithmetic(*this);
    return schedule.depthLanes != 1 &&
           (!arithmetic || arithmetic->scaling == Scaling::BySegment);
  }

  Error planOperands(Geometry &geometry, GeometryCache &cache) const override {
    if (Error error = planDecoding(geometry, cache))
      return error;
    if (geometry.packed.lanes > 1)
      geometry.zeroBytes = geometry.packed.getOperandBytes();
    return Error::success();
  }

  int64_t estimateRegisters(const Geometry &geometry) const override {
    return 40 +
           geometry.getSumCount() * (geometry.packed.segment < 32 ? 5 : 4) +
           4 * (geometry.schedule.segmentLanes - 1) * geometry.getOwnRows();
  }

  SliceCost estimateSlice(const Geometry &geometry) const override {
    return estimateSteps(
        geometry, 2 * static_cast<double>(geometry.schedule.segmentLanes));
  }

  SearchSpace propose(const SearchGoal &goal) const override {
    SearchSpace space = NarrowMmaEngine::propose(goal);
    // Lanes can share segments only in wider tiles, which may be worth their
    // idle columns.
    if (!goal.product.activationFormat && !goal.sizes.experts &&
        goal.sizes.columns <= 4)
      for (int64_t width : {4, 8})
        if (!is_contained(space.tileColumns, width))
          space.tileColumns.push_back(width);
    return space;
  }

  void multiply(Slice &slice, Vals &sums) const override;
};
} // namespace

void DiagonalEngine::multiply(Slice &slice, Vals &sums) const {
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

std::unique_ptr<Engine> createDiagonalEngine(EngineKind kind) {
  return std::make_unique<DiagonalEngine>(kind);
}

} // namespace bquant
