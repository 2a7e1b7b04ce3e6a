//===- Signature.h - The buffers that a function is called with -*- C++ -*-===//

#ifndef BQUANT_LIB_KERNELS_SIGNATURE_H
#define BQUANT_LIB_KERNELS_SIGNATURE_H

#include "Storage.h"

namespace bquant {

struct Signature {
  /// Arguments in order, then results.
  std::vector<Buffer> buffers;
  /// One array for a dense operand, and one per plane for a quantized one.
  std::vector<llvm::SmallVector<GlobalArray, 2>> arguments, results;
};

/// Adds the dynamic strides and their requirements to `shapes`. Float results
/// are f64 if `widensResults`.
mlir::FailureOr<Signature> getSignature(mlir::func::FuncOp function,
                                        Shapes &shapes, bool widensResults);

} // namespace bquant

#endif // BQUANT_LIB_KERNELS_SIGNATURE_H
