//===- WarpgroupEngine.cpp - Products of many columns, by wgmma -----------===//
//
// The order of K is free, so the four lanes that share a fragment's rows each
// decode a slice of their own. Weights then go from registers to the tensor
// core, which leaves shared memory's bandwidth to the activations.
//
//===----------------------------------------------------------------------===//

#include "MmaEngine.h"

using namespace llvm;

namespace bquant {

namespace {
class WarpgroupEngine : public SliceEngine {
public:
  WarpgroupEngine()
      : SliceEngine(EngineKind::Wgmma, {.usesTensorCores = true,
                                        .holdsFragments = true,
                                        .sharesPeriods = true,
                                        .runsInWarpGroups = true,
                                        .takesPieces = true,
                                        .mostColumns = 256}) {}

  Expected<Arithmetic> getArithmetic(const Product &product) const override {
    return getHalfArithmetic(product, InexactWeights::RoundOnly);
  }

  void checkTarget(const Target &target, Rules &rules) const override {
    rules.require(target.hasWgmma, target.name + " has no wgmma");
  }

  void checkTile(const Geometry &geometry, Rules &rules) const override;
  Error planOperands(Geometry &geometry, GeometryCache &cache) const override;

  int64_t estimateRegisters(const Geometry &geometry) const override {
    return 32 + geometry.getSumCount() + 12 * geometry.getOwnRows();
  }

  SliceCost estimateSlice(const Geometry &geometry) const override;

  Aptitude rate(const SearchGoal &goal) const override {
    return goal.target.hasWgmma && goal.sizes.columns > 16 ? Aptitude::Fit
                                                           : Aptitude::Poor;
  }

  SearchSpace propose(const SearchGoal &goal) const override;
  void multiply(Slice &slice, Vals &sums) const override;
};
} // namespace

void WarpgroupEngine::checkTile(const Geometry &geometry, Rules &rules) const {
  const Schedule &schedule = geometry.schedule;
  rules.require(schedule.depthLanes == 4 && schedule.depthWarps == 1,
                "wgmma needs depth_lanes = 4 and depth_warps = 1");
  // It reads only what bulk copies wrote, which saves a proxy fence.
  rules.require(schedule.packing == Packing::Streamed,
                "wgmma needs packing = streamed");
  rules.requireMultiple("warps", schedule.warps, kWarpGroup);
  rules.requireAtMost("copy_warps", schedule.copyWarps, kWarpGroup - 1);
  rules.requireMultiple("tile_columns", schedule.tileColumns, 8);
  rules.requireMultiple("slice", schedule.slice, 16);
  requireRowPairs(geometry, rules);
}

Error WarpgroupEngine::planOperands(Geometry &geometry,
                                    GeometryCache &cache) const {
  if (Error error = planDecoding(geometry, cache))
    return error;
  const Schedule &schedule = geometry.schedule;
  geometry.packed.period = schedule.slice;
  geometry.packed.pieceBytes = 4;
  // Each piece costs a wait, which few products would not cover.
  int64_t depth = schedule.tileColumns > 128                              ? 8
                  : schedule.tileColumns > 64 || schedule.slice % 64 != 0 ? 16
                                                                          : 32;
  geometry.slicePieces = schedule.slice / depth;
  geometry.activationStages = depth == 32 ? 3 : 6;
  return Error::success();
}

SliceCost WarpgroupEngine::estimateSlice(const Geometry &geometry) const {
  DecodedSliceCost cost(geometry);
  // Lanes that take different slices of a period run each other's code too.
  cost.rowInstructions +=
      geometry.sliceFacts->skippedInstructions + cost.words / 2;
  cost.tensorCycles = cost.rows * cost.words * cost.columns / 8;
  cost.otherWavefronts = cost.tensorCycles / 8;
  cost.loads = 0;
  return cost.getTotal();
}

SearchSpace WarpgroupEngine::propose(const SearchGoal &goal) const {
  int64_t columns = goal.sizes.getMatrixColumns();
  if (goal.isSelective() && columns < 4)
    return {};
  SearchSpace space = proposeWideTiles(goal, /*depthLanes=*/4);
  if (int64_t width = space.tileColumns.front(); columns > width)
    space.tileColumns.insert(space.tileColumns.begin() + 1, 2 * width);
  space.triesShortSlices = true;
  space.sharesRows = space.keepsActivations = false;
  return space;
}

void WarpgroupEngine::multiply(Slice &slice, Vals &sums) const {
  // Of each lane's slice: what one instruction takes, and one group of them.
  constexpr int64_t kStepDepth = 4, kGroupDepth = 8;
  Emitter &e = slice.e;
  const Geometry &geometry = slice.geometry;
  const PackedLayout &layout = geometry.packed;
  int64_t pieceDepth = geometry.schedule.slice / geometry.slicePieces;
  size_t tiles = slice.rows.size() / 2, tileSums = sums.size() / tiles;

  Val descriptor;
  for (int64_t first = 0; first < geometry.schedule.slice;
       first += kGroupDepth) {
    SmallVector<Vals> fragments;
    for (int64_t position = first; position < first + kGroupDepth;
         position += kStepDepth)
      for (size_t tile : seq(tiles)) {
        Vals &words = fragments.emplace_back();
        for (int64_t i : seq(4))
          words.push_back(
              slice.rows[2 * tile + i % 2].getOperands(position + i / 2 * 2));
      }
    bool startsPiece = first % pieceDepth == 0;
    if (startsPiece)
      descriptor =
          describeTile(e, slice.acquire(first / pieceDepth), layout.columns);

    fenceAsyncProducts(e);
    for (auto [index, words] : enumerate(fragments)) {
      int64_t position =
          first % pieceDepth + static_cast<int64_t>(index / tiles) * kStepDepth;
      MutableArrayRef<Val> own =
          MutableArrayRef(sums).slice(index % tiles * tileSums, tileSums);
      copy(multiplyAsync(e, getMmaInput(geometry), words,
                         descriptor +
                             layout.getOperandOffset(position, 0, 0) / 16,
                         own, e.boolean(true)),
           own.begin());
    }
    commitAsyncProducts(e);
    // The next group is decoded while this one runs.
    waitForAsyncProducts(e, 1, {});
    if (startsPiece && first > 0)
      slice.release(first / pieceDepth - 1);
  }
  sums = waitForAsyncProducts(e, 0, sums);
  slice.release(geometry.slicePieces - 1);
}

std::unique_ptr<Engine> createWarpgroupEngine() {
  return std::make_unique<WarpgroupEngine>();
}

} // namespace bquant
