//===- TileLowering.cpp - What the lowerings of tile ops share ------------===//

#include "TileLowering.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace bquant {

SmallVector<tile::RolesOp> findRoles(func::FuncOp function) {
  SmallVector<tile::RolesOp> all;
  function.walk<WalkOrder::PreOrder>([&](tile::RolesOp roles) {
    all.push_back(roles);
    return WalkResult::skip();
  });
  return all;
}

static LogicalResult checkJobs(Operation *op) {
  for (Value operand : op->getOperands())
    if (isa<tile::JobType>(operand.getType()) &&
        !operand.getDefiningOp<tile::AssignmentOp>())
      return op->emitOpError("must first go through bquant-lower-jobs");
  return success();
}

LogicalResult
lowerTileOps(func::FuncOp function, function_ref<bool(Operation *)> isTaken,
             function_ref<LogicalResult(Jobs &, Operation *)> lower) {
  auto lowerKernel = [&](gpu::LaunchOp launch, const Variant &variant) {
    SmallVector<Operation *> ops;
    for (auto roles : launch.getOps<tile::RolesOp>())
      roles.walk<WalkOrder::PreOrder>([&](Operation *op) {
        if (isTaken(op))
          ops.push_back(op);
      });
    Jobs jobs(launch, variant);
    for (Operation *op : ops) {
      jobs.e.builder.setInsertionPoint(op);
      if (failed(checkJobs(op)) || failed(lower(jobs, op)))
        return failure();
      op->erase();
    }
    return success();
  };
  return forEachLaunchedVariant(function, [&](tile::VariantOp op,
                                              const Variant &variant) {
    return success(llvm::all_of(op.getOps<gpu::LaunchOp>(), [&](auto launch) {
      return succeeded(lowerKernel(launch, variant));
    }));
  });
}

std::pair<Val, Val> getWarpAndLane(Emitter &e, Operation *op) {
  auto role = op->getParentOfType<tile::RoleOp>();
  return {e.wrap(role.getWarp()), e.wrap(role.getLane())};
}

Hoisted::Hoisted(Emitter &e, Operation *op, Value value)
    : InsertionGuard(e.builder) {
  while (op->getParentRegion() != value.getParentRegion() &&
         !isa<tile::RoleOp>(op->getParentOp())) {
    op = op->getParentOp();
    if (isa<scf::ForOp>(op))
      e.builder.setInsertionPoint(op);
  }
}

LogicalResult refuseForSchedule(Operation *op) {
  return op->emitOpError("does not fit the schedule of its variant");
}

} // namespace bquant
