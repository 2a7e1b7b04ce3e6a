//===- FoldedEngine.cpp - Tensor cores, with scales before ----------------===//
//
// The operands hold whole weights, so the lanes of a row need not agree on
// anything.
//
//===----------------------------------------------------------------------===//

#include "MmaEngine.h"

using namespace llvm;

namespace bquant {

namespace {
class FoldedEngine : public NarrowMmaEngine {
public:
  FoldedEngine()
      : NarrowMmaEngine(EngineKind::MmaHalf,
                        {.usesTensorCores = true, .holdsFragments = true}) {}

  bool serves(GeometryCache &cache, const Schedule &schedule) const override {
    std::optional<Arithmetic> arithmetic = cache.getArithmetic(*this);
    return schedule.depthLanes != 1 && arithmetic &&
           arithmetic->scaling != Scaling::BySegment;
  }

  Error planOperands(Geometry &geometry, GeometryCache &cache) const override {
    return planDecoding(geometry, cache);
  }

  int64_t estimateRegisters(const Geometry &geometry) const override {
    return 28 + geometry.getSumCount() + 8 * geometry.getOwnRows();
  }

  SliceCost estimateSlice(const Geometry &geometry) const override {
    return estimateSteps(geometry, 8);
  }

  void multiply(Slice &slice, Vals &sums) const override;
};
} // namespace

void FoldedEngine::multiply(Slice &slice, Vals &sums) const {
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

std::unique_ptr<Engine> createFoldedEngine() {
  return std::make_unique<FoldedEngine>();
}

} // namespace bquant
