//===- CostModel.cpp - About how long a schedule takes --------------------===//
//
// An SM is bound by the bytes that it can fetch, by the instructions that it
// can issue, or by its shared memory.
//
//===----------------------------------------------------------------------===//

#include "bquant/Schedule/CostModel.h"

#include "Load.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Schedule/SliceCost.h"
#include "bquant/Schedule/Waves.h"
#include <cmath>

using namespace llvm;

namespace bquant {

TypicalSizes::TypicalSizes(const Product &product, int64_t columns,
                           int64_t share)
    : columns(columns), share(share) {
  auto get = [](const Size &size, int64_t typical) {
    return std::clamp<int64_t>(size.getConstant().value_or(typical), 1,
                               1 << 20);
  };
  rows = get(product.rows, 4096);
  depth = get(product.depth, 2048);
  batches = product.experts ? 1 : get(product.batches, 1);
  experts = product.experts ? get(*product.experts, 32) : 0;
}

int64_t TypicalSizes::countExpertJobs(int64_t width) const {
  // An expert's slots are about normal, with their mean as the variance.
  double mean = static_cast<double>(columns) / static_cast<double>(experts),
         each = 1 - std::exp(-mean);
  auto getShareOver = [&](int64_t slots) {
    return std::erfc((static_cast<double>(slots) + 0.5 - mean) /
                     std::sqrt(2 * mean)) /
           2;
  };
  for (int64_t full = width; getShareOver(full) > 1e-3; full += width)
    each += getShareOver(full);
  return std::clamp<int64_t>(std::llround(each * static_cast<double>(experts)),
                             divideUp(columns, width), columns);
}

int64_t estimateSteps(const Geometry &geometry, const TypicalSizes &sizes) {
  Load load(geometry, sizes);
  return load.tiles * load.chunks;
}

/// The slices of the scheduler that has most. Warps go to them in turn, and
/// some have no rows in the last tile, or nothing in the last chunk.
static int64_t countBusiestSlices(const Geometry &geometry, const Load &load) {
  const Schedule &schedule = geometry.schedule;
  int64_t rowGroups = schedule.warps / schedule.depthWarps,
          chunk = geometry.getChunkSlices();
  int64_t groups =
      divideUp(divideUp(load.rows, load.passes), geometry.warpRows);

  auto getShare = [](int64_t items, int64_t takers, int64_t own) {
    return (items + takers - 1 - own) / takers;
  };
  std::array<int64_t, 4> sums = {};
  for (int64_t warp : seq(schedule.warps)) {
    int64_t own = warp % schedule.depthWarps;
    sums[warp % 4] +=
        getShare(groups, rowGroups, warp / schedule.depthWarps) *
        (load.slices / chunk * getShare(chunk, schedule.depthWarps, own) +
         getShare(load.slices % chunk, schedule.depthWarps, own));
  }
  return load.passes * *max_element(sums);
}

/// The instructions that bring one row of a plane to a stage.
static double estimateRowCopy(const Geometry &geometry, const PlaneTile &tile,
                              Regime regime) {
  using Method = PlaneTile::Method;
  if (tile.method == Method::BulkAtoms || tile.method == Method::None)
    return 0;
  if (tile.method == Method::BulkRows)
    return kBulkInstructions[regime];
  double bytes = tile.method == Method::Columns
                     ? toDouble(tile.bytes) / toDouble(geometry.getTileHeight())
                     : toDouble(tile.getWindowBytes());
  return kAsyncInstructions[regime] * bytes /
         toDouble(tile.pieceBytes * kWarpSize);
}

/// What fetching the largest plane in short pieces adds, as a share.
static double estimateScatter(const Geometry &geometry, const Load &load) {
  const PlaneTile &tile =
      *std::ranges::max_element(geometry.planes, {}, &PlaneTile::rowBytes);
  if (tile.method != PlaneTile::Method::Columns)
    return kRowBytes[load.regime] / toDouble(tile.rowBytes);
  double bytes = toDouble(tile.columnBytes * load.rows) /
                 toDouble(load.tiles * geometry.schedule.tileRows);
  bool straddles = !isPowerOf2_64(tile.columnBytes) ||
                   load.rows % geometry.schedule.tileRows != 0;
  return kColumnBytes[load.regime] / bytes +
         straddles * kStraddlingShare[load.regime];
}

/// The cycles that a block's warps take if they never wait for data.
static double estimateWork(const Geometry &geometry, const Load &load) {
  Regime regime = load.regime;
  const Schedule &schedule = geometry.schedule;
  const SliceFacts &facts = *geometry.sliceFacts;
  SliceCost slice = geometry.engine.estimateSlice(geometry);
  double blocks = toDouble(schedule.blocksPerSm),
         steps = toDouble(load.tiles * load.chunks);
  double rows = toDouble(geometry.getStreams() * geometry.threadRows);
  double slices =
      blocks * toDouble(load.slices * divideUp(load.rows, geometry.warpRows));
  double ownSlices = steps * toDouble(divideUp(geometry.getChunkSlices(),
                                               schedule.depthWarps));

  double sliceCycles =
      kInstructionCycles[regime] * slice.instructions *
          (geometry.traits.usesTensorCores ? 1 : kScalarShare[regime]) +
      kDecodeCycles[regime] * rows * facts.instructions +
      kTensorIssue[regime] * slice.tensorCycles + kSliceCycles[regime];
  if (schedule.tableCopies == kWarpSize)
    slice.wavefronts -=
        (1 - kOwnBankShare[regime]) * rows * facts.lookupWavefronts;
  double bookkeeping =
      steps * kStepInstructions[regime] +
      toDouble(load.tiles) *
          (kTileInstructions +
           kSumInstructions[regime] * toDouble(geometry.getSumCount()));
  double issue =
      blocks * (toDouble(countBusiestSlices(geometry, load)) * sliceCycles +
                toDouble(schedule.warps) * bookkeeping / kSchedulers) +
      kStallCycles[regime] * (ownSlices * sliceCycles + bookkeeping) +
      kTensorStall[regime] * ownSlices * slice.tensorCycles;
  double code = slice.instructions + rows * facts.skippedInstructions;
  issue *= 1 + kSlowdownPerUncachedInstruction *
                   std::max(code - kCachedInstructions, 0.0);
  issue *=
      1 + kSlowdownPerMissingRegisters[regime] *
              std::max(toDouble(geometry.engine.estimateRegisters(geometry)) /
                               toDouble(geometry.registers) -
                           1,
                       0.0);

  issue *= 1 + kCrowdedSlowdown[regime] *
                   std::pow(rows * toDouble(schedule.slice) / 100, 2);
  if (load.depth % schedule.tileDepth != 0)
    issue *= 1 + kRaggedSlowdown[regime];
  double copying = 0, bulkCopies = 0,
         copiedRows = toDouble(geometry.getStreams() * load.rows * load.chunks);
  for (const PlaneTile &tile : geometry.planes) {
    copying += copiedRows * estimateRowCopy(geometry, tile, regime);
    bulkCopies += (tile.method == PlaneTile::Method::BulkRows) * copiedRows;
  }
  issue += blocks * kCopyIssue[regime] * copying / kSchedulers;

  double pauses =
      kJobCycles[regime] * toDouble(load.passes) +
      kMeetingCycles[regime] *
          toDouble(load.tiles * (schedule.depthWarps - 1)) +
      kRoundCycles[regime] *
          toDouble(load.tiles *
                   divideUp(schedule.tileColumns,
                            std::max<int64_t>(geometry.roundColumns, 1)));
  return pauses / blocks +
         blend(
             kWorkPower[regime],
             {issue,
              kWavefrontCycles[regime] *
                  (slices * slice.wavefronts + load.bytes / 128),
              kTensorCycles[regime] * slices * slice.tensorCycles / kSchedulers,
              kCopyCycles[regime] * copying / toDouble(schedule.copyWarps),
              kBulkCycles[regime] * blocks * bulkCopies});
}

static double estimateFetch(const Geometry &geometry, const TypicalSizes &sizes,
                            const Load &load) {
  Regime regime = load.regime;
  const Schedule &schedule = geometry.schedule;
  double steps = toDouble(load.tiles * load.chunks);
  double inFlight = load.bytes / steps * toDouble(schedule.lookahead);
  double cycles = load.bytes / kMemoryBytesPerCycle *
                  blend(3, {1, kSaturatingBytes[regime] / inFlight}) *
                  (1 + estimateScatter(geometry, load)) *
                  (1 - kSpareShare[regime] * std::min(load.spare, kMostSpare));
  // Other tiles of columns find the weights in the cache.
  int64_t readers =
      sizes.experts ? 1 : divideUp(sizes.columns, schedule.tileColumns);
  double share =
      std::min(1 / toDouble(readers) +
                   kMemoryBytesPerCycle / kCacheBytesPerCycle[regime],
               1.0);
  if (geometry.traits.runsInWarpGroups)
    return blend(
        4, {share * cycles,
            (steps * toDouble(schedule.blocksPerSm * geometry.getChunkBytes()) +
             kCachedWeightShare * load.bytes) /
                kSteadyCacheBytesPerCycle});
  if (schedule.packing == Packing::Streamed)
    cycles += kStreamedShare[regime] * steps *
              toDouble(schedule.blocksPerSm * geometry.getChunkBytes()) /
              kCacheBytesPerCycle[regime];
  return share * cycles;
}

/// From the end of the preceding kernel until the activations are at hand.
static double estimateStart(const Geometry &geometry, const Load &load) {
  Regime regime = load.regime;
  const Schedule &schedule = geometry.schedule;
  double queue = load.bytes / kMemoryBytesPerCycle *
                 std::min(toDouble(schedule.startLookahead) /
                              toDouble(load.tiles * load.chunks),
                          1.0);
  double chunks = toDouble(load.passes * load.chunks * schedule.blocksPerSm *
                           geometry.tileSlots);
  if (schedule.packing != Packing::Fused) {
    double resident = schedule.packing == Packing::Separate
                          ? chunks * toDouble(geometry.getChunkBytes())
                          : 0;
    return kSeparateStart[regime] + kSeparateQueueing[regime] * queue +
           kResidentShare[regime] * resident / kCacheBytesPerCycle[regime];
  }
  double runs = chunks * toDouble(schedule.tileDepth * schedule.tileColumns) /
                (8 * kWarpSize);
  const Product &product = geometry.product;
  double each = (product.getOwnQuantize() ? kQuantizeInstructions
                                          : kPackInstructions[regime]) +
                8 * toDouble(product.prologue.instructions);
  return kFusedStart[regime] + kFusedQueueing[regime] * queue +
         runs * each *
             (1 / kSchedulers +
              kStallCycles[regime] /
                  toDouble(schedule.warps * schedule.blocksPerSm));
}

static double countTileSums(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  return toDouble(geometry.getStreams() * schedule.tileRows *
                  schedule.tileColumns);
}

int64_t estimateChunksOfTail(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const Format &format = geometry.getFormat();
  double elements = toDouble(schedule.blocksPerSm * geometry.getStreams() *
                             schedule.tileRows * schedule.tileDepth);
  double cycles = blend(
      2, {elements * toDouble(schedule.tileColumns) / kHalfProductsPerCycle,
          elements * toDouble(format.getBlockBytes()) / toDouble(format.block) /
              kMemoryBytesPerCycle});
  return std::llround((kTailCycles + kTailSumCycles * countTileSums(geometry)) /
                      cycles) +
         1;
}

double estimateCycles(const Geometry &geometry, const TypicalSizes &sizes) {
  const Schedule &schedule = geometry.schedule;
  Load load(geometry, sizes);
  if (geometry.runsInLockstep())
    return estimateLockstep(geometry, sizes, load);
  Regime regime = load.regime;
  double steps = toDouble(load.tiles * load.chunks);
  double work = load.share * estimateWork(geometry, load),
         fetch = load.share * estimateFetch(geometry, sizes, load);
  double start = estimateStart(geometry, load),
         tail = kLastSteps[regime] * work / steps;
  // What the ring cannot hold is fetched only after the start.
  double later = fetch * std::max(1 - toDouble(schedule.stages) / steps, 0.0);
  double startBytes = load.bytes / steps * toDouble(schedule.startLookahead);
  double unused =
      start * std::max(1 - startBytes / (1.5 * kSaturatingBytes[regime]), 0.0);
  double memory =
      std::max(kLaunch[regime] + fetch + unused, start + later) + tail;
  if (schedule.overlap == Overlap::Early) {
    memory = later > 0 ? fetch + kEarlyStall[regime] + tail
                       : kEarlyFetchShare[regime] * fetch + kEarlyGap[regime];
    start *= kEarlyStartShare[regime];
  } else {
    start = std::max(start, kFirstStage[regime] + fetch / steps);
  }
  start += kTableCycles * toDouble(geometry.plan->tableBytes) / 128 +
           kWarpStart[regime] * toDouble(schedule.warps * schedule.blocksPerSm);
  // A stage is refilled only when all warps have left it.
  double exposed = kExposedShare[regime] * std::min(work, later) /
                   std::pow(toDouble(schedule.stages), 2);
  double cycles = blend(kBlendPower[regime], {memory, start + work}) + exposed +
                  kGroupingKernel[regime] * geometry.groupsByExpert() +
                  kSecondBlock[regime] * toDouble(schedule.blocksPerSm - 1);
  if (schedule.packing != Packing::Fused)
    cycles += kPackCycles[regime] * toDouble(sizes.columns * sizes.batches) *
              toDouble(sizes.depth) / 1000;
  if (load.hasTail)
    cycles += kTailKernel[regime] + kTailSum[regime] * countTileSums(geometry);
  if (geometry.leavesSums())
    cycles += kSumKernel[regime] +
              kPartialSum[regime] * toDouble(load.rows * schedule.tileColumns);
  return cycles;
}

} // namespace bquant
