//===- Host.h - From host kernels to machine code ---------------*- C++ -*-===//

#ifndef BQUANT_TARGET_HOST_HOST_H
#define BQUANT_TARGET_HOST_HOST_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"
#include <memory>

namespace bquant {

/// Machine code for this CPU.
struct HostCode {
  using Kernel = void (*)(const uint64_t *arguments, int64_t begin,
                          int64_t end);
  llvm::StringMap<Kernel> kernels;
  std::shared_ptr<void> owner;
};

/// Lowers `module` in place and compiles it. It holds only constant globals and
/// `func.func` kernels. The last two parameters of each are the i64 `begin` and
/// `end`; the others come from `arguments`.
mlir::FailureOr<HostCode> compileHostKernels(mlir::ModuleOp module);

} // namespace bquant

#endif // BQUANT_TARGET_HOST_HOST_H
