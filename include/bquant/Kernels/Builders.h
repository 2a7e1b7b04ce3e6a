//===- Builders.h - From functions in linalg to kernels ---------*- C++ -*-===//
//
// Errors are reported as diagnostics.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_KERNELS_BUILDERS_H
#define BQUANT_KERNELS_BUILDERS_H

#include "bquant/Kernels/HostMode.h"
#include "bquant/Kernels/Product.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace bquant {

struct Target;

/// The functions of `module` that become kernels: those with a body that are no
/// launchers yet.
llvm::SmallVector<mlir::func::FuncOp> getSourceFunctions(mlir::ModuleOp module);

/// Visits the products of a function in the order they run, until one fails. A
/// product is valid only during its visit.
mlir::LogicalResult
forEachProduct(mlir::func::FuncOp function,
               llvm::function_ref<mlir::LogicalResult(const Product &)> visit);

using ProductEmitter =
    llvm::function_ref<mlir::LogicalResult(const Product &, LaunchSequence &)>;

/// Replaces each source function by a `gpu.module` and a launcher.
/// `emitProduct` may be called from several threads.
mlir::LogicalResult buildGpuKernels(mlir::ModuleOp module, const Target &target,
                                    ProductEmitter emitProduct);

/// A module of host kernels, and the functions that launch them.
struct HostKernels {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<Function> functions;
  /// The kernels that write a dense result, an element per item, with the
  /// position of its buffer. No kernel reads what they write.
  std::vector<std::pair<std::string, unsigned>> results;
};

mlir::FailureOr<HostKernels> buildHostKernels(mlir::ModuleOp module,
                                              HostMode mode);

} // namespace bquant

#endif // BQUANT_KERNELS_BUILDERS_H
