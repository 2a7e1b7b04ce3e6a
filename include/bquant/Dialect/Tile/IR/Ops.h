//===- Ops.h - The ops of bquant_tile ---------------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_TILE_IR_OPS_H
#define BQUANT_DIALECT_TILE_IR_OPS_H

#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "bquant/Dialect/Tile/IR/Dialect.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

namespace bquant::tile {

mlir::LogicalResult verifyInRole(mlir::Operation *op);

/// The trait of an op that runs in the warps of one role.
template <typename Op>
class InRole : public mlir::OpTrait::TraitBase<Op, InRole> {
public:
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) {
    return verifyInRole(op);
  }
};

} // namespace bquant::tile

#define GET_TYPEDEF_CLASSES
#include "bquant/Dialect/Tile/IR/Types.h.inc"

#define GET_OP_CLASSES
#include "bquant/Dialect/Tile/IR/Ops.h.inc"

#endif // BQUANT_DIALECT_TILE_IR_OPS_H
