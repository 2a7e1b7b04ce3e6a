//===- Factors.h - Weights and activations in any linalg --------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_FACTORS_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_FACTORS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/Error.h"

namespace bquant {

/// For each dimension of a tensor, the loop of a contraction that indexes it.
using Loops = llvm::SmallVector<int, 4>;

/// In `Loops`, a dimension of size 1.
inline constexpr int kNoLoop = -1;

struct LoopedTensor {
  mlir::Value value;
  Loops loops;
};

/// A contraction as a product.
struct Factors {
  /// As they are before any transpose, broadcast or change of unit dimensions.
  /// The weights are dense, or the result of a `bquant.dequantize`.
  LoopedTensor weights, input;
  /// The order that a product takes them in: batches, then rows or columns,
  /// then K.
  Loops weightLoops, inputLoops;
  /// Of the sums that the product gives, and of the op's own result.
  Loops sumLoops, resultLoops;
};

/// Whether `op` sums the products of two different tensors.
bool isContraction(mlir::Operation *op);

/// Whether `op` is a product in any form, and so may carry a schedule.
bool takesSchedule(mlir::Operation *op);

/// The error says why the contraction is no product.
llvm::Expected<Factors> findFactors(mlir::linalg::LinalgOp contraction);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_FACTORS_H
