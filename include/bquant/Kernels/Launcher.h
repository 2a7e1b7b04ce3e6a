//===- Launcher.h - A function's launches, as IR ----------------*- C++ -*-===//
//
// A launcher is a `func.func` that takes the dynamic sizes, the SM count, the
// workspace and the buffers, and returns the bytes of workspace it needs. Its
// body is index arithmetic, a `cf.assert` for each requirement and the
// `gpu.launch_func`s. It is read back rather than compiled, so division by zero
// means what it does for a `Size`.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_KERNELS_LAUNCHER_H
#define BQUANT_KERNELS_LAUNCHER_H

#include "bquant/Runtime/Program.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace bquant {

bool isLauncher(mlir::func::FuncOp function);

/// `container` names the `gpu.module` that holds the kernels.
void writeLauncher(mlir::OpBuilder &builder, mlir::Location loc,
                   const Function &function, llvm::StringRef container);

mlir::FailureOr<Function> readLauncher(mlir::func::FuncOp launcher);

} // namespace bquant

#endif // BQUANT_KERNELS_LAUNCHER_H
