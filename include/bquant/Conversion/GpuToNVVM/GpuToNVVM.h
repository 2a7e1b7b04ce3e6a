//===- GpuToNVVM.h - From GPU kernels to NVVM -------------------*- C++ -*-===//

#ifndef BQUANT_CONVERSION_GPUTONVVM_GPUTONVVM_H
#define BQUANT_CONVERSION_GPUTONVVM_GPUTONVVM_H

#include "bquant/Target/Target.h"
#include "mlir/IR/BuiltinOps.h"

namespace bquant {

/// Adds the dialects that kernels are written in and lowered to, with their
/// translations to LLVM IR. A pass that builds or lowers kernels depends on it.
void registerKernelDialects(mlir::DialectRegistry &registry);

/// Lowers the contents of each `gpu.module` in `module` to the llvm and nvvm
/// dialects. Fails if a kernel needs something that `target` lacks.
mlir::LogicalResult lowerToNvvm(mlir::ModuleOp module, const Target &target);

} // namespace bquant

#endif // BQUANT_CONVERSION_GPUTONVVM_GPUTONVVM_H
