//===- CostModel.cpp - About how long a schedule takes --------------------===//
//
// An SM is bound by the bytes that it can fetch, by the instructions that it can
// issue, or by its shared memory. The constants are fitted to an H100.
//
//===----------------------------------------------------------------------===//

#include "CostModel.h"

#include "bquant/Emit/Gpu.h"

#include <cmath>

using namespace llvm;

namespace bquant {

static constexpr double kMemoryBytesPerCycle = 13.6;
static constexpr double kCacheBytesPerCycle = 40;
static constexpr double kMemoryLatency = 2200;
static constexpr double kSchedulers = 4;
/// What a warp waits between two instructions if no other warp fills the gap.
static constexpr double kStallCycles = 1.5;
static constexpr double kStepInstructions = 30;
static constexpr double kHelperKernelCycles = 1800;
static constexpr double kColdStartCycles = 1000;

static int64_t divideUp(int64_t lhs, int64_t rhs) { return divideCeilSigned(lhs, rhs); }

TypicalSizes::TypicalSizes(const Product &product, int64_t columns) : columns(columns) {
  auto get = [](const Size &size, int64_t typical) {
    return std::clamp<int64_t>(size.getConstant().value_or(typical), 1, 1 << 20);
  };
  rows = get(product.rows, 4096);
  depth = get(product.depth, 2048);
  batches = product.experts ? 1 : get(product.batches, 1);
  experts = product.experts ? get(*product.experts, 32) : 0;
}

namespace {

/// What falls to the busiest block.
struct Load {
  Load(const Geometry &geometry, const TypicalSizes &sizes);

  int64_t passes, rows, tiles, chunks, depth;
};

/// What a warp does for one slice.
struct SliceCost {
  explicit SliceCost(const Geometry &geometry);

