//===- Sizes.h - Finds a call's dynamic sizes -------------------*- C++ -*-===//

#ifndef BQUANT_LIB_RUNNER_SIZES_H
#define BQUANT_LIB_RUNNER_SIZES_H

#include "bquant/Runner/Operands.h"

namespace bquant {

/// A dimension of a buffer, and the length that given data has there.
struct ObservedSize {
  Size size;
  int64_t value = 0;
};

/// A value for each size of `function`: the named one, else what the data
/// implies, else the default. The function's requirements are not checked.
std::vector<int64_t> solveSizes(const Function &function,
                                const NamedSizes &named,
                                llvm::ArrayRef<ObservedSize> observed);

/// Fails on overflow.
llvm::Expected<int64_t> evaluateSize(const Size &size,
                                     llvm::ArrayRef<int64_t> sizes,
                                     int64_t smCount = 1);

/// Gives an operand the type, shape, strides and extent of its buffer.
llvm::Error setSizes(Operand &operand, llvm::ArrayRef<int64_t> sizes);

llvm::Error checkRequirements(const Function &function,
                              llvm::ArrayRef<int64_t> sizes,
                              int64_t smCount = 1);

} // namespace bquant

#endif // BQUANT_LIB_RUNNER_SIZES_H
