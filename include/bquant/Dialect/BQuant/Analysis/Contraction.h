//===- Contraction.h - Products in their canonical linalg -------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_CONTRACTION_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_CONTRACTION_H

#include "mlir/IR/Operation.h"

namespace bquant {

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
  /// The op's own operand, which may repeat `input`.
  mlir::Value repeatedInput;

  mlir::Value getResult() const { return op->getResult(0); }
};

std::optional<Contraction> matchContraction(mlir::Operation *op);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_CONTRACTION_H
