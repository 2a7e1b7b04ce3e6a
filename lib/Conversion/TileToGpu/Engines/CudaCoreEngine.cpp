//===- CudaCoreEngine.cpp - Products by fma and dp4a ----------------------===//

#include "GpuEngine.h"
#include "SegmentScaler.h"

using namespace llvm;

namespace bquant {

namespace {
class CudaCoreEngine : public SliceEngine {
public:
  explicit CudaCoreEngine(EngineKind kind)
      : SliceEngine(kind, {}), isInteger(kind == EngineKind::Dp4a) {}

  Expected<Arithmetic> getArithmetic(const Product &product) const override {
    return isInteger ? getIntegerArithmetic(product) : Arithmetic();
  }

  Error planOperands(Geometry &geometry, GeometryCache &cache) const override {
    return planDecoding(geometry, cache);
  }

  int64_t estimateRegisters(const Geometry &geometry) const override {
    return 28 + geometry.getSumCount() + 8 * geometry.getOwnRows();
  }

  SliceCost estimateSlice(const Geometry &geometry) const override {
    DecodedSliceCost cost(geometry);
    cost.rowInstructions += cost.words * cost.columns;
    cost.loadWavefronts = geometry.schedule.depthLanes >= 8 ? 4 : 2;
    return cost.getTotal();
  }

  Aptitude rate(const SearchGoal &goal) const override {
    const TypicalSizes &sizes = goal.sizes;
    if (isInteger)
      return sizes.columns <= 4 || sizes.experts || goal.target.vulkan
                 ? Aptitude::Fit
                 : Aptitude::Poor;
    // A target's matrices may lack the type, or the room.
    if (goal.target.vulkan &&
        errorToBool(getIntegerArithmetic(goal.product).takeError()))
      return Aptitude::Fit;
    return sizes.columns == 1 && !goal.product.activationFormat
               ? Aptitude::Fit
               : Aptitude::LastResort;
  }

  SearchSpace propose(const SearchGoal &goal) const override {
    SearchSpace space{.tileColumns = proposeColumns(goal, 1, 8, 2),
                      .depthLanes = {32, 16, 8, 4},
                      .triesLongSlices = isInteger,
                      .triesShortSlices = !isInteger};
    int64_t block = goal.product.weights.front().format->block;
    if (goal.sizes.depth < 4 * std::max<int64_t>(block, 64) || goal.isThorough)
      space.depthLanes.append({2, 1});
    if (goal.target.vulkan) {
      // They may have to serve any number of columns.
      space.tileColumns = proposeColumns(goal, 1, 16, 4);
      if (goal.sizes.getMatrixColumns() > 2 && space.depthLanes.back() != 1)
        space.depthLanes.append({2, 1});
      erase_if(space.depthLanes,
               [&](int64_t lanes) { return lanes > goal.target.subgroup; });
    }
    return space;
  }

  void multiply(Slice &slice, Vals &sums) const override;

private:
  bool isInteger;
};
} // namespace

/// The start of a lane's records in `unit`, as `UnitReader` counts.
static Ptr getOwnRecords(const Slice &slice, Ptr unit) {
  const PackedLayout &layout = slice.geometry.packed;
  return unit + slice.lane % layout.lanes * (4 * layout.getRecordPieceWords());
}

void CudaCoreEngine::multiply(Slice &slice, Vals &sums) const {
  Emitter &e = slice.e;
  const PackedLayout &layout = slice.geometry.packed;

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

std::unique_ptr<Engine> createCudaCoreEngine(EngineKind kind) {
  return std::make_unique<CudaCoreEngine>(kind);
}

} // namespace bquant
