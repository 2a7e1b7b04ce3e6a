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
  /// At most eight, of f16 or bf16.
  FewHalves,
  /// The same, for weights whose bytes run along M, many rows to a sector.
  FewHalvesByColumns,
};

/// By regime.
using Fitted = std::array<double, 5>;

inline constexpr double kSchedulers = 4;
inline constexpr double kMemoryBytesPerCycle = 13.6;
/// From L2: for a burst, and for the steady stream that warpgroups take.
inline constexpr Fitted kCacheBytesPerCycle = {86, 27, 49.1, 41.5, 30};
inline constexpr double kSteadyCacheBytesPerCycle = 40;
/// The share of that stream which a byte of weights takes.
inline constexpr double kCachedWeightShare = 0.5;

// Instructions.
inline constexpr Fitted kInstructionCycles = {0.66, 0.66, 1.22, 0.457, 0.552};
/// Those of an engine without tensor cores, as a multiple of that.
inline constexpr Fitted kScalarShare = {1, 1, 1, 1.01, 1.08};
/// Decoding runs on the integer pipe, at half the rate.
inline constexpr Fitted kDecodeCycles = {0.072, 0.014, 0.052, 0.482, 2.03};
/// What a warp waits between two instructions if no other warp fills the gap.
inline constexpr Fitted kStallCycles = {0.56, 0.62, 0.83, 0.882, 0.13};
/// The share of its own products that a warp waits for.
inline constexpr Fitted kTensorStall = {0, 0.041, 0.051, 2.14, 0.236};
inline constexpr Fitted kSliceCycles = {0, 50.7, 73.3, 19.3, 82.6};
inline constexpr Fitted kStepInstructions = {68, 15.9, 76.2, 72, 1.8};
inline constexpr double kTileInstructions = 25;
inline constexpr Fitted kSumInstructions = {12, 27.9, 6.09, 0.82, 1.87};
/// In each tile, for each warp that shares a row.
inline constexpr Fitted kMeetingCycles = {0, 0, 0, 18.8, 100};
/// What a warp waits in each round of a tile's columns, and for each new job.
inline constexpr Fitted kRoundCycles = {0, 181, 367, 527, 457};
inline constexpr Fitted kJobCycles = {0, 1090, 817, 483, 33};
inline constexpr double kCachedInstructions = 2400;
inline constexpr double kSlowdownPerUncachedInstruction = 0.00015;
inline constexpr Fitted kSlowdownPerMissingRegisters = {0.59, 0.59, 0.59, 0.614,
                                                        0.278};
/// For the square of the hundreds of weights that a thread decodes at a time.
inline constexpr Fitted kCrowdedSlowdown = {0, 0, 0, 0.0202, 0.024};
/// If the last chunk is short, so that all have to ask how long they are.
inline constexpr Fitted kRaggedSlowdown = {0.062, 0.0031, 0.051, 0.0672,
                                           0.0474};
inline constexpr Fitted kWavefrontCycles = {0.79, 1.04, 0.26, 1.15, 1.46};
/// What a lookup counts there if each lane has a bank of its own.
inline constexpr Fitted kOwnBankShare = {1, 0.0875, 1, 0.155, 1};
/// The share of its time for which a tensor core holds up other instructions.
inline constexpr Fitted kTensorIssue = {0.31, 0.012, 0.33, 0.015, 0.0175};
inline constexpr Fitted kTensorCycles = {0.92, 1.84, 0.98, 1.05, 3.05};
inline constexpr double kHalfProductsPerCycle = 2048;
inline constexpr Fitted kCopyCycles = {1.5, 0.33, 2.26, 0.319, 0.339};
/// The share of the copying warps' instructions that others wait for.
inline constexpr Fitted kCopyIssue = {0.52, 0.51, 0.0093, 0.137, 1.04};
/// The instructions that one step of `cp.async` takes in a warp, and one bulk
/// copy.
inline constexpr Fitted kAsyncInstructions = {36, 17.7, 14.2, 7.64, 23.7};
inline constexpr Fitted kBulkInstructions = {21, 18.6, 20.8, 20.2, 31};
/// The least time from one bulk copy of an SM to the next.
inline constexpr Fitted kBulkCycles = {0, 7.82, 11, 20.7, 14.7};
inline constexpr Fitted kWorkPower = {3, 3.1, 4.57, 4.44, 16};