  double instructions = 0, wavefronts = 0, tensorCycles = 0;
};

} // namespace

Load::Load(const Geometry &geometry, const TypicalSizes &sizes) {
  const Schedule &schedule = geometry.schedule;
  int64_t jobs = sizes.batches * divideUp(sizes.columns, schedule.tileColumns);
  if (geometry.groupsByExpert())
    jobs = std::min(sizes.columns, std::max(sizes.experts, jobs + sizes.experts / 2));
  int64_t granules = divideUp(sizes.rows, geometry.getGranuleRows());
  int64_t own = divideUp(jobs * schedule.splitDepth * granules,
                         geometry.target.typicalSmCount * schedule.blocksPerSm);
  passes = divideUp(own, granules);
  rows = own * geometry.getGranuleRows();
  tiles = passes * divideUp(divideUp(rows, passes), schedule.tileRows);
  chunks = divideUp(divideUp(sizes.depth, schedule.tileDepth), schedule.splitDepth);
  depth = std::min(sizes.depth, chunks * schedule.tileDepth);
}

/// The instructions that turn one decoded code into an operand.
static double getConversionCost(const Geometry &geometry) {
  auto [operand, scaling] = geometry.arithmetic;
  CodeKind kind = geometry.plan->kind;
  if (operand == Operand::Int8 || kind == CodeKind::Float)
    return 0;
  bool isBytes = kind == CodeKind::BiasedBytes;
  if (operand == Operand::F32 || scaling == Scaling::Rounded)
    return (isBytes ? 2 : 1) + (scaling == Scaling::Rounded ? 1.5 : 0);
  return (isBytes ? 1 : 0.25) + (scaling == Scaling::Exact ? 0.5 : 0);
}

SliceCost::SliceCost(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const SliceFacts &facts = geometry.sliceFacts;
  const PackedLayout &packed = geometry.packed;
  auto slice = static_cast<double>(schedule.slice);
  auto columns = static_cast<double>(schedule.tileColumns);
  auto rows = static_cast<double>(geometry.getStreams() * geometry.threadRows);
  double words = slice * static_cast<double>(getBytes(packed.operand)) / 4;
  double segments = slice / static_cast<double>(packed.segment);
  double recordWords = slice / static_cast<double>(packed.recordSpan) *
                       static_cast<double>(packed.getRecordWords());

  double row = facts.instructions + slice * getConversionCost(geometry);
  double rowWavefronts = 3.5 * facts.lookups;
  for (auto [tile, loaded] : zip(geometry.planes, facts.loadedWords)) {
    double loads = std::ceil(4 * loaded / static_cast<double>(std::max<int64_t>(tile.periodAlignment, 4)));
    row += loads + (tile.periodAlignment < 4 ? loaded + 2 : 0);
    if (geometry.product.depth.getKnownDivisor() % geometry.period != 0)
      row += 5 * loaded;
    rowWavefronts += loads * static_cast<double>(tile.wavefronts);
  }
  if (geometry.arithmetic.scaling == Scaling::BySegment)
    row += segments * columns * ((geometry.usesTensorCores() ? 2 : 3) + packed.hasSums);

  double loads = columns * (words + recordWords) / 4, loadWavefronts = 4;
  if (!geometry.usesTensorCores()) {
    row += words * columns;
    loadWavefronts = schedule.depthLanes >= 8 ? 4 : 2;
  } else if (geometry.exchanges()) {
    double products = words / 8 * columns / 4;
    bool isAsync = schedule.engine == Engine::Wgmma;
    row += words / 2 + (isAsync ? words / 4 : products) +
           (geometry.arithmetic.scaling == Scaling::BySegment ? 4 * segments * (1 + packed.hasSums) : 0);
    rowWavefronts += 2 * words;
    tensorCycles = rows * products * (isAsync ? 4 : 6.5);
    loads = isAsync ? 0 : columns * (words / 128 + recordWords / 16);
    wavefronts = isAsync ? rows * products / 2 : 0;
  } else {
    double tiles = std::ceil(columns / (geometry.isDiagonal() ? 2 : 8));
    row += words / 4 * tiles;
    tensorCycles = rows * words / 4 * tiles * 6.5;
    loads = (tiles * words + columns * recordWords) / 4;
    loadWavefronts = geometry.isDiagonal() ? 3 : 4;
  }
  instructions = rows * row + loads + 8;
  wavefronts += rows * rowWavefronts + loads * loadWavefronts;
}

int64_t estimateSteps(const Geometry &geometry, const TypicalSizes &sizes) {
  Load load(geometry, sizes);
  return load.tiles * load.chunks;
}

/// The cycles before the first slice and after the last that overlap nothing.
static double estimateOverhead(const Geometry &geometry, const TypicalSizes &sizes,
                               const Load &load) {
  const Schedule &schedule = geometry.schedule;
  const Product &product = geometry.product;
  double cycles = kHelperKernelCycles * ((schedule.packing != Packing::Fused) +
                                         (schedule.splitDepth > 1) + 2 * geometry.groupsByExpert());
  if (schedule.splitDepth > 1)
    cycles += static_cast<double>(sizes.rows * sizes.batches * sizes.columns * schedule.splitDepth) * 8 /
              (kCacheBytesPerCycle * static_cast<double>(geometry.target.typicalSmCount)) * 2;
  auto chunks = static_cast<double>(load.passes * load.chunks * schedule.blocksPerSm);
  if (schedule.packing == Packing::Fused) {
    double runs = chunks * static_cast<double>(schedule.tileDepth * schedule.tileColumns) / (8 * kWarpSize);
    cycles += runs * (product.activationFormat ? 150 : 40) *
              (1 / kSchedulers + kStallCycles / static_cast<double>(schedule.warps * schedule.blocksPerSm));
  } else if (schedule.packing == Packing::Separate) {
    cycles += chunks * static_cast<double>(geometry.getChunkBytes()) / kCacheBytesPerCycle;
  }
  if (geometry.target.hasDependentLaunch && schedule.overlap == Overlap::None)
    cycles += kColdStartCycles;
  return cycles;
}

double estimateCycles(const Geometry &geometry, const TypicalSizes &sizes) {
  const Schedule &schedule = geometry.schedule;
  Load load(geometry, sizes);
  SliceCost slice(geometry);
  auto count = [](int64_t value) { return static_cast<double>(value); };
  double blocks = count(schedule.blocksPerSm), steps = count(load.tiles * load.chunks);

  double rowSlices = count(divideUp(load.depth, geometry.period * schedule.depthLanes) *
                           (geometry.period / schedule.slice));
  double slices = blocks * rowSlices * count(divideUp(load.rows, geometry.warpRows));
  double finish = 40 + count(geometry.getSumCount()) * (geometry.holdsFragments() ? 12 : 6) +
                  2 * count(schedule.depthWarps);
  double bookkeeping = steps * kStepInstructions + count(load.tiles) * finish;
  double ownSlices = steps * count(divideUp(geometry.getChunkSlices(), schedule.depthWarps));
  double issue = (slices * slice.instructions + blocks * count(schedule.warps) * bookkeeping) / kSchedulers +
                 kStallCycles * (ownSlices * slice.instructions + bookkeeping);

  const Format &format = geometry.getFormat();
  double bytes = blocks * count(geometry.getStreams() * load.rows) *
                 count(load.depth / format.block * format.getBlockBytes());
  double inFlight = bytes / steps * count(schedule.stages - 1);
  double fetch = bytes / kMemoryBytesPerCycle;
  if (sizes.columns > schedule.tileColumns && !sizes.experts)
    fetch = bytes / kCacheBytesPerCycle;
  if (steps > count(schedule.stages))
    fetch = std::hypot(fetch, bytes * kMemoryLatency / std::max(inFlight, 1.0) / 2);
  if (schedule.packing == Packing::Streamed)
    fetch += blocks * steps * count(geometry.getChunkBytes()) / kCacheBytesPerCycle / 2;
  double copying = 0;
  for (const PlaneTile &tile : geometry.planes)
    copying += count(geometry.getStreams() * load.rows * load.chunks) *
               (tile.method == PlaneTile::Method::BulkRows
                    ? 20 : 15 * count(tile.getWindowBytes()) / count(tile.pieceBytes * kWarpSize));
  issue += blocks * copying / 4 / kSchedulers;

  // A smooth maximum, since the bounds never overlap perfectly.
  double sum = 0;
  for (double bound : {issue, fetch, copying / count(schedule.copyWarps),
                       slices * slice.wavefronts + bytes / 128, slices * slice.tensorCycles / kSchedulers})
    sum += bound * bound * bound;
  return std::cbrt(sum) + issue / steps + estimateOverhead(geometry, sizes, load);
}

} // namespace bquant
