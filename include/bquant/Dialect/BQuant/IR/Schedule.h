//===- Schedule.h - How a product runs --------------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_IR_SCHEDULE_H
#define BQUANT_DIALECT_BQUANT_IR_SCHEDULE_H

#include <algorithm>
#include <cstdint>
#include <vector>

namespace bquant {

/// The instructions that multiply.
enum class EngineKind : uint8_t {
  Unset,
  /// f32 multiply-adds on the CUDA cores.
  Fma,
  /// int8 dot products on the CUDA cores.
  Dp4a,
  /// `mma.sync` on int8 fragments, or cooperative matrices of them.
  MmaInt8,
  /// `mma.sync` on f16 or bf16 fragments.
  MmaHalf,
  /// `wgmma` on f16 or bf16 fragments.
  Wgmma,
  /// The FP4 instructions that apply block scales themselves.
  BlockScaled,
};

/// How weights get from global memory to the threads that decode them.
enum class Copy : uint8_t {
  Unset,
  /// `cp.async` into a ring in shared memory.
  Async,
  /// Bulk copies into that ring.
  Bulk,
  /// The warps that multiply also copy, between barriers of the whole block.
  Lockstep,
};

/// Where activations are put into the engine's order.
enum class Packing : uint8_t {
  Unset,
  /// By each block of threads, into its shared memory.
  Fused,
  /// By a kernel of its own, into the workspace. Each block keeps all that it
  /// needs.
  Separate,
  /// Likewise, but they pass through a ring, once for each tile of rows.
  Streamed,
  /// Likewise, but each warp reads them from there, through the cache.
  Direct,
};

/// When the next kernel may join this one on an SM, to fetch its weights.
enum class Overlap : uint8_t {
  Unset,
  /// Only once this block has ended. All of the SM is this kernel's.
  None,
  /// As soon as the preceding kernel has ended.
  Early,
};

/// Which block takes which part of the work.
enum class WorkDistribution : uint8_t {
  Unset,
  /// Each an equal run of the rows of all tiles of columns.
  Runs,
  /// Whole tiles in turn, so that blocks which run together share operands in
  /// L2. Where it pays, those of the last wave are divided along K (stream-K).
  Waves,
};

/// One way to run a product. A field that is zero or unset is left to the
/// compiler; after `bquant-select-schedule` only `maxColumns` can be.
struct Schedule {
  /// The most columns that it serves; zero for any number. For experts, the
  /// most tokens times slots.
  int64_t maxColumns = 0;
  EngineKind engine = EngineKind::Unset;
  Copy copy = Copy::Unset;
  Packing packing = Packing::Unset;
  Overlap overlap = Overlap::Unset;
  /// The rows and columns of the result that a block computes at a time.
  int64_t tileRows = 0;
  int64_t tileColumns = 0;
  /// The elements of each row in one stage of the ring.
  int64_t tileDepth = 0;
  /// The warps that multiply, and how many of them share the same rows.
  int64_t warps = 0;
  int64_t depthWarps = 0;
  /// The lanes of a warp that share the same rows.
  int64_t depthLanes = 0;
  /// Of those lanes, the ones that divide the same segments among them.
  int64_t segmentLanes = 0;
  /// The further warps that copy weights; in lockstep, the same ones.
  int64_t copyWarps = 0;
  /// The elements of a row that one thread decodes at a time.
  int64_t slice = 0;
  /// How often a codebook is in shared memory; 32 keeps lanes from colliding.
  int64_t tableCopies = 0;
  int64_t stages = 0;
  /// The stages that may be on their way at once, and before the first is read.
  int64_t lookahead = 0;
  int64_t startLookahead = 0;
  int64_t blocksPerSm = 0;
  /// The blocks that share a tile, each summing a part of K.
  int64_t splitDepth = 0;
  WorkDistribution distribution = WorkDistribution::Unset;

  bool operator==(const Schedule &) const = default;
};

/// By rising `maxColumns`. A launch takes the first that serves its columns.
using Schedules = std::vector<Schedule>;

/// The schedule that a launch with `columns` takes, or the end.
inline auto findServing(Schedules &schedules, int64_t columns) {
  return std::ranges::find_if(schedules, [&](const Schedule &schedule) {
    return schedule.maxColumns == 0 || schedule.maxColumns >= columns;
  });
}

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_IR_SCHEDULE_H
