//===- Dataflow.h - The ops of stage 2, and what they read ------*- C++ -*-===//

#ifndef BQUANT_LIB_KERNELS_DATAFLOW_H
#define BQUANT_LIB_KERNELS_DATAFLOW_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace bquant {

/// Reports the first type or op that no kernel can compute.
mlir::LogicalResult checkSupported(mlir::func::FuncOp function);

/// A value whose contents, and not just its shape, an op depends on.
struct Read {
  mlir::Value value;
  /// Whether element n of the results needs only element n of the value,
  /// counting in row-major order.
  bool isInOrder = false;
  /// Whether no element of the value serves two elements of a result.
  bool isOnce = false;
};

llvm::SmallVector<Read> getReads(mlir::Operation *op);

/// Whether `op` only changes a tensor's shape or what is known of it.
bool isReshape(mlir::Operation *op);
/// Whether each element of the result is one of the first operand's.
bool isView(mlir::Operation *op);
bool isReduction(mlir::Operation *op);

/// A contraction over K of activations with decoded weights.
struct Contraction {
  mlir::Operation *op = nullptr;
  /// A quantized tensor.
  mlir::Value weights;
  /// Null unless they choose the matrices.
  mlir::Value ids;
  /// The activations, before any broadcast, as floats. Their leading dimensions
  /// match the result's by integer ratios.
  mlir::Value input;
  /// What `input` is decoded from, or null.
  mlir::Value quantizedInput;

  mlir::Value getResult() const { return op->getResult(0); }
};

std::optional<Contraction> matchContraction(mlir::Operation *op);

} // namespace bquant

#endif // BQUANT_LIB_KERNELS_DATAFLOW_H
