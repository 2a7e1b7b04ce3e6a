//===- Verifiers.cpp - The rules of the tile ops --------------------------===//

#include "bquant/Dialect/Tile/IR/Ops.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace bquant::tile {

LogicalResult verifyInRole(Operation *op) {
  if (op->getParentOfType<RoleOp>())
    return success();
  return op->emitOpError("must be inside a bquant_tile.role");
}

LogicalResult VariantOp::verify() {
  Schedule schedule = getSchedule();
  for (const ScheduleField &field : getScheduleFields().drop_front())
    if (field.get(schedule) == 0)
      return emitOpError("needs a complete schedule, but '")
             << field.name << "' is not set";
  auto first = static_cast<int64_t>(getFirstColumn());
  if (schedule.maxColumns != 0 && first > schedule.maxColumns)
    return emitOpError("starts at ")
           << first << " columns, past its max_columns of "
           << schedule.maxColumns;
  auto before = dyn_cast_if_present<VariantOp>((*this)->getPrevNode());
  if (before && (before.getSchedule().maxColumns == 0 ||
                 first != before.getSchedule().maxColumns + 1))
    return emitOpError("must start where the variant before it ends");
  return success();
}

LogicalResult RingOp::verify() {
  constexpr int64_t kBarrierBytes = 8, kPieceBytes = 16;
  int64_t stages = getStages();
  int64_t barriersEnd =
              getLockstep() ? 0 : getBarriers() + 2 * kBarrierBytes * stages,
          stagesEnd = getOffset() + stages * getStageBytes();
  if (getBarriers() % kBarrierBytes != 0 || getOffset() % kPieceBytes != 0)
    return emitOpError("needs barriers aligned to 8 bytes, and stages to 16");
  if (getStageBytes() != 0 && getBarriers() < stagesEnd &&
      getOffset() < barriersEnd)
    return emitOpError("has barriers inside its stages");
  Value size =
      cast<gpu::LaunchOp>((*this)->getParentOp()).getDynamicSharedMemorySize();
  int64_t shared = size ? getConstantIntValue(size).value_or(0) : 0;
  if (int64_t end = std::max(barriersEnd, stagesEnd); end > shared)
    return emitOpError("ends at byte ")
           << end << ", but the launch has " << shared << " of shared memory";
  return success();
}

static LogicalResult verifyRing(Operation *user, Value ring) {
  if (ring.getDefiningOp<RingOp>())
    return success();
  return user->emitOpError("needs its ring straight from a bquant_tile.ring");
}

/// A ring that `user` waits on, which the roles around it must have set up.
static LogicalResult verifyRingInUse(Operation *user, Value ring) {
  if (llvm::is_contained(user->getParentOfType<RolesOp>().getRings(), ring))
    return success();
  return user->emitOpError("uses a ring that its roles do not set up");
}

static LogicalResult verifyStage(Operation *user, Value stage, bool isEmpty) {
  auto acquire = stage.getDefiningOp<AcquireOp>();
  if (acquire && acquire.getEmpty() == isEmpty)
    return success();
  return user->emitOpError("needs a stage that was acquired ")
         << (isEmpty ? "empty" : "full");
}

LogicalResult RolesOp::verifyRegions() {
  for (Value ring : getRings())
    if (failed(verifyRing(*this, ring)))
      return failure();
  Block &roles = getRoles().front();
  if (roles.empty() || !llvm::all_of(roles, llvm::IsaPred<RoleOp>))
    return emitOpError("must hold roles, and nothing else");
  int64_t warps = 0;
  for (auto role : roles.getOps<RoleOp>()) {
    if (!role.getWarps() && (role != &roles.back() || warps == 0))
      return role.emitOpError(
          "needs a number of warps, unless it is the last of several");
    warps += role.getWarps().value_or(1);
  }
  int64_t threads =
      getConstantIntValue(
          cast<gpu::LaunchOp>((*this)->getParentOp()).getBlockSizeX())
          .value_or(0);
  if (threads % 32 != 0 || 32 * warps > threads)
    return emitOpError("has roles for ")
           << warps << " warps, but the launch has " << threads << " threads";
  return success();
}

LogicalResult RoleOp::verify() {
  Type word = IntegerType::get(getContext(), 32);
  if (!llvm::equal(getRegion().getArgumentTypes(), std::array{word, word}))
    return emitOpError("takes a warp and a lane, both i32");
  return success();
}

LogicalResult AcquireOp::verify() { return verifyRingInUse(*this, getRing()); }
LogicalResult ReleaseOp::verify() { return verifyRingInUse(*this, getRing()); }
LogicalResult AdvanceOp::verify() { return verifyRingInUse(*this, getRing()); }

LogicalResult PaceOp::verify() {
  if (failed(verifyRingInUse(*this, getRing())) ||
      failed(verifyRing(*this, getRing())))
    return failure();
  if (getStartLookahead() > getLookahead() ||
      getLookahead() > getRing().getDefiningOp<RingOp>().getStages())
    return emitOpError("needs start_lookahead <= lookahead <= stages");
  return success();
}

LogicalResult ForJobsOp::verifyRegions() {
  TypeRange arguments = getRegion().getArgumentTypes();
  if (arguments.empty() || !isa<JobType>(arguments.front()) ||
      arguments.drop_front() != getState().getTypes())
    return emitOpError("needs a region that takes a job, and then the state");
  if (getBody()->back().getOperandTypes() != getState().getTypes())
    return emitOpError("must yield the types of its state");
  return success();
}

LogicalResult FillOp::verify() { return verifyStage(*this, getStage(), true); }
LogicalResult StreamOp::verify() {
  return verifyStage(*this, getStage(), true);
}
LogicalResult CommitOp::verify() { return verifyStage(*this, getSums(), true); }
LogicalResult DrainOp::verify() { return verifyStage(*this, getSums(), false); }

LogicalResult SliceOp::verify() {
  if (getActivations() && getPieces())
    return emitOpError(
        "takes its activations by a stage or in pieces, not both");
  if (!getPieces() != !getPosition())
    return emitOpError("needs both a ring of pieces and a position in it");
  return success(
      succeeded(verifyStage(*this, getStage(), false)) &&
      (!getActivations() ||
       succeeded(verifyStage(*this, getActivations(), false))) &&
      (!getPieces() || succeeded(verifyRingInUse(*this, getPieces()))));
}

LogicalResult IssueOp::verify() {
  return success(succeeded(verifyStage(*this, getStage(), false)) &&
                 succeeded(verifyStage(*this, getSums(), true)) &&
                 succeeded(verifyRingInUse(*this, getActivations())));
}

} // namespace bquant::tile
