//===- GeometryRules.cpp - Why a schedule cannot run ----------------------===//

#include "GeometryRules.h"

#include "bquant/Emit/Gpu.h"

using namespace llvm;

namespace bquant {

static constexpr int64_t kMostThreads = 1024;
/// Of the 16 barriers, the multiplying warps share two.
static constexpr int64_t kMostRowGroups = 14;
static constexpr int64_t kMostStages = 16;
static constexpr int64_t kLongestSlice = 1024;
static constexpr int64_t kLongestPeriod = 32 * kLongestSlice;

namespace {

/// Keeps the first rule that does not hold.
class Rules {
public:
  bool require(bool holds, const Twine &rule) {
    if (!holds && broken.empty())
      broken = rule.str();
    return broken.empty();
  }
  bool requireMultiple(StringRef field, int64_t value, int64_t divisor) {
    return require(value % divisor == 0, field + " must be a multiple of " +
                                             Twine(divisor) + ", but is " +
                                             Twine(value));
  }
  bool requireAtMost(const Twine &what, int64_t value, int64_t most) {
    return require(value <= most, what + " must be at most " + Twine(most) +
                                      ", but is " + Twine(value));
  }
  Error takeError(std::errc code = std::errc::invalid_argument) const {
    return broken.empty()
               ? Error::success()
               : createStringError(std::make_error_code(code), broken);
  }

private:
  std::string broken;
};

} // namespace

Error checkLimits(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const Target &target = geometry.target;
  Rules rules;
  rules.require(schedule.copy != Copy::Bulk || target.hasBulkCopy,
                target.name + " has no bulk copies");
  rules.require(schedule.engine != Engine::Wgmma || target.hasWgmma,
                target.name + " has no wgmma");
  rules.require(schedule.packing == Packing::Streamed ||
                    geometry.product.depth.getConstant(),
                "a dynamic K needs packing = streamed");
  rules.require(!geometry.isBlockScaled() ||
                    target.blockScaledMma != BlockScaledMma::None,
                target.name + " has no block-scaled instructions");
  rules.requireAtMost("slice", schedule.slice, kLongestSlice);
  rules.require(is_contained({1, 2, 4}, schedule.segmentLanes),
                "segment_lanes must be 1, 2 or 4");
  rules.require(isPowerOf2_64(schedule.tableCopies) &&
                    schedule.tableCopies <= kWarpSize,
                "table_copies must be a power of two up to 32");
  rules.requireAtMost("stages", schedule.stages, kMostStages);
  rules.requireAtMost("start_lookahead", schedule.startLookahead,
                      schedule.lookahead);
  rules.requireAtMost("lookahead", schedule.lookahead, schedule.stages);
  rules.require(schedule.overlap == Overlap::None || target.hasDependentLaunch,
                target.name +
                    " has no dependent launch, so overlap must be none");
  rules.requireAtMost("warps", schedule.warps, kMostThreads / kWarpSize);
  rules.requireAtMost("copy_warps", schedule.copyWarps, 8);
  rules.requireAtMost("blocks_per_sm", schedule.blocksPerSm, 8);
  rules.requireAtMost("split_depth", schedule.splitDepth, 256);
  rules.requireAtMost("tile_depth", schedule.tileDepth, 8 * kLongestPeriod);
  rules.requireAtMost("tile_columns", schedule.tileColumns,
                      geometry.usesWgmma() ? 256
                      : geometry.usesTensorCores() && schedule.depthLanes == 1
                          ? 128
                          : 16);
  rules.require(isPowerOf2_64(schedule.depthLanes) &&
                    schedule.depthLanes <= kWarpSize,
                "depth_lanes must be a power of two up to 32");
  rules.requireMultiple("warps", schedule.warps, schedule.depthWarps);
  return rules.takeError();
}

static void checkBlockScaled(const Geometry &geometry, Rules &rules) {
  const Schedule &schedule = geometry.schedule;
  int64_t slice = ScaleAtom::kScales * geometry.getFormat().block;
  rules.require(
      schedule.depthLanes == 1 && schedule.tileRows == ScaleAtom::kRows &&
          schedule.slice == slice,
      "block_scaled needs depth_lanes = 1, tile_rows = 128 and slice = " +
          Twine(slice));
  rules.requireMultiple("tile_columns", schedule.tileColumns, 8);
  if (geometry.usesTensorMemory())
    rules.require(
        schedule.warps == kWarpGroup && schedule.depthWarps == 1 &&
            schedule.packing == Packing::Streamed,
        "block_scaled on " + geometry.target.name +
            " needs warps = 4, depth_warps = 1 and packing = streamed");
}

static void checkTensorCores(const Geometry &geometry, Rules &rules) {
  const Schedule &schedule = geometry.schedule;
  if (schedule.engine == Engine::Wgmma) {

    rules.require(schedule.depthLanes == 4 && schedule.depthWarps == 1,
                  "wgmma needs depth_lanes = 4 and depth_warps = 1");
    // It reads only what bulk copies wrote, which saves a proxy fence.
    rules.require(schedule.packing == Packing::Streamed,
                  "wgmma needs packing = streamed");
    rules.requireMultiple("warps", schedule.warps, kWarpGroup);
    rules.requireAtMost("copy_warps", schedule.copyWarps, kWarpGroup - 1);
  }
  if (geometry.exchanges()) {

    rules.requireMultiple("tile_columns", schedule.tileColumns, 8);
    rules.requireMultiple("slice", schedule.slice,
                          Geometry::kExchangeBytes /
                              getBytes(geometry.arithmetic.operand));
    return;
  }
  rules.require(schedule.depthLanes == 4,
                "tensor cores need depth_lanes = 1 or 4");
  if (geometry.usesWgmma()) {
    rules.requireMultiple("tile_columns", schedule.tileColumns, 8);
    rules.requireMultiple("slice", schedule.slice, 16);
  } else {
    rules.require(isPowerOf2_64(schedule.tileColumns),
                  "tile_columns must be a power of two");
  }
  rules.require(geometry.getStreams() * geometry.threadRows % 2 == 0,
                "tile_rows must give each warp a multiple of 16 rows");
}

Error checkDistribution(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const Product &product = geometry.product;
  int64_t rowGroups = schedule.warps / schedule.depthWarps;
  Rules rules;
  if (schedule.segmentLanes > 1) {
    if (!rules.require(geometry.isDiagonal() && schedule.depthLanes == 4,
                       "segment_lanes needs tensor cores with depth_lanes = 4, "
                       "and scales that are applied by group"))
      return rules.takeError();
    rules.requireMultiple("tile_columns", schedule.tileColumns,
                          2 * schedule.segmentLanes);
  }
  rules.requireMultiple("tile_rows", schedule.tileRows,
                        rowGroups * geometry.getRowLanes());
  rules.requireAtMost("a thread's share of tile_rows", geometry.threadRows, 8);
  rules.requireMultiple("slice", schedule.slice,
                        geometry.arithmetic.operand == OperandType::Int8 ? 16
                                                                         : 8);
  rules.requireAtMost("the least common multiple of slice and block",
                      geometry.period, kLongestPeriod);
  rules.requireMultiple("tile_depth", schedule.tileDepth,
                        geometry.getLanesDepth());
  if (product.activationFormat && !product.storedActivations)
    rules.requireMultiple("tile_depth", schedule.tileDepth,
                          product.activationFormat->group);
  if (schedule.depthWarps > 1)
    rules.requireAtMost("warps / depth_warps", rowGroups, kMostRowGroups);
  if (geometry.isBlockScaled())
    checkBlockScaled(geometry, rules);
  else if (geometry.usesTensorCores())
    checkTensorCores(geometry, rules);
  return rules.takeError();
}

Error checkPlan(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const Plan &plan = *geometry.plan;
  Rules rules;
  rules.require(!geometry.exchanges() ||
                    geometry.arithmetic.scaling != Scaling::BySegment ||
                    plan.segment >= 16,
                "depth_lanes = 1 needs groups of 16 elements");
  rules.requireAtMost("segment_lanes", schedule.segmentLanes, plan.segment / 8);
  rules.require(schedule.tableCopies == 1 ||
                    plan.tableBytes > std::ssize(plan.tableData),
                "table_copies needs a codebook whose lookups can collide");
  return rules.takeError();
}

Error checkResources(const Geometry &geometry) {
  const Target &target = geometry.target;
  int64_t blocks = geometry.residentBlocks;
  Rules rules;
  rules.requireAtMost("the number of threads", geometry.threads, kMostThreads);
  rules.require(geometry.shared.bytes <= target.sharedBytesPerBlock,
                "it needs " + Twine(geometry.shared.bytes) +
                    " bytes of shared memory, but " + target.name + " has " +
                    Twine(target.sharedBytesPerBlock));
  rules.require(blocks * (geometry.shared.bytes + kReservedBytes) <=
                        target.sharedBytesPerSm &&
                    blocks * geometry.threads <= target.threadsPerSm,
                "blocks_per_sm and overlap ask for " + Twine(blocks) +
                    " blocks on an SM, which do not fit");
  rules.requireAtMost("the columns of tensor memory on an SM",
                      blocks * geometry.tensor.columns, TensorMap::kColumns);
  int64_t fewestRegisters = geometry.getSumCount() + 24 +
                            (geometry.exchanges() ? 32 : 4) *
                                geometry.getStreams() * geometry.threadRows;
  rules.require(fewestRegisters <= geometry.registers,
                "a thread has too few registers for its " +
                    Twine(geometry.getSumCount()) + " sums");

  return rules.takeError(std::errc::not_enough_memory);
}

} // namespace bquant
