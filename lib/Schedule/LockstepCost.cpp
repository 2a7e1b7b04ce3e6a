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
// dot products on narrow and on wide tiles, for int8 matrices on both, and for
// matrices of halves.
using ByKind = std::array<double, 5>;
static constexpr ByKind kIssue = {0.063, 0.71, 0.99, 0.383, 2.11};
static constexpr ByKind kDecodeIssue = {1.92, 1.08, 1.07, 0.162, 4.88};
static constexpr ByKind kStall = {0.24, 1.12, 3.02, 1.69, 0.319};
static constexpr ByKind kWavefront = {0.69, 0.42, 0.92, 1.36, 0.629};
static constexpr ByKind kCopyIssueCycles = {46.4, 18.3, 0.76, 0.861, 2.04};
static constexpr ByKind kStepIssue = {283, 13.8, 1.85, 53.8, 22.7};
static constexpr ByKind kSumIssue = {13.4, 1.88, 2.1, 101, 26};
static constexpr ByKind kLatency = {1730, 21.3, 1060, 1970, 1210};
static constexpr ByKind kPiecesInFlight = {7.5, 14.3, 8.95, 19.8, 20.8};
static constexpr ByKind kLatePiece = {956, 707, 318, 2320, 1460};
static constexpr ByKind kBarrier = {27, 64.8, 12.9, 53.7, 46.7};
static constexpr ByKind kTileEnd = {494, 65.8, 92.8, 901, 56.7};
/// What a slice waits for activations that are not in shared memory.
static constexpr ByKind kDirectWait = {3980, 1590, 597, 728, 577};
static constexpr ByKind kDirectWavefront = {0.72, 1.17, 1.51, 1.58, 1.5};
static constexpr ByKind kRowOverhead = {7.78, 199, 5.4, 168, 201};
static constexpr ByKind kCacheRate = {19.5, 116, 52.4, 24.3, 17.3};
static constexpr ByKind kPower = {3.16, 1.48, 2.76, 2.54, 2.94};
static constexpr ByKind kPackingKernel = {1750, 823, 6340, 344, 13100};
static constexpr ByKind kAddingKernel = {7550, 4090, 8740, 15900, 344};
static constexpr ByKind kPartCycles = {0.64, 0.96, 0.042, 0.0287, 0.209};
static constexpr ByKind kPackRun = {523, 388, 449, 327, 361};
static constexpr ByKind kTableWord = {0.05, 10.4, 0.67, 1.48, 4.38};
static constexpr ByKind kBlockStart = {7040, 733, 201, 12500, 11500};
static constexpr ByKind kMoreRegisters = {3, 59, 24.9, 37, 17.9};
static constexpr ByKind kSpilling = {2, 2.53, 1.98, 3.89, 3.1};
static constexpr ByKind kPieceWait = {300, 300, 300, 108, 859};
static constexpr ByKind kTensor = {1, 1, 1, 2.45, 0.378};
static constexpr ByKind kTailShare = {3, 3, 3, 10.1, 14};
static constexpr ByKind kDispatch = {5080, 11300, 4490, 400, 833};

static size_t getKind(const Geometry &geometry) {
  int64_t columns = geometry.schedule.tileColumns;
  if (geometry.engine.kind == EngineKind::MmaHalf)
    return 4;
  return geometry.traits.usesTensorCores ? 2 + (columns > 16) : columns > 2;
}

/// The 16-byte pieces that a block copies in each step.
static double countPieces(const Geometry &geometry) {
  return toDouble(geometry.stageBytes +
                  (geometry.activationStages ? geometry.getChunkBytes() : 0)) /
         16;
}

/// Those of them that each thread has on their way at once.
static double countOwnPieces(const Geometry &geometry) {
  return toDouble(geometry.stageBytes +
                  (geometry.activationStages ? geometry.activationBytes : 0)) /
         toDouble(16 * geometry.threads);
}

static double estimateRegisters(const Geometry &geometry) {
  double held = 0;
  if (geometry.schedule.stages > 1)
    held = std::ceil(countOwnPieces(geometry));
  else if (geometry.streamsPieces())
    held = toDouble(divideUp(geometry.activationBytes, 16 * geometry.threads));
  return toDouble(geometry.engine.estimateRegisters(geometry)) + 5 * held +
         kMoreRegisters[getKind(geometry)];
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
  size_t kind = getKind(geometry);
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
  size_t kind = getKind(geometry);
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
  size_t kind = getKind(geometry);
  bool isDirect = schedule.packing == Packing::Direct;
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

  // What registers cannot hold is waited for piece by piece.
  double latePieces =
      std::max(countOwnPieces(geometry) - kPiecesInFlight[kind], 0.0);
  double multiplying =
             ownSlices *
             (kStall[kind] * sliceIssue + isDirect * kDirectWait[kind] +
              geometry.streamsPieces() * kPieceWait[kind]),
         step = kStall[kind] * stepIssue + kBarrier[kind] +
                (schedule.stages > 1 ? std::max(multiplying, kLatency[kind])
                                     : multiplying + kLatency[kind]) +
                kLatePiece[kind] * latePieces;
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
      load.share * blend(kPower[kind], {issue, banks, chain,
                                        estimateTraffic(geometry, sizes, load),
                                        kTensor[kind] * blocks * slices *
                                            slice.tensorCycles / kSchedulers});
  cycles += kPackingKernel[kind] *
            ((schedule.packing != Packing::Fused) + geometry.groupsByExpert());
  if (load.hasTail)
    cycles += kAddingKernel[kind] +
              kTailSumCycles *
                  toDouble(geometry.getStreams() * schedule.tileRows *
                           schedule.tileColumns) *
                  kTailShare[kind];
  if (geometry.leavesSums())
    cycles +=
        kAddingKernel[kind] +
        kPartCycles[kind] * blocks * toDouble(load.rows * schedule.tileColumns);
  return cycles;
}

} // namespace bquant
