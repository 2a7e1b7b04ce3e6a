//===- GpuEngine.cpp - An engine with its lowering ------------------------===//

#include "GpuEngine.h"

#include "bquant/Conversion/TileToGpu/Engines.h"
#include "bquant/Dialect/Tile/IR/Dialect.h"

#include <cmath>

using namespace llvm;

namespace bquant {

void registerGpuEngines(mlir::DialectRegistry &registry) {
  registry.addExtension(+[](mlir::MLIRContext *, tile::TileDialect *dialect) {
    static const std::unique_ptr<Engine> engines[] = {
        createCudaCoreEngine(EngineKind::Dp4a),
        createDiagonalEngine(EngineKind::MmaInt8),
        createExchangeEngine(EngineKind::MmaInt8),
        createDiagonalEngine(EngineKind::MmaHalf),
        createFoldedEngine(),
        createExchangeEngine(EngineKind::MmaHalf),
        createCooperativeByteEngine(),
        createCooperativeHalfEngine(),
        createWarpgroupEngine(),
        createCudaCoreEngine(EngineKind::Fma),
        createBlockScaledEngine(),
        createTensorMemoryEngine()};
    for (const std::unique_ptr<Engine> &engine : engines)
      if (!is_contained(dialect->getEngines(), engine.get()))
        dialect->addEngine(*engine);
  });
}

void SliceEngine::spillFragments(Emitter &e, const Geometry &geometry, Val lane,
                                 ArrayRef<Val> sums, int64_t round,
                                 Ptr scratch) const {
  constexpr int64_t kSumBytes = 4;
  int64_t columns = geometry.schedule.tileColumns,
          pitch = geometry.getScratchPitch();
  int64_t across = divideCeilSigned<int64_t>(columns, 8);
  Val ownColumn = lane % 4 * 2;
  Ptr own = scratch + (ownColumn * pitch +
                       gatherIndexBits(lane / 4, geometry.warpOrder)) *
                          kSumBytes;
  e.when(columns < 8 ? ownColumn < columns : Val(1), [&] {
    for (int64_t i : seq(std::ssize(sums))) {
      int64_t column = i / 4 % across * 8 + i % 2;
      Val slot = gatherIndexBits(i / 4 / across * 16 + i % 4 / 2 * 8,
                                 geometry.warpOrder);
      if (column / geometry.roundColumns == round)
        e.store(sums[i],
                own +
                    (column % geometry.roundColumns * pitch + slot) * kSumBytes,
                kSumBytes);
    }
  });
}

SmallVector<int64_t> proposeColumns(const SearchGoal &goal, int64_t narrowest,
                                    int64_t widest, int64_t halved) {
  const TypicalSizes &sizes = goal.sizes;
  int64_t width = std::clamp<int64_t>(PowerOf2Ceil(sizes.getMatrixColumns()),
                                      narrowest, widest);
  SmallVector<int64_t> widths = {width};
  if (width > halved)
    widths.push_back(width / 2);
  // Experts get uneven shares of the slots.
  if (sizes.experts && width < 16 && 2 * sizes.columns > sizes.experts)
    widths.push_back(std::max<int64_t>(2 * width, 4));
  // The width that holds nearly any expert's, so that it is read once.
  auto mean = static_cast<double>(sizes.getMatrixColumns());
  auto ample = static_cast<int64_t>(
      alignTo(std::llround(mean + 2 * std::sqrt(mean)), 16));
  if (sizes.experts && mean >= 8 && ample <= widest &&
      !is_contained(widths, ample))
    widths.push_back(ample);
  return widths;
}

SearchSpace proposeWideTiles(const SearchGoal &goal, int64_t depthLanes) {
  return {.tileColumns = proposeColumns(goal, 8, 128, 32),
          .depthLanes = {depthLanes},
          .warps = {8, 12, 16, 4},
          .triesTableCopies = false};
}

} // namespace bquant