// Memory.
inline constexpr Fitted kSaturatingBytes = {20000, 11600, 7940, 18400, 19100};
/// The share of what idle SMs would fetch that the others get, up to a limit.
inline constexpr Fitted kSpareShare = {0.083, 1, 1, 1, 1};
inline constexpr double kMostSpare = 0.2;
/// Fetching a piece of a row costs as much as this many bytes more.
inline constexpr Fitted kRowBytes = {38, 49.1, 68.1, 12.1, 57.2};
/// The same for a piece of a column, and the share more if those straddle
/// lines.
inline constexpr Fitted kColumnBytes = {12, 23.3, 49.9, 12, 14.2};
inline constexpr Fitted kStraddlingShare = {0.0044, 0.11, 0.5, 0.026, 0.25};
inline constexpr Fitted kStreamedShare = {0.71, 0.0082, 0.72, 0.00434, 0.00519};
/// Of the time that a ring of one stage cannot overlap.
inline constexpr Fitted kExposedShare = {0.56, 0.49, 0.38, 0.922, 1.38};
inline constexpr Fitted kBlendPower = {5.2, 7.35, 113, 12.7, 379};

// The start and the end of a kernel, in cycles.
inline constexpr Fitted kLaunch = {760, 760, 760, 73.3, 62.9};
inline constexpr Fitted kFusedStart = {980, 1100, 984, 49.4, 42.5};
inline constexpr Fitted kSeparateStart = {3400, 3060, 691, 1410, 1830};
/// How often the wait for activations includes the wait for the first weights.
inline constexpr Fitted kFusedQueueing = {0.84, 0.84, 0.84, 0.826, 0.747};
inline constexpr Fitted kSeparateQueueing = {0.93, 0.56, 0.64, 1.19, 1.5};
inline constexpr double kQuantizeInstructions = 210;
inline constexpr Fitted kPackInstructions = {120, 120, 120, 128, 287};
inline constexpr Fitted kResidentShare = {0.85, 0.4, 0.82, 0.454, 0.647};
/// For each multiplying warp of an SM.
inline constexpr Fitted kWarpStart = {0, 0, 0, 37, 41.1};
/// For each 128 bytes of tables.
inline constexpr double kTableCycles = 0.94;
inline constexpr Fitted kFirstStage = {1100, 2080, 379, 1150, 597};
inline constexpr Fitted kSecondBlock = {230, 15.4, 1290, 4.34, 7.92};
inline constexpr Fitted kLastSteps = {0.71, 0.65, 0.035, 0.41, 0.129};
inline constexpr Fitted kGroupingKernel = {4100, 5400, 14200, 8220, 10200};
inline constexpr Fitted kSumKernel = {4100, 1880, 794, 3770, 1110};
inline constexpr Fitted kTailKernel = {4810, 7100, 4320, 6460, 6910};
inline constexpr Fitted kTailSum = {0.2, 0.41, 0.66, 0.417, 0.356};
/// For each thousand activations that a kernel packs.
inline constexpr Fitted kPackCycles = {0, 7.77, 2.62, 3.44, 0.452};
inline constexpr Fitted kPartialSum = {0.41, 0.88, 0.48, 2.29, 0.839};
/// Not fitted, since they decide what a timed schedule does: when a tail pays.
inline constexpr double kTailCycles = 4100, kTailSumCycles = 0.205;
// With early overlap.
inline constexpr Fitted kEarlyStartShare = {1.1, 1.1, 1.1, 0.879, 1.31};
inline constexpr Fitted kEarlyFetchShare = {0.37, 0.37, 0.37, 0.766, 1.36};
inline constexpr Fitted kEarlyGap = {2900, 2900, 2900, 712, 488};
inline constexpr Fitted kEarlyStall = {2400, 2400, 2400, 1700, 995};

} // namespace bquant

#endif // BQUANT_LIB_SCHEDULE_RATES_H
