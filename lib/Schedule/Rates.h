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
inline constexpr Fitted kCacheBytesPerCycle = {86, 96, 60.1};
inline constexpr double kSteadyCacheBytesPerCycle = 40;
/// The share of that stream which a byte of weights takes.
inline constexpr double kCachedWeightShare = 0.5;

// Instructions.
inline constexpr Fitted kInstructionCycles = {0.66, 0.72, 1.15};
/// Decoding runs on the integer pipe, at half the rate.
inline constexpr Fitted kDecodeCycles = {0.072, 0.026, 0.065};
/// What a warp waits between two instructions if no other warp fills the gap.
inline constexpr Fitted kStallCycles = {0.56, 0.48, 0.7};
/// The share of its own products that a warp waits for.
inline constexpr Fitted kTensorStall = {0, 0.043, 0.1};
inline constexpr Fitted kSliceCycles = {0, 7.47, 65.6};
inline constexpr Fitted kStepInstructions = {68, 29, 72.8};
inline constexpr double kTileInstructions = 25;
inline constexpr Fitted kSumInstructions = {12, 24.7, 15.7};
/// What a warp waits in each round of a tile's columns, and for each new job.
inline constexpr Fitted kRoundCycles = {0, 248, 226};
inline constexpr Fitted kJobCycles = {0, 111, 122};
inline constexpr double kCachedInstructions = 2400;
inline constexpr double kSlowdownPerUncachedInstruction = 0.00015;
inline constexpr double kSlowdownPerMissingRegisters = 0.59;
/// If the last chunk is short, so that all have to ask how long they are.
inline constexpr Fitted kRaggedSlowdown = {0.062, 0.0074, 0.024};
inline constexpr Fitted kWavefrontCycles = {0.79, 1.09, 0.43};
/// The share of its time for which a tensor core holds up other instructions.
inline constexpr Fitted kTensorIssue = {0.31, 0.038, 0.24};
inline constexpr Fitted kTensorCycles = {0.92, 1.59, 1.09};
inline constexpr double kHalfProductsPerCycle = 2048;
inline constexpr Fitted kCopyCycles = {1.5, 0.49, 2.19};
/// The share of the copying warps' instructions that others wait for.
inline constexpr Fitted kCopyIssue = {0.52, 0.79, 0.044};
/// The instructions that one step of `cp.async` takes in a warp, and one bulk
/// copy.
inline constexpr Fitted kAsyncInstructions = {36, 34.7, 23.2};
inline constexpr Fitted kBulkInstructions = {21, 14.5, 21.3};
/// The least time from one bulk copy of an SM to the next.
inline constexpr Fitted kBulkCycles = {0, 5.8, 10.4};
inline constexpr Fitted kWorkPower = {3, 3.23, 4.66};

// Memory.
inline constexpr Fitted kSaturatingBytes = {20000, 16200, 17000};
/// Fetching a piece of a row costs as much as this many bytes more.
inline constexpr Fitted kRowBytes = {38, 6.56, 34.4};
/// The same for a piece of a column, and the share more if those straddle
/// lines.
inline constexpr Fitted kColumnBytes = {11.4, 5.24, 48.3};
inline constexpr Fitted kStraddlingShare = {0.013, 0.22, 0.65};
inline constexpr Fitted kStreamedShare = {0.71, 0.1, 0.7};
/// Of the time that a ring of one stage cannot overlap.
inline constexpr Fitted kExposedShare = {0.56, 0.76, 0.41};
inline constexpr Fitted kBlendPower = {5.2, 8.75, 22.8};

// The start and the end of a kernel, in cycles.
inline constexpr double kLaunch = 760;
inline constexpr Fitted kFusedStart = {980, 1790, 987};
inline constexpr Fitted kSeparateStart = {3400, 3590, 1340};
/// How often the wait for activations includes the wait for the first weights.
inline constexpr double kFusedQueueing = 0.84;
inline constexpr Fitted kSeparateQueueing = {0.93, 0.58, 0.59};
inline constexpr double kQuantizeInstructions = 210;
inline constexpr double kPackInstructions = 120;
inline constexpr Fitted kResidentShare = {0.85, 1.32, 0.82};
/// For each 128 bytes of tables.
inline constexpr double kTableCycles = 0.94;
inline constexpr Fitted kFirstStage = {1100, 1060, 524};
inline constexpr Fitted kSecondBlock = {230, 223, 730};
inline constexpr Fitted kLastSteps = {0.71, 0.55, 0.2};
inline constexpr Fitted kHelperKernel = {4100, 3120, 1110};
inline constexpr Fitted kTailKernel = {5250, 6400, 4700};
inline constexpr Fitted kTailSum = {0.2, 0.12, 0.5};
/// For each thousand activations that a kernel packs.
inline constexpr Fitted kPackCycles = {0, 7.74, 3.98};
inline constexpr Fitted kPartialSum = {0.41, 1.04, 0.4};
/// Not fitted, since they decide what a timed schedule does: when a tail pays.
inline constexpr double kTailCycles = 4100, kTailSumCycles = 0.205;
// With early overlap.
inline constexpr double kEarlyStartShare = 1.1;
inline constexpr double kEarlyFetchShare = 0.37;
inline constexpr double kEarlyGap = 2900;
inline constexpr double kEarlyStall = 2400;

} // namespace bquant

#endif // BQUANT_LIB_SCHEDULE_RATES_H
