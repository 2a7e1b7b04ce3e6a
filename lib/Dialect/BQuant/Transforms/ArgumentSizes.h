//===- ArgumentSizes.h - Sizes in terms of the arguments --------*- C++ -*-===//

#ifndef BQUANT_LIB_DIALECT_BQUANT_TRANSFORMS_ARGUMENTSIZES_H
#define BQUANT_LIB_DIALECT_BQUANT_TRANSFORMS_ARGUMENTSIZES_H

#include "bquant/Dialect/BQuant/Analysis/Shapes.h"
#include "bquant/Dialect/BQuant/Analysis/SizeOps.h"

namespace bquant {

/// Frees a function's sizes from the ops that they were inferred through, so
/// that those ops can move or go. It writes at the start of the function, and
/// may leave ops that nothing uses.
class ArgumentSizes {
public:
  ArgumentSizes(mlir::func::FuncOp function, const Shapes &shapes);

  /// Has each `tensor.dim` ask an argument.
  void resolveDims();

  /// A tensor that has the shape of `tensor`.
  mlir::Value createEmpty(mlir::Value tensor);

  /// Asserts what the sizes had to satisfy, where the ops that are left no
  /// longer say so.
  mlir::LogicalResult restoreChecks();

private:
  struct Dimension {
    mlir::BlockArgument argument;
    unsigned position = 0;
  };

  mlir::Value getDim(Dimension dimension);
  llvm::SmallVector<mlir::Value> writeSymbols();

  mlir::func::FuncOp function;
  const Shapes &shapes;
  mlir::OpBuilder builder;
  /// By symbol: a dimension that has it.
  llvm::SmallVector<Dimension> dimensions;
  llvm::SmallVector<mlir::Value> symbols;
  SizeWriter writer;
};

} // namespace bquant

#endif // BQUANT_LIB_DIALECT_BQUANT_TRANSFORMS_ARGUMENTSIZES_H
