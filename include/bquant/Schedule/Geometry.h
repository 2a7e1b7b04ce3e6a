//===- Geometry.h - All that follows from a schedule ------------*- C++ -*-===//
//
// A block of threads computes tiles of the result. Its warps form groups that
// share rows and split K, and so do the lanes of each warp. A thread decodes
// one slice of a period at a time. A period is whole blocks, so every bit
// position in it is a constant.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_SCHEDULE_GEOMETRY_H
#define BQUANT_SCHEDULE_GEOMETRY_H

#include "bquant/Schedule/GeometryCache.h"
#include "bquant/Schedule/PackedLayout.h"
#include "bquant/Schedule/PlaneTile.h"
#include <numeric>

namespace bquant {

inline constexpr int64_t kWarpGroup = 4;
/// The shared memory that the driver takes for each block.
inline constexpr int64_t kReservedBytes = 1024;

/// The part of K that a warp's lanes cover between them. Each takes a whole
/// period, alone or with those that share its segments, or else the next slice.
inline int64_t getLanesDepth(const EngineTraits &traits,
                             const Schedule &schedule, int64_t period) {
  return traits.sharesPeriods
             ? std::lcm(period, schedule.slice * schedule.depthLanes)
             : period * schedule.depthLanes / schedule.segmentLanes;
}

/// Where things are in a block's shared memory.
struct SharedMap {
  int64_t weightBarriers = 0;
  int64_t activationBarriers = 0;
  /// For tensor memory: its address, and the barriers of the ring of sums.
  int64_t tensorAddress = 0;
  int64_t sumBarriers = 0;
  int64_t tables = 0;
  int64_t zeros = 0;
  int64_t scratch = 0;
  int64_t activations = 0;
  int64_t weights = 0;
  /// What those take, and what the block asks for.
  int64_t used = 0;
  int64_t bytes = 0;
};

/// Where things are in a block's tensor memory, in columns. It holds a ring of
/// sums, then the scales that go with each stage.
struct TensorMap {
  static constexpr int64_t kColumns = 512;
  static constexpr int64_t kAtomColumns = 4;
  static constexpr int64_t kSumStages = 2;

  int64_t streamColumns = 0;
  int64_t scales = 0;
  int64_t stageColumns = 0;
  /// What the block allocates.
  int64_t columns = 0;
};

struct Geometry {

  /// What a copying warp keeps when registers go to those that multiply.
  static constexpr int64_t kCopierRegisters = 56;

  /// Checks a complete schedule; the error says why it cannot run. Its code is
  /// `not_enough_memory` if the schedule is sound, but too large for the
  /// target.
  static llvm::Expected<Geometry> get(GeometryCache &cache,
                                      const Schedule &schedule);

  const Product &product;
  const Target &target;
  Schedule schedule;
  const Engine &engine;
  const EngineTraits &traits;
  Arithmetic arithmetic;
  /// Empty unless the engine decodes.
  const DecodePlan *plan = nullptr;
  Precision scalePrecision;
  const SliceFacts *sliceFacts = nullptr;

  /// The slots of a token that a tile holds, each in an equal part of its rows,
  /// so that the block can mix them. With 1, a tile has one matrix.
  int64_t tileSlots = 1;
  int64_t period = 0;
  /// The rows of each stream that a warp and a thread decode.
  int64_t warpRows = 0;
  int64_t threadRows = 0;
  llvm::SmallVector<unsigned> rowOrder;

  llvm::SmallVector<PlaneTile, 2> planes;
  int64_t stageBytes = 0;

  PackedLayout packed;
  /// The ring of activations. It has no stages unless they are streamed, and
  /// `activationBytes` is then what the block keeps, not a stage's size.
  int64_t activationStages = 0;
  int64_t activationBytes = 0;
  /// The activations of a slice are acquired in this many pieces.
  int64_t slicePieces = 1;

  /// What the engine itself needs of a warp's scratch memory, and of zeros.
  int64_t engineScratchBytes = 0;
  int64_t zeroBytes = 0;
  /// The columns whose sums pass through a warp's scratch memory together.
  int64_t roundColumns = 0;
  int64_t scratchBytes = 0;
  /// With two, a tile's sums are written while the last one's are read.
  int64_t scratchCopies = 1;
  bool hasSharedTables = false;
  SharedMap shared;
  TensorMap tensor;

  int64_t threads = 0;
  int64_t residentBlocks = 1;
  /// What a multiplying thread may use, and whether it takes some from the
  /// others.
  int64_t registers = 0;
  bool raisesRegisters = false;
  /// See `ColumnRows::sector`.
  int64_t sectorRows = 1;
  /// A thread's rows that are neighbours in a column. To that end, a warp's
  /// rows are in this order, as `rowOrder` has one.
  int64_t loadedRows = 1;
  llvm::SmallVector<unsigned> warpOrder;

