//===- Dataflow.h - What the ops on tensors read ----------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_DATAFLOW_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_DATAFLOW_H

#include "bquant/Dialect/BQuant/Analysis/Shapes.h"

namespace bquant {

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

/// How many leading dimensions `op` hands on unchanged from a tensor that it
/// reads: an element of its results needs only those with the same indices
/// there.
unsigned countKeptDims(mlir::Operation *op, mlir::Value operand,
                       const Shapes &shapes);

/// Whether `op` only changes a tensor's shape or what is known of it.
bool isReshape(mlir::Operation *op);
/// Whether each element of the result is one of the first operand's.
bool isView(mlir::Operation *op);
bool isReduction(mlir::Operation *op);
/// Whether the result is the second operand, with the first written into it.
bool isInsertion(mlir::Operation *op);

/// Erases the ops of a function's own blocks that nothing needs.
void eraseUnusedOps(mlir::Operation *function);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_DATAFLOW_H
