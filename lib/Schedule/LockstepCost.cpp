//===- LockstepCost.cpp - The cost of a kernel without roles --------------===//
//
// Such a block overlaps little by itself, so what counts is how many share an
// SM, and how long one takes to get through its steps.
//
//===----------------------------------------------------------------------===//

#include "Load.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Schedule/SliceCost.h"

using namespace llvm;

namespace bquant {

// In cycles, fitted as those of Rates.h are, but through Vulkan. Each is for
// dot products, and then for tensor cores.
using ByEngine = std::array<double, 2>;
static constexpr ByEngine kIssue = {1, 0.7};
static constexpr ByEngine kDecodeIssue = {0.5, 0.5};
static constexpr ByEngine kStall = {2, 2};
static constexpr ByEngine kWavefront = {1, 1};
static constexpr ByEngine kCopyIssueCycles = {20, 20};
static constexpr ByEngine kStepIssue = {40, 40};
static constexpr ByEngine kSumIssue = {12, 12};
static constexpr ByEngine kLatency = {1000, 800};
static constexpr ByEngine kBarrier = {100, 100};
static constexpr ByEngine kTileEnd = {300, 300};
/// What a slice waits for activations that are not in shared memory.
static constexpr ByEngine kDirectWait = {300, 600};
static constexpr ByEngine kDirectWavefront = {1.5, 1.5};
static constexpr ByEngine kRowOverhead = {30, 30};
static constexpr ByEngine kCacheRate = {30, 30};
static constexpr ByEngine kPower = {3, 3};
static constexpr ByEngine kPackingKernel = {3500, 3500};
static constexpr ByEngine kAddingKernel = {3500, 3500};
static constexpr ByEngine kPartCycles = {0.5, 0.5};
static constexpr ByEngine kPackRun = {200, 200};
static constexpr ByEngine kTableWord = {1, 1};
static constexpr ByEngine kBlockStart = {300, 300};
static constexpr ByEngine kMoreRegisters = {16, 16};
static constexpr ByEngine kSpilling = {2, 2};
static constexpr ByEngine kDispatch = {4000, 4000};

/// The 16-byte pieces that a block copies in each step.
static double countPieces(const Geometry &geometry) {
  return toDouble(geometry.stageBytes +
                  (geometry.activationStages ? geometry.activationBytes : 0)) /
         16;
}

static double estimateRegisters(const Geometry &geometry) {
  double held =
      geometry.schedule.stages > 1
          ? std::ceil(countPieces(geometry) / toDouble(geometry.threads))
          : 0;
  return toDouble(geometry.engine.estimateRegisters(geometry)) + 5 * held +
         kMoreRegisters[geometry.traits.usesTensorCores];
}

/// The blocks that an SM runs at once.
static int64_t countResident(const Geometry &geometry) {
  constexpr double kRegistersPerSm = 1 << 16;
  const Target &target = geometry.target;
  auto byRegisters =
      static_cast<int64_t>(kRegistersPerSm / toDouble(geometry.threads) /
                           estimateRegisters(geometry));
  return std::max<int64_t>(
      std::min(
          {geometry.schedule.blocksPerSm, byRegisters,
           target.threadsPerSm / geometry.threads,
           target.sharedBytesPerSm / (geometry.shared.bytes + kReservedBytes)}),
      1);
}

/// The instructions of a block before its first step, over all warps.
static double estimatePreparation(const Geometry &geometry, const Load &load) {
  const Schedule &schedule = geometry.schedule;
  bool kind = geometry.traits.usesTensorCores;
  double tables =
             kTableWord[kind] * toDouble(geometry.plan->tableData.size()) / 4,
         chunks = toDouble(load.passes * load.chunks * geometry.tileSlots);
  if (schedule.packing == Packing::Separate)
    return tables + kCopyIssueCycles[kind] * chunks *
                        toDouble(geometry.getChunkBytes()) / (16 * kWarpSize);
  if (schedule.packing != Packing::Fused)
    return tables;
  return tables + chunks * toDouble(schedule.tileDepth * schedule.tileColumns) /
                      (8 * kWarpSize) *
                      (kPackRun[kind] +
                       8 * toDouble(geometry.product.prologue.instructions));
}

/// The cycles that all blocks of an SM wait for memory and for L2.
static double estimateTraffic(const Geometry &geometry,
                              const TypicalSizes &sizes, const Load &load) {
  const Schedule &schedule = geometry.schedule;
  bool kind = geometry.traits.usesTensorCores;
  const PlaneTile &largest =
      *std::ranges::max_element(geometry.planes, {}, &PlaneTile::rowBytes);
  int64_t run = largest.method == PlaneTile::Method::Columns
                    ? largest.columnBytes
                    : largest.rowBytes,
          readers =
              sizes.experts ? 1 : divideUp(sizes.columns, schedule.tileColumns);
  double weights = load.bytes * (1 + kRowOverhead[kind] / toDouble(run)),
         activations = toDouble(
             schedule.blocksPerSm * load.chunks * geometry.getChunkBytes() *
             (geometry.keepsActivations() ? load.passes : load.tiles));
  return std::max(weights * (1 - std::min(load.spare, kMostSpare)) /
                      toDouble(readers) / kMemoryBytesPerCycle,
                  (weights + activations) / kCacheRate[kind]);
}

double estimateLockstep(const Geometry &geometry, const TypicalSizes &sizes,
                        const Load &load) {
  const Schedule &schedule = geometry.schedule;
  bool kind = geometry.traits.usesTensorCores,
       isDirect = schedule.packing == Packing::Direct;
  SliceCost slice = geometry.engine.estimateSlice(geometry);
  double blocks = toDouble(schedule.blocksPerSm),
         warps = toDouble(schedule.warps), tiles = toDouble(load.tiles),
         steps = tiles * toDouble(load.chunks),
         slices =
             toDouble(load.slices * divideUp(load.rows, geometry.warpRows)),
         ownSlices =
             toDouble(divideUp(geometry.getChunkSlices(), schedule.depthWarps));

  double sliceIssue =
      (kIssue[kind] * slice.instructions +
       kDecodeIssue[kind] * toDouble(geometry.getOwnRows()) *
           geometry.sliceFacts->instructions) *
      (1 + kSpilling[kind] * std::max(estimateRegisters(geometry) /
                                              toDouble(geometry.registers) -
                                          1,
                                      0.0));
  double stepIssue =
             kStepIssue[kind] +
             kCopyIssueCycles[kind] *
                 std::ceil(countPieces(geometry) / toDouble(geometry.threads)),
         tileIssue = kSumIssue[kind] * toDouble(geometry.getSumCount()),
         preparation = estimatePreparation(geometry, load);
  double issue =
      blocks *
      (slices * sliceIssue + warps * (steps * stepIssue + tiles * tileIssue) +
       preparation) /
      kSchedulers;
  double banks =
      blocks * kWavefront[kind] *
      (slices * slice.wavefronts * (isDirect ? kDirectWavefront[kind] : 1) +
       steps * countPieces(geometry) / 4);

  double multiplying = ownSlices * (kStall[kind] * sliceIssue +
                                    isDirect * kDirectWait[kind]),
         step = kStall[kind] * stepIssue + kBarrier[kind] +
                (schedule.stages > 1 ? std::max(multiplying, kLatency[kind])
                                     : multiplying + kLatency[kind]);
  double start = kBlockStart[kind] + kStall[kind] * preparation / warps +
                 (schedule.stages > 1) * kLatency[kind] * toDouble(load.passes),
         chain =
             toDouble(divideUp(schedule.blocksPerSm, countResident(geometry))) *
             (start + steps * step +
              tiles *
                  (kStall[kind] * tileIssue +
                   kTileEnd[kind] * toDouble(divideUp(schedule.tileColumns,
                                                      geometry.roundColumns))));

  double cycles =
      kDispatch[kind] +
      blend(kPower[kind],
            {issue, banks, chain, estimateTraffic(geometry, sizes, load),
             blocks * slices * slice.tensorCycles / kSchedulers});
  cycles += kPackingKernel[kind] *
            ((schedule.packing != Packing::Fused) + geometry.groupsByExpert());
  if (geometry.leavesSums())
    cycles +=
        kAddingKernel[kind] +
        kPartCycles[kind] * blocks * toDouble(load.rows * schedule.tileColumns);
  return cycles;
}

} // namespace bquant
