//===- DispatchOps.h - Ops that share a kernel ------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_IR_DISPATCHOPS_H
#define BQUANT_DIALECT_BQUANT_IR_DISPATCHOPS_H

#include "bquant/Dialect/BQuant/IR/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#define GET_OP_CLASSES
#include "bquant/Dialect/BQuant/IR/DispatchOps.h.inc"

namespace bquant {

/// The most weights of one `bquant.product`: gate and up.
inline constexpr size_t kMaxStreams = 2;

/// Whether `op` is a `bquant.product` or a `bquant.map`.
bool isDispatch(mlir::Operation *op);

/// The dispatches that run beside `dispatch`, and itself, in order.
llvm::SmallVector<mlir::Operation *> getTeam(mlir::Operation *dispatch);

/// Whether `reader` takes a result of `dispatch`, or a view of one.
bool readsResultOf(mlir::Operation *reader, mlir::Operation *dispatch);

/// What the last region of a dispatch yields.
mlir::OperandRange getOutputs(mlir::Operation *dispatch);

/// `memref<?xi8>`.
mlir::MemRefType getBytesType(mlir::MLIRContext *context);

/// The buffers that hold a tensor of that type: one, or one for each plane.
unsigned countBuffers(mlir::Type tensor);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_IR_DISPATCHOPS_H
