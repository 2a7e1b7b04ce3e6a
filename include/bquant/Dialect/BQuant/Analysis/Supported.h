//===- Supported.h - What kernels can compute -------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_SUPPORTED_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_SUPPORTED_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace bquant {

struct Format;

/// Reports the first type or op that no kernel can compute.
mlir::LogicalResult checkSupported(mlir::func::FuncOp function);

/// Reports what must be gone, and what cannot be returned, when a function is
/// divided into kernels.
mlir::LogicalResult checkDivisible(mlir::func::FuncOp function);

/// Whether an argument or result of that type is passed as a tensor of another:
/// a scalar, or a tensor of i1 or index.
bool needsBox(mlir::Type type);

bool hasDispatches(mlir::func::FuncOp function);

/// Whether all that the function computes is inside dispatches, and each result
/// comes from one of them.
bool isFormed(mlir::func::FuncOp function);

/// Whether the rows of a dense tensor are contiguous once it is in memory.
bool hasContiguousRows(mlir::Value tensor);

/// Whether a product can quantize its activations to `format` itself.
bool canQuantizeInProduct(const Format &format);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_SUPPORTED_H
