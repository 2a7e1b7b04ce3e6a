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
inline constexpr Fitted kCacheBytesPerCycle = {86, 27, 49.1, 43, 39.1};
inline constexpr double kSteadyCacheBytesPerCycle = 40;
/// The share of that stream which a byte of weights takes.
inline constexpr double kCachedWeightShare = 0.5;

// Instructions.
inline constexpr Fitted kInstructionCycles = {0.66, 0.66, 1.22, 0.438, 0.627};
/// Those of an engine without tensor cores, as a multiple of that.
inline constexpr Fitted kScalarShare = {1, 1, 1, 1.06, 1.04};
/// Decoding runs on the integer pipe, at half the rate.
inline constexpr Fitted kDecodeCycles = {0.072, 0.014, 0.052, 0.559, 1.95};
/// What a warp waits between two instructions if no other warp fills the gap.
inline constexpr Fitted kStallCycles = {0.56, 0.62, 0.83, 0.859, 0.0974};
/// The share of its own products that a warp waits for.
inline constexpr Fitted kTensorStall = {0, 0.041, 0.051, 1.79, 0.0622};
inline constexpr Fitted kSliceCycles = {0, 50.7, 73.3, 20.8, 82.2};
inline constexpr Fitted kStepInstructions = {68, 15.9, 76.2, 79.7, 3.11};
inline constexpr double kTileInstructions = 25;
inline constexpr Fitted kSumInstructions = {12, 27.9, 6.09, 1.79, 4};
/// In each tile, for each warp that shares a row.
inline constexpr Fitted kMeetingCycles = {0, 0, 0, 22.7, 85.2};
/// What a warp waits in each round of a tile's columns, and for each new job.
inline constexpr Fitted kRoundCycles = {0, 181, 367, 662, 431};
inline constexpr Fitted kJobCycles = {0, 1090, 68.6, 298, 61.7};
inline constexpr double kCachedInstructions = 2400;
inline constexpr double kSlowdownPerUncachedInstruction = 0.00015;
inline constexpr Fitted kSlowdownPerMissingRegisters = {0.59, 0.59, 0.59, 0.485,
                                                        0.392};
/// For the square of the hundreds of weights that a thread decodes at a time.
inline constexpr Fitted kCrowdedSlowdown = {0, 0, 0, 0.0153, 0.027};
/// If the last chunk is short, so that all have to ask how long they are.
inline constexpr Fitted kRaggedSlowdown = {0.062, 0.0031, 0.051, 0.0619,
                                           0.0474};
inline constexpr Fitted kWavefrontCycles = {0.79, 1.04, 0.26, 0.953, 1.47};
/// The share of its time for which a tensor core holds up other instructions.
inline constexpr Fitted kTensorIssue = {0.31, 0.012, 0.33, 0.0142, 0.0135};
inline constexpr Fitted kTensorCycles = {0.92, 1.84, 0.98, 1.47, 3.04};
inline constexpr double kHalfProductsPerCycle = 2048;
inline constexpr Fitted kCopyCycles = {1.5, 0.33, 2.26, 0.327, 0.34};
/// The share of the copying warps' instructions that others wait for.
inline constexpr Fitted kCopyIssue = {0.52, 0.51, 0.0093, 0.134, 0.879};
/// The instructions that one step of `cp.async` takes in a warp, and one bulk
/// copy.
inline constexpr Fitted kAsyncInstructions = {36, 17.7, 14.2, 7.17, 20.1};
inline constexpr Fitted kBulkInstructions = {21, 18.6, 20.8, 20.3, 30.5};
/// The least time from one bulk copy of an SM to the next.
inline constexpr Fitted kBulkCycles = {0, 7.82, 11, 18.3, 14.2};
inline constexpr Fitted kWorkPower = {3, 3.1, 4.57, 4.05, 7.83};

// Memory.
inline constexpr Fitted kSaturatingBytes = {20000, 11600, 7940, 16200, 19100};
/// The share of what idle SMs would fetch that the others get, up to a limit.
inline constexpr Fitted kSpareShare = {0.083, 1, 1, 1, 1};
inline constexpr double kMostSpare = 0.2;
/// Fetching a piece of a row costs as much as this many bytes more.
inline constexpr Fitted kRowBytes = {38, 49.1, 68.1, 15.2, 47.4};
/// The same for a piece of a column, and the share more if those straddle
/// lines.
inline constexpr Fitted kColumnBytes = {12, 23.3, 49.9, 14, 11.1};
inline constexpr Fitted kStraddlingShare = {0.0044, 0.11, 0.5, 0.0494, 0.278};
inline constexpr Fitted kStreamedShare = {0.71, 0.0082, 0.72, 0.0049, 0.00516};
/// Of the time that a ring of one stage cannot overlap.
inline constexpr Fitted kExposedShare = {0.56, 0.49, 0.38, 0.719, 1.57};
inline constexpr Fitted kBlendPower = {5.2, 7.35, 113, 9.82, 188};

// The start and the end of a kernel, in cycles.
inline constexpr Fitted kLaunch = {760, 760, 760, 108, 106};
inline constexpr Fitted kFusedStart = {980, 1100, 984, 69, 55.2};
inline constexpr Fitted kSeparateStart = {3400, 3060, 691, 1440, 1400};
/// How often the wait for activations includes the wait for the first weights.
inline constexpr Fitted kFusedQueueing = {0.84, 0.84, 0.84, 0.624, 0.75};
inline constexpr Fitted kSeparateQueueing = {0.93, 0.56, 0.64, 1.15, 1.71};
inline constexpr double kQuantizeInstructions = 210;
inline constexpr Fitted kPackInstructions = {120, 120, 120, 135, 253};
inline constexpr Fitted kResidentShare = {0.85, 0.4, 0.82, 0.425, 0.553};
/// For each multiplying warp of an SM.
inline constexpr Fitted kWarpStart = {0, 0, 0, 37, 69.3};
/// For each 128 bytes of tables.
inline constexpr double kTableCycles = 0.94;
inline constexpr Fitted kFirstStage = {1100, 2080, 379, 1080, 660};
inline constexpr Fitted kSecondBlock = {230, 15.4, 1290, 6.58, 7.67};
inline constexpr Fitted kLastSteps = {0.71, 0.65, 0.035, 0.679, 0.0829};
inline constexpr Fitted kGroupingKernel = {4100, 5400, 6490, 13300, 10200};
inline constexpr Fitted kSumKernel = {4100, 1880, 794, 4090, 861};
inline constexpr Fitted kTailKernel = {4810, 7100, 4320, 6740, 6980};
inline constexpr Fitted kTailSum = {0.2, 0.41, 0.66, 0.41, 0.386};
/// For each thousand activations that a kernel packs.
inline constexpr Fitted kPackCycles = {0, 7.77, 2.62, 2.2, 0.553};
inline constexpr Fitted kPartialSum = {0.41, 0.88, 0.48, 1.86, 0.761};
/// Not fitted, since they decide what a timed schedule does: when a tail pays.
inline constexpr double kTailCycles = 4100, kTailSumCycles = 0.205;
// With early overlap.
inline constexpr Fitted kEarlyStartShare = {1.1, 1.1, 1.1, 0.856, 1.36};
inline constexpr Fitted kEarlyFetchShare = {0.37, 0.37, 0.37, 1.07, 1.41};
inline constexpr Fitted kEarlyGap = {2900, 2900, 2900, 600, 485};
inline constexpr Fitted kEarlyStall = {2400, 2400, 2400, 1580, 755};

} // namespace bquant

#endif // BQUANT_LIB_SCHEDULE_RATES_H
