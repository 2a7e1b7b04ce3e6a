//===- CostModel.cpp - About how long a schedule takes --------------------===//
//
// An SM is bound by the bytes that it can fetch, by the instructions that it
// can issue, or by its shared memory. The constants are fitted to an H100.
//
//===----------------------------------------------------------------------===//

#include "bquant/Schedule/CostModel.h"

#include "bquant/Emit/Gpu.h"
#include "bquant/Schedule/SliceCost.h"
#include "bquant/Schedule/Waves.h"
#include <cmath>

using namespace llvm;

namespace bquant {

static constexpr double kSchedulers = 4;
static constexpr double kMemoryBytesPerCycle = 13.6;
/// From L2: for a burst, and for the steady stream that warpgroups take.
static constexpr double kCacheBytesPerCycle = 86;
static constexpr double kSteadyCacheBytesPerCycle = 40;

// Instructions.
static constexpr double kInstructionCycles = 0.66;
/// Decoding runs on the integer pipe, at half the rate.
static constexpr double kDecodeCycles = 0.072;
/// What a warp waits between two instructions if no other warp fills the gap.
static constexpr double kStallCycles = 0.56;
static constexpr double kStepInstructions = 68;
static constexpr double kTileInstructions = 25;
static constexpr double kSumInstructions = 12;
static constexpr double kCachedInstructions = 2400;
static constexpr double kSlowdownPerUncachedInstruction = 0.00015;
static constexpr double kSlowdownPerMissingRegisters = 0.59;
/// If the last chunk is short, so that all have to ask how long they are.
static constexpr double kRaggedSlowdown = 0.062;
static constexpr double kWavefrontCycles = 0.79;
/// The share of its time for which `mma.sync` holds up other instructions.
static constexpr double kTensorIssue = 0.31;
static constexpr double kTensorCycles = 0.92;
static constexpr double kHalfProductsPerCycle = 2048;
static constexpr double kCopyCycles = 1.5;
/// The share of the copying warps' instructions that others wait for.
static constexpr double kCopyIssue = 0.52;
/// The instructions that one step of `cp.async` takes in a warp, and one bulk
/// copy.
static constexpr double kAsyncInstructions = 36;
static constexpr double kBulkInstructions = 21;

// Memory.
static constexpr double kSaturatingBytes = 20000;
/// Fetching a piece of a row costs as much as this many bytes more.
static constexpr double kRowBytes = 38;
static constexpr double kStreamedShare = 0.71;
/// Of the time that a ring of one stage cannot overlap.
static constexpr double kExposedShare = 0.56;
static constexpr double kBlendPower = 5.2;

// The start and the end of a kernel, in cycles.
static constexpr double kLaunch = 760;
static constexpr double kFusedStart = 980;
static constexpr double kSeparateStart = 3400;
/// How often the wait for activations includes the wait for the first weights.
static constexpr double kFusedQueueing = 0.84;
static constexpr double kSeparateQueueing = 0.93;
static constexpr double kQuantizeInstructions = 210;
static constexpr double kPackInstructions = 120;
static constexpr double kResidentShare = 0.85;
/// For each 128 bytes of tables.
static constexpr double kTableCycles = 0.94;
static constexpr double kFirstStage = 1100;
static constexpr double kSecondBlock = 230;
static constexpr double kLastSteps = 0.71;
static constexpr double kHelperKernel = 4100;
static constexpr double kPartialSum = 0.41;
// With early overlap.
static constexpr double kEarlyStartShare = 1.1;
static constexpr double kEarlyFetchShare = 0.37;
static constexpr double kEarlyGap = 2900;
static constexpr double kEarlyStall = 2400;

static int64_t divideUp(int64_t lhs, int64_t rhs) {
  return divideCeilSigned(lhs, rhs);
}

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

namespace {

/// What falls to the busiest block.
struct Load {
  Load(const Geometry &geometry, const TypicalSizes &sizes);

  /// Whether some of its sums go to a kernel that adds them up.
  bool hasTail = false;

