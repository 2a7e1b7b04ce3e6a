//===- Lowering.h - From kernels to machine code ----------------*- C++ -*-===//
//
// A kernel takes `memref<?xi8>` and i64 parameters, and each becomes one 64-bit
// value. Its body is arith, math, scf, vector, gpu, nvgpu, nvvm and bquant_gpu
// ops. Memory in the workgroup space is shared and any other is global; it may
// also come from `gpu.dynamic_shared_memory`, `memref.get_global` of a constant
// array of bytes, and `memref.cast`.
//
// Errors are reported as diagnostics.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_TARGET_LOWERING_H
#define BQUANT_TARGET_LOWERING_H

#include "bquant/Target/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"

#include <memory>
#include <string>

namespace bquant {

/// Optional i64 attributes of a `gpu.func`; its threads are its
/// `known_block_size`. See `KernelConfig`.
inline constexpr llvm::StringLiteral kSharedBytesAttrName =
    "bquant_gpu.shared_bytes";
inline constexpr llvm::StringLiteral kResidentBlocksAttrName =
    "bquant_gpu.resident_blocks";

/// Adds the dialects that kernels are written in and lowered to, with their
/// translations to LLVM IR. A pass that builds or lowers kernels depends on it.
void registerKernelDialects(mlir::DialectRegistry &registry);

/// Lowers the contents of each `gpu.module` in `module` to the llvm and nvvm
/// dialects. Fails if a kernel needs something that `target` lacks.
mlir::LogicalResult lowerToNvvm(mlir::ModuleOp module, const Target &target);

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

#endif // BQUANT_TARGET_LOWERING_H