  const Format &getFormat() const { return *product.weights.front().format; }
  int64_t getStreams() const { return std::ssize(product.weights); }
  int64_t getRowLanes() const;
  bool runsInLockstep() const { return schedule.copy == Copy::Lockstep; }
  /// Whether a block has all the activations of a job in its shared memory.
  bool keepsActivations() const {
    return schedule.packing == Packing::Fused ||
           schedule.packing == Packing::Separate;
  }
  bool runsInWaves() const {
    return schedule.distribution == WorkDistribution::Waves;
  }
  /// See `Waves`. Only the card counts the tiles of experts, so they have none.
  bool dividesTail() const { return runsInWaves() && !product.experts; }
  /// Whether all warps of a block meet at the end of a tile.
  bool finishesTogether() const { return tileSlots > 1 || runsInLockstep(); }
  /// Whether a block never takes only a part of a tile's rows.
  bool takesWholeTiles() const {
    return streamsPieces() || !traits.decodes || runsInWaves() ||
           (runsInLockstep() && traits.holdsFragments);
  }
  /// The neighbouring rows that a thread finishes together.
  int64_t getResultRun() const;
  /// The rows of a matrix in a tile.
  int64_t getTileHeight() const { return schedule.tileRows / tileSlots; }
  /// Whether the sums pass through the workspace, to a kernel that runs the
  /// epilogue.
  bool leavesSums() const {
    return schedule.splitDepth > 1 || product.epilogue.mixedSlots > tileSlots;
  }
  int64_t getLanesDepth() const {
    return bquant::getLanesDepth(traits, schedule, period);
  }
  /// The columns of a tile for which a lane holds sums of its rows, unless it
  /// holds fragments.
  int64_t getOwnColumns() const {
    return schedule.tileColumns / schedule.segmentLanes;
  }
  /// The packed positions that lanes with the same segments take in turn.
  int64_t getLaneRun() const {
    return packed.pieceBytes / schedule.segmentLanes / getBytes(packed.operand);
  }
  /// Where the first of those lanes finds the activations for a position of its
  /// slice.
  int64_t getUnitPosition(int64_t position) const {
    return position +
           position / getLaneRun() * getLaneRun() * (schedule.segmentLanes - 1);
  }
  /// The floats from one column to the next in scratch memory.
  int64_t getScratchPitch() const { return getStreams() * warpRows + 4; }
  /// The f32 sums that a thread holds.
  int64_t getSumCount() const;
  /// The rows, of all streams, that a thread decodes.
  int64_t getOwnRows() const { return getStreams() * threadRows; }
  /// The stages' worth of K in a row, and in one block's part of it.
  Size getChunks() const { return ceilDiv(product.depth, schedule.tileDepth); }
  Size getOwnChunks() const {
    return ceilDiv(getChunks(), schedule.splitDepth);
  }

  /// The slices in a chunk, counting those of a warp's lanes as one.
  int64_t getChunkSlices() const {
    return schedule.tileDepth / (schedule.depthLanes * schedule.slice);
  }
  /// The same in `getLanesDepth`.
  int64_t getLanesSlices() const {
    return getLanesDepth() / (schedule.depthLanes * schedule.slice);
  }
  int64_t getSliceBytes() const {
    return packed.getUnits(schedule.slice * schedule.depthLanes) *
           packed.getUnitBytes();
  }
  /// The packed activations of a chunk.
  int64_t getChunkBytes() const {
    return packed.getUnits(schedule.tileDepth) * packed.getUnitBytes();
  }
  /// The rows that are never divided among blocks.
  int64_t getGranuleRows() const;

  /// Whether halves are multiplied by their scales as halves. Vulkan has no
  /// such arithmetic for bf16.
  bool scalesHalves() const {
    return arithmetic.scalesHalves() && !target.vulkan;
  }
  /// Whether a weight is made in bf16 from two parts of its scale, which takes
  /// fewer instructions than the way through f32.
  bool splitsScales() const {
    return arithmetic.scaling == Scaling::Rounded && !target.vulkan &&
           plan->hasBytesBelow(128) && !plan->scales.empty() &&
           plan->offsets.empty() && scalePrecision.largest <= 0x1p100;
  }
  bool copiesTables() const {
    return hasSharedTables && !plan->tableData.empty();
  }

  // How a stage of weights is filled.
  bool usesBulkCopies() const;
  bool usesAsyncCopies() const;
  bool usesStores() const;
  /// The arrivals that make it full.
  int64_t getFillArrivals() const;

  /// Whether a stage of activations is a piece of a slice, not a stage of
  /// weights deep.
  bool streamsPieces() const {
    // In lockstep each costs a barrier, which is worth it where room is short.
    return traits.takesPieces && schedule.depthWarps == 1 &&
           (!runsInLockstep() ||
            (schedule.packing == Packing::Streamed && schedule.stages == 1 &&
             schedule.tileColumns > 16));
  }
  /// Whether a matrix is likely to meet just one tile of columns.
  bool readsWeightsOnce() const;
  /// Whether a column tile gathers the slots that chose one expert.
  bool groupsByExpert() const {
    return product.experts && schedule.tileColumns > 1;
  }
};

/// For `Engine::planOperands`: plans how threads decode, with segments of at
/// most `longestSegment` elements, and lays out the activations to match.
llvm::Error planDecoding(Geometry &geometry, GeometryCache &cache,
                         int64_t longestSegment = 32);

} // namespace bquant

#endif // BQUANT_SCHEDULE_GEOMETRY_H
