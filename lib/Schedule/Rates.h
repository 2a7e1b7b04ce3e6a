//===- Rates.h - The constants of the cost model ----------------*- C++ -*-===//
//
// They are fitted to timed schedules on an H100, so that the model ranks those
// of one product well. Few of them mean much alone.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_SCHEDULE_RATES_H
#define BQUANT_LIB_SCHEDULE_RATES_H

#include <array>
#include <cstdint>

namespace bquant {

/// Kernels differ too much in what holds them up for one fit to serve all.
enum Regime : uint8_t {
  /// At most two columns meet a matrix.
  FewColumns,
  MoreColumns,
  WarpGroups,
};

/// By regime.
using Fitted = std::array<double, 3>;

inline constexpr double kSchedulers = 4;
inline constexpr double kMemoryBytesPerCycle = 13.6;
/// From L2: for a burst, and for the steady stream that warpgroups take.
inline constexpr Fitted kCacheBytesPerCycle = {86, 99, 62.3};
inline constexpr double kSteadyCacheBytesPerCycle = 40;
/// The share of that stream which a byte of weights takes.
inline constexpr double kCachedWeightShare = 0.5;

// Instructions.
inline constexpr Fitted kInstructionCycles = {0.66, 0.68, 1.05};
/// Decoding runs on the integer pipe, at half the rate.
inline constexpr Fitted kDecodeCycles = {0.072, 0.04, 0.078};
/// What a warp waits between two instructions if no other warp fills the gap.
inline constexpr Fitted kStallCycles = {0.56, 0.55, 0.74};
/// The share of its own products that a warp waits for.
inline constexpr Fitted kTensorStall = {0, 0.044, 0.11};
inline constexpr Fitted kSliceCycles = {0, 5.63, 67};
inline constexpr Fitted kStepInstructions = {68, 33.4, 83.1};
inline constexpr double kTileInstructions = 25;
inline constexpr Fitted kSumInstructions = {12, 25.2, 16.2};
/// What a warp waits in each round of a tile's columns, and for each new job.
inline constexpr Fitted kRoundCycles = {0, 213, 200};
inline constexpr Fitted kJobCycles = {0, 158, 137};
inline constexpr double kCachedInstructions = 2400;
inline constexpr double kSlowdownPerUncachedInstruction = 0.00015;
inline constexpr double kSlowdownPerMissingRegisters = 0.59;
/// If the last chunk is short, so that all have to ask how long they are.
inline constexpr Fitted kRaggedSlowdown = {0.062, 0.015, 0.031};
inline constexpr Fitted kWavefrontCycles = {0.79, 1.08, 0.51};
/// The share of its time for which a tensor core holds up other instructions.
inline constexpr Fitted kTensorIssue = {0.31, 0.074, 0.26};
inline constexpr Fitted kTensorCycles = {0.92, 1.51, 1.1};
inline constexpr double kHalfProductsPerCycle = 2048;
inline constexpr Fitted kCopyCycles = {1.5, 0.67, 2.13};
/// The share of the copying warps' instructions that others wait for.
inline constexpr Fitted kCopyIssue = {0.52, 0.74, 0.099};
/// The instructions that one step of `cp.async` takes in a warp, and one bulk
/// copy.
inline constexpr Fitted kAsyncInstructions = {36, 37.7, 28};
inline constexpr Fitted kBulkInstructions = {21, 15.1, 21.4};
/// The least time from one bulk copy of an SM to the next.
inline constexpr Fitted kBulkCycles = {0, 6.52, 8.78};
inline constexpr Fitted kWorkPower = {3, 3.16, 4.48};

// Memory.
inline constexpr Fitted kSaturatingBytes = {20000, 14900, 16200};
/// Fetching a piece of a row costs as much as this many bytes more.
inline constexpr Fitted kRowBytes = {38, 10.2, 38.4};
/// The same for a piece of a column, and the share more if those straddle
/// lines.
inline constexpr Fitted kColumnBytes = {13.8, 8.28, 44.5};
inline constexpr Fitted kStraddlingShare = {0.026, 0.21, 0.14};
inline constexpr Fitted kStreamedShare = {0.71, 0.15, 0.7};
/// Of the time that a ring of one stage cannot overlap.
inline constexpr Fitted kExposedShare = {0.56, 0.73, 0.46};
inline constexpr Fitted kBlendPower = {5.2, 8.65, 21.8};

// The start and the end of a kernel, in cycles.
inline constexpr double kLaunch = 760;
inline constexpr Fitted kFusedStart = {980, 1800, 993};
inline constexpr Fitted kSeparateStart = {3400, 3680, 1450};
/// How often the wait for activations includes the wait for the first weights.
inline constexpr double kFusedQueueing = 0.84;
inline constexpr Fitted kSeparateQueueing = {0.93, 0.61, 0.6};
inline constexpr double kQuantizeInstructions = 210;
inline constexpr double kPackInstructions = 120;
inline constexpr Fitted kResidentShare = {0.85, 1.39, 0.83};
/// For each 128 bytes of tables.
inline constexpr double kTableCycles = 0.94;
inline constexpr Fitted kFirstStage = {1100, 1060, 752};
inline constexpr Fitted kSecondBlock = {230, 200, 518};
inline constexpr Fitted kLastSteps = {0.71, 0.59, 0.31};
inline constexpr Fitted kHelperKernel = {4100, 3120, 1460};
inline constexpr Fitted kTailKernel = {5630, 6200, 5130};
inline constexpr Fitted kTailSum = {0.2, 0.16, 0.45};
/// For each thousand activations that a kernel packs.
inline constexpr Fitted kPackCycles = {0, 7.21, 3.45};
inline constexpr Fitted kPartialSum = {0.41, 1.1, 0.36};
/// Not fitted, since they decide what a timed schedule does: when a tail pays.
inline constexpr double kTailCycles = 4100, kTailSumCycles = 0.205;
// With early overlap.
inline constexpr double kEarlyStartShare = 1.1;
inline constexpr double kEarlyFetchShare = 0.37;
inline constexpr double kEarlyGap = 2900;
inline constexpr double kEarlyStall = 2400;

} // namespace bquant

#endif // BQUANT_LIB_SCHEDULE_RATES_H