  int64_t passes, rows, tiles, chunks, depth;
  /// In `depth`, counting those of a warp's lanes as one.
  int64_t slices;
  /// What is left of all that once the last wave is divided.
  double share = 1;
  /// Of weights, for all blocks of the SM.
  double bytes;
};

} // namespace

Load::Load(const Geometry &geometry, const TypicalSizes &sizes) {
  const Schedule &schedule = geometry.schedule;
  int64_t jobs = sizes.batches * divideUp(sizes.columns, schedule.tileColumns);
  if (geometry.groupsByExpert())
    jobs = sizes.countExpertJobs(schedule.tileColumns);
  jobs = divideUp(jobs, geometry.tileSlots);
  int64_t granules = divideUp(sizes.rows, geometry.getGranuleRows());
  int64_t own = divideUp(jobs * schedule.splitDepth * granules,
                         sizes.getSms(geometry.target) * schedule.blocksPerSm);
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
  if (geometry.runsInWaves()) {
    int64_t slots = sizes.getSms(geometry.target) * schedule.blocksPerSm;
    Waves waves(geometry, jobs * granules, chunks, slots);
    if ((hasTail = waves.tailBlocks.getValue() != 0)) {
      // As if each of its tiles were a little shallower.
      int64_t steps = waves.wholeTiles.getValue() / slots * chunks +
                      divideUp(waves.tailTiles.getValue() * chunks,
                               waves.tailBlocks.getValue());
      share = static_cast<double>(steps) / static_cast<double>(tiles * chunks);
    }
  }
  const Format &format = geometry.getFormat();
  bytes = static_cast<double>(schedule.blocksPerSm * geometry.getStreams()) *
          heldRows *
          static_cast<double>(divideUp(depth, format.block) *
                              format.getBlockBytes());
}

int64_t estimateSteps(const Geometry &geometry, const TypicalSizes &sizes) {
  Load load(geometry, sizes);
  return load.tiles * load.chunks;
}

static double toDouble(int64_t value) { return static_cast<double>(value); }

/// A smooth maximum, since bounds never overlap perfectly.
static double blend(double power, std::initializer_list<double> bounds) {
  double sum = 0;
  for (double bound : bounds)
    sum += std::pow(bound, power);
  return std::pow(sum, 1 / power);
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
static double estimateRowCopy(const Geometry &geometry, const PlaneTile &tile) {
  using Method = PlaneTile::Method;
  if (tile.method == Method::BulkAtoms || tile.method == Method::None)
    return 0;
  if (tile.method == Method::BulkRows)
    return kBulkInstructions;
  double bytes = tile.method == Method::Columns
                     ? toDouble(tile.bytes) / toDouble(geometry.getTileHeight())
                     : toDouble(tile.getWindowBytes());
  return kAsyncInstructions * bytes / toDouble(tile.pieceBytes * kWarpSize);
}

/// The bytes of the largest plane that a tile reads in one piece.
static double getRunBytes(const Geometry &geometry, const Load &load) {
  const PlaneTile &tile =
      *std::ranges::max_element(geometry.planes, {}, &PlaneTile::rowBytes);
  if (tile.method != PlaneTile::Method::Columns)
    return toDouble(tile.rowBytes);
  return toDouble(tile.columnBytes) *
         std::min(toDouble(load.rows) / toDouble(geometry.schedule.tileRows),
                  1.0);
}

/// The cycles that a block's warps take if they never wait for data.
static double estimateWork(const Geometry &geometry, const Load &load) {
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
      kInstructionCycles * slice.instructions +
      kDecodeCycles * rows * facts.instructions +
      (geometry.traits.runsInWarpGroups ? 0
                                        : kTensorIssue * slice.tensorCycles);
  double bookkeeping =
      steps * kStepInstructions +
      toDouble(load.tiles) *
          (kTileInstructions +
           kSumInstructions * toDouble(geometry.getSumCount()));
  double issue =
      blocks * (toDouble(countBusiestSlices(geometry, load)) * sliceCycles +
                toDouble(schedule.warps) * bookkeeping / kSchedulers) +
      kStallCycles * (ownSlices * sliceCycles + bookkeeping);
  double code = slice.instructions + rows * facts.skippedInstructions;
  issue *= 1 + kSlowdownPerUncachedInstruction *
                   std::max(code - kCachedInstructions, 0.0);
  issue *=
      1 + kSlowdownPerMissingRegisters *
              std::max(toDouble(geometry.engine.estimateRegisters(geometry)) /
                               toDouble(geometry.registers) -
                           1,
                       0.0);

  if (load.depth % schedule.tileDepth != 0)
    issue *= 1 + kRaggedSlowdown;
  double copying = 0;
  for (const PlaneTile &tile : geometry.planes)
    copying += toDouble(geometry.getStreams() * load.rows * load.chunks) *
               estimateRowCopy(geometry, tile);
  issue += blocks * kCopyIssue * copying / kSchedulers;

  return blend(
      3,
      {issue, kWavefrontCycles * (slices * slice.wavefronts + load.bytes / 128),
       kTensorCycles * slices * slice.tensorCycles / kSchedulers,
       kCopyCycles * copying / toDouble(schedule.copyWarps)});
}

static double estimateFetch(const Geometry &geometry, const TypicalSizes &sizes,
                            const Load &load) {
  const Schedule &schedule = geometry.schedule;
  double steps = toDouble(load.tiles * load.chunks);
  double inFlight = load.bytes / steps * toDouble(schedule.lookahead);
  double cycles = load.bytes / kMemoryBytesPerCycle *
                  blend(3, {1, kSaturatingBytes / inFlight}) *
                  (1 + kRowBytes / getRunBytes(geometry, load));
  // Other tiles of columns find the weights in the cache.
  int64_t readers =
      sizes.experts ? 1 : divideUp(sizes.columns, schedule.tileColumns);
  double share = std::min(
      1 / toDouble(readers) + kMemoryBytesPerCycle / kCacheBytesPerCycle, 1.0);
  if (geometry.traits.runsInWarpGroups)
    return blend(4,
                 {share * cycles, steps * toDouble(geometry.getChunkBytes()) /
                                      kSteadyCacheBytesPerCycle});
  if (schedule.packing == Packing::Streamed)
    cycles += kStreamedShare * steps *
              toDouble(schedule.blocksPerSm * geometry.getChunkBytes()) /
              kCacheBytesPerCycle;
  return share * cycles;
}

/// From the end of the preceding kernel until the activations are at hand.
static double estimateStart(const Geometry &geometry, const Load &load) {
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
    return kSeparateStart + kSeparateQueueing * queue +
           kResidentShare * resident / kCacheBytesPerCycle;
  }
  double runs = chunks * toDouble(schedule.tileDepth * schedule.tileColumns) /
                (8 * kWarpSize);
  const Product &product = geometry.product;
  double each =
      (product.getOwnQuantize() ? kQuantizeInstructions : kPackInstructions) +
      8 * toDouble(product.prologue.instructions);
  return kFusedStart + kFusedQueueing * queue +
         runs * each *
             (1 / kSchedulers +
              kStallCycles / toDouble(schedule.warps * schedule.blocksPerSm));
}

static double estimateTail(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  return kHelperKernel +
         kPartialSum *
             toDouble(geometry.getStreams() * schedule.tileRows *
                      schedule.tileColumns) /
             2;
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
  return std::llround(estimateTail(geometry) / cycles) + 1;
}

double estimateCycles(const Geometry &geometry, const TypicalSizes &sizes) {
  const Schedule &schedule = geometry.schedule;
  Load load(geometry, sizes);
  double steps = toDouble(load.tiles * load.chunks);
  double work = load.share * estimateWork(geometry, load),
         fetch = load.share * estimateFetch(geometry, sizes, load);
  double start = estimateStart(geometry, load),
         tail = kLastSteps * work / steps;
  // What the ring cannot hold is fetched only after the start.
  double later = fetch * std::max(1 - toDouble(schedule.stages) / steps, 0.0);
  double startBytes = load.bytes / steps * toDouble(schedule.startLookahead);
  double unused =
      start * std::max(1 - startBytes / (1.5 * kSaturatingBytes), 0.0);
  double memory = std::max(kLaunch + fetch + unused, start + later) + tail;
  if (schedule.overlap == Overlap::Early) {
    memory = later > 0 ? fetch + kEarlyStall + tail
                       : kEarlyFetchShare * fetch + kEarlyGap;
    start *= kEarlyStartShare;
  } else {
    start = std::max(start, kFirstStage + fetch / steps);
  }
  start += kTableCycles * toDouble(geometry.plan->tableBytes) / 128;
  // A stage is refilled only when all warps have left it.
  double exposed = kExposedShare * std::min(work, later) /
                   std::pow(toDouble(schedule.stages), 2);
  double cycles = blend(kBlendPower, {memory, start + work}) + exposed +
                  kHelperKernel * geometry.groupsByExpert() +
                  kSecondBlock * toDouble(schedule.blocksPerSm - 1);
  if (load.hasTail)
    cycles += estimateTail(geometry);
  if (geometry.leavesSums())
    cycles += kHelperKernel +
              kPartialSum * toDouble(load.rows * schedule.tileColumns);
  return cycles;
}

} // namespace bquant
