//===- GeometryRules.cpp - Why a schedule cannot run ----------------------===//

#include "bquant/Schedule/GeometryRules.h"

#include "bquant/Emit/Gpu.h"

using namespace llvm;

namespace bquant {

/// Of the 16 barriers, the multiplying warps share two.
static constexpr int64_t kMostRowGroups = 14;
static constexpr int64_t kMostStages = 16;
static constexpr int64_t kLongestSlice = 1024;
static constexpr int64_t kLongestPeriod = 32 * kLongestSlice;

bool Rules::require(bool holds, const Twine &rule) {
  if (!holds && broken.empty())
    broken = rule.str();
  return broken.empty();
}

bool Rules::requireMultiple(StringRef field, int64_t value, int64_t divisor) {
  return require(value % divisor == 0, field + " must be a multiple of " +
                                           Twine(divisor) + ", but is " +
                                           Twine(value));
}

bool Rules::requireAtMost(const Twine &what, int64_t value, int64_t most) {
  return require(value <= most, what + " must be at most " + Twine(most) +
                                    ", but is " + Twine(value));
}

Error Rules::takeError(std::errc code) const {
  return broken.empty() ? Error::success()
                        : createStringError(std::make_error_code(code), broken);
}

static void checkLockstep(const Geometry &geometry, Rules &rules) {
  const Schedule &schedule = geometry.schedule;
  rules.require(geometry.traits.decodes && !geometry.traits.runsInWarpGroups,
                "this engine cannot run with copy = lockstep");
  rules.require(schedule.copyWarps == schedule.warps && schedule.stages <= 2 &&
                    schedule.startLookahead == schedule.stages,
                "copy = lockstep needs copy_warps = warps, 1 or 2 stages, and "
                "lookaheads of as many");
  rules.require(schedule.overlap == Overlap::None,
                "copy = lockstep needs overlap = none");
}

Error checkLimits(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const Target &target = geometry.target;
  Rules rules;
  rules.require(schedule.copy != Copy::Bulk || target.hasBulkCopy,
                target.name + " has no bulk copies");
  rules.require(geometry.runsInLockstep() || !target.vulkan,
                target.name + " needs copy = lockstep");
  rules.require(geometry.runsInLockstep() ||
                    schedule.packing != Packing::Direct,
                "packing = direct needs copy = lockstep");
  geometry.engine.checkTarget(target, rules);
  rules.require(!geometry.keepsActivations() ||
                    geometry.product.depth.getConstant(),
                "a dynamic K needs packing = streamed");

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
  rules.requireAtMost("warps", schedule.warps,
                      target.threadsPerBlock / kWarpSize);
  rules.requireMultiple("warps", schedule.warps,
                        target.threadMultiple / kWarpSize);
  if (geometry.runsInLockstep())
    checkLockstep(geometry, rules);
  else
    rules.requireAtMost("copy_warps", schedule.copyWarps, 8);
  rules.requireAtMost("blocks_per_sm", schedule.blocksPerSm, 8);
  rules.requireAtMost("split_depth", schedule.splitDepth, 256);
  rules.requireAtMost("tile_depth", schedule.tileDepth, 8 * kLongestPeriod);
  rules.requireAtMost("tile_columns", schedule.tileColumns,
                      geometry.traits.mostColumns);
  rules.require(isPowerOf2_64(schedule.depthLanes) &&
                    schedule.depthLanes <= target.subgroup,
                "depth_lanes must be a power of two up to " +
                    Twine(target.subgroup));
  rules.requireMultiple("warps", schedule.warps, schedule.depthWarps);
  return rules.takeError();
}

Error checkDistribution(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const Product &product = geometry.product;
  int64_t rowGroups = schedule.warps / schedule.depthWarps;
  Rules rules;
  if (schedule.segmentLanes > 1) {
    if (!rules.require(geometry.traits.sharesSegments &&
                           schedule.depthLanes == 4,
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
  if (product.getOwnQuantize())
    rules.requireMultiple("tile_depth", schedule.tileDepth,
                          product.activationFormat->group);
  if (schedule.depthWarps > 1 && !geometry.runsInLockstep())
    rules.requireAtMost("warps / depth_warps", rowGroups, kMostRowGroups);
  if (geometry.runsInWaves()) {
    rules.require(
        schedule.packing == Packing::Streamed && schedule.splitDepth == 1,
        "distribution = waves needs packing = streamed and split_depth = 1");
    rules.require(geometry.rowOrder.empty(),
                  "distribution = waves takes no layout that reorders rows");
  }
  geometry.engine.checkTile(geometry, rules);
  return rules.takeError();
}

Error checkPlan(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const DecodePlan &plan = *geometry.plan;
  Rules rules;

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
  rules.requireAtMost("the number of threads", geometry.threads,
                      target.threadsPerBlock);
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
  int64_t fewestRegisters =
      geometry.getSumCount() + 24 +
      geometry.traits.rowRegisters * geometry.getOwnRows();
  rules.require(fewestRegisters <= geometry.registers,
                "a thread has too few registers for its " +
                    Twine(geometry.getSumCount()) + " sums");

  return rules.takeError(std::errc::not_enough_memory);
}

} // namespace bquant
