//===- Signature.h - The buffers that a function is called with -*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_SIGNATURE_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_SIGNATURE_H

#include "bquant/Dialect/BQuant/Analysis/Storage.h"

namespace bquant {

struct Signature {
  /// Arguments in order, then results.
  std::vector<Buffer> buffers;
  std::vector<GlobalArrays> arguments, results;

  /// Marks the buffers of `weights`, and adds the limit on a product's batches.
  mlir::LogicalResult addProduct(mlir::Value weights, mlir::Value sums,
                                 Shapes &shapes);
};

/// Adds the dynamic strides and their requirements to `shapes`. Float results
/// are f64 if `widensResults`.
mlir::FailureOr<Signature> getSignature(mlir::func::FuncOp function,
                                        Shapes &shapes, bool widensResults);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_SIGNATURE_H
