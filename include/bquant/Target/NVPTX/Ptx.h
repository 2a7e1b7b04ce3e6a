//===- Ptx.h - From NVVM to PTX and cubins ----------------------*- C++ -*-===//

#ifndef BQUANT_TARGET_NVPTX_PTX_H
#define BQUANT_TARGET_NVPTX_PTX_H

#include "bquant/Target/Target.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringMap.h"

namespace bquant {

/// Reports the first thing in a `gpu.module`, lowered or not, that `target`
/// cannot run. LLVM would abort on it.
mlir::LogicalResult checkCapabilities(mlir::Operation *gpuModule,
                                      const Target &target);

/// Optimizes a lowered `gpu.module` and returns its PTX.
mlir::FailureOr<std::string> emitPtx(mlir::Operation *gpuModule,
                                     const Target &target);

struct KernelResources {
  int64_t registers = 0;
  /// Of local memory, per thread.
  int64_t stackBytes = 0;
  int64_t spilledBytes = 0;
};

struct Cubin {
  std::string bytes;
  /// By kernel name.
  llvm::StringMap<KernelResources> resources;
};

/// Runs ptxas: that of $CUDA_HOME, else the first on $PATH, else the build's.
llvm::Expected<Cubin> assemble(llvm::StringRef ptx, const Target &target);

/// Changes whenever `assemble` would run another ptxas, which has another
/// libdevice beside it.
std::string describeToolkit();

} // namespace bquant

#endif // BQUANT_TARGET_NVPTX_PTX_H
