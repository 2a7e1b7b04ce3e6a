//===- TileLowering.h - What the lowerings of tile ops share ----*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_TILELOWERING_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_TILELOWERING_H

#include "Jobs.h"

namespace bquant {

/// Those of each product kernel of `function`.
llvm::SmallVector<tile::RolesOp> findRoles(mlir::func::FuncOp function);

/// Calls `lower` on each op of a function's product kernels that `isTaken`, in
/// order, with `jobs` adding before it, and then erases the op.
mlir::LogicalResult lowerTileOps(
    mlir::func::FuncOp function,
    llvm::function_ref<bool(mlir::Operation *)> isTaken,
    llvm::function_ref<mlir::LogicalResult(Jobs &jobs, mlir::Operation *)>
        lower);

/// The warp, counted from its role's first, and the lane that run `op`.
std::pair<Val, Val> getWarpAndLane(Emitter &e, mlir::Operation *op);

/// Has `e` add before the loops around `op` in which `value` does not change,
/// for as long as this lives. LLVM would leave a division inside them.
class Hoisted : mlir::OpBuilder::InsertionGuard {
public:
  Hoisted(Emitter &e, mlir::Operation *op, mlir::Value value);
};

/// Says that a hand-written op does not fit the schedule of its variant.
mlir::LogicalResult refuseForSchedule(mlir::Operation *op);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_TILELOWERING_H
