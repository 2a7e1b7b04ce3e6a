//===- ModuleTarget.h - The GPU that a module is for ------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_MODULETARGET_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_MODULETARGET_H

#include "bquant/Target/Target.h"
#include "mlir/IR/BuiltinOps.h"

namespace bquant {

/// The target called `name`, or if that is empty the `bquant.target` of the
/// module that is or holds `op`, or else sm_90.
mlir::FailureOr<const Target *> findTarget(mlir::Operation *op,
                                           llvm::StringRef name = "");

/// That of the module around `op`, for code that leaves errors to `findTarget`.
const Target &getRecordedTarget(mlir::Operation *op);

/// Finds the target, and makes it the module's.
mlir::FailureOr<const Target *> recordTarget(mlir::ModuleOp module,
                                             llvm::StringRef name = "");

/// For the last stage, which needs outlined kernels, and is for Vulkan or CUDA.
mlir::FailureOr<const Target *> findTargetOfKernels(mlir::ModuleOp module,
                                                    bool isVulkan);

/// Whether the module is past the point where its target can change.
bool hasKernels(mlir::ModuleOp module);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_MODULETARGET_H
