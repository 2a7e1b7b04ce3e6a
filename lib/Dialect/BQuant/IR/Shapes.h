//===- Shapes.h - What the verifiers share ----------------------*- C++ -*-===//

#ifndef BQUANT_LIB_DIALECT_BQUANT_IR_SHAPES_H
#define BQUANT_LIB_DIALECT_BQUANT_IR_SHAPES_H

#include "bquant/Format/Format.h"
#include "mlir/IR/Diagnostics.h"

namespace bquant {

inline constexpr size_t kMaxBatchRank = 2;
/// Kernels index one dimension with 32 bits, and a whole tensor with 64.
inline constexpr int64_t kMaxSize = INT32_MAX;
inline constexpr int64_t kMaxElements = int64_t{1} << 44;

/// Checks the static sizes of a tensor against the limits.
mlir::LogicalResult
verifySizes(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
            llvm::ArrayRef<int64_t> shape);

/// Whether sizes are equal or may turn out to be.
bool sizesAgree(int64_t first, int64_t second);
bool shapesAgree(llvm::ArrayRef<int64_t> first, llvm::ArrayRef<int64_t> second);

/// For messages: "[?, 4096]", and "'codes', 'scales'".
std::string describeShape(llvm::ArrayRef<int64_t> shape);
std::string listPlanes(const Format &format);

} // namespace bquant

#endif // BQUANT_LIB_DIALECT_BQUANT_IR_SHAPES_H
