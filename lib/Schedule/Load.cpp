//===- Load.cpp - What falls to the busiest block -------------------------===//

#include "Load.h"

#include "bquant/Emit/Gpu.h"
#include "bquant/Schedule/Waves.h"

using namespace llvm;

namespace bquant {

static Regime getRegime(const Geometry &geometry, int64_t columns) {
  if (geometry.traits.runsInWarpGroups)
    return WarpGroups;
  const Product &product = geometry.product;
  if (columns <= 8 && !product.activationFormat &&
      !product.activationType.isF32())
    return geometry.sectorRows > kWarpSize ? FewHalvesByColumns : FewHalves;
  return columns <= 2 ? FewColumns : MoreColumns;
}

Load::Load(const Geometry &geometry, const TypicalSizes &sizes)
    : regime(getRegime(geometry, sizes.getMatrixColumns())) {
  const Schedule &schedule = geometry.schedule;
  int64_t jobs = sizes.batches * divideUp(sizes.columns, schedule.tileColumns);
  if (geometry.groupsByExpert())
    jobs = sizes.countExpertJobs(schedule.tileColumns);
  jobs = divideUp(jobs, geometry.tileSlots);
  int64_t granules = divideUp(sizes.rows, geometry.getGranuleRows());
  int64_t slots = sizes.getSms(geometry.target) * schedule.blocksPerSm,
          all = jobs * schedule.splitDepth * granules,
          own = divideUp(all, slots);
  spare = 1 - static_cast<double>(all) / static_cast<double>(own * slots);
  passes = divideUp(own, granules);
  rows = own * geometry.getGranuleRows();
  // Each slot's rows start a warp of their own.
  double heldRows = static_cast<double>(rows * geometry.tileSlots);
  if (geometry.tileSlots > 1)
    rows = divideUp(rows, geometry.warpRows) * geometry.warpRows *
           geometry.tileSlots;
  tiles = passes * divideUp(divideUp(rows, passes), schedule.tileRows);
  chunks =
      divideUp(divideUp(sizes.depth, schedule.tileDepth), schedule.splitDepth);
  depth = std::min(sizes.depth, chunks * schedule.tileDepth);
  slices =
      divideUp(depth, geometry.getLanesDepth()) * geometry.getLanesSlices();
  if (geometry.dividesTail()) {
    Waves waves(geometry, jobs * granules, chunks, slots);
    if ((hasTail = waves.tailBlocks.getValue() != 0)) {
      // As if each of its tiles were a little shallower.
      int64_t steps = waves.wholeTiles.getValue() / slots * chunks +
                      divideUp(waves.tailTiles.getValue() * chunks,
                               waves.tailBlocks.getValue());
      share = static_cast<double>(steps) / static_cast<double>(tiles * chunks);
      spare = 0;
    }
  }
  const Format &format = geometry.getFormat();
  bytes = static_cast<double>(schedule.blocksPerSm * geometry.getStreams()) *
          heldRows *
          static_cast<double>(divideUp(depth, format.block) *
                              format.getBlockBytes());
}

} // namespace bquant
