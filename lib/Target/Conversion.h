//===- Conversion.h - What the GPU's and the host's lowering share -*- C++ -*-//

#ifndef BQUANT_LIB_TARGET_CONVERSION_H
#define BQUANT_LIB_TARGET_CONVERSION_H

#include "bquant/Target/Target.h"

#include "mlir/IR/Operation.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace mlir {
class LLVMTypeConverter;
class RewritePatternSet;
} // namespace mlir

namespace bquant {

enum class Machine : uint8_t { Gpu, Host };

/// Turns `arith.remf` and the math ops that no instruction computes into calls:
/// of libm on the host, and of libdevice on a GPU.
void callMathLibrary(mlir::Operation *root, Machine machine);

/// Inlines the functions of libdevice that `module` calls. The tables that come
/// with them get names that start with `prefix`.
llvm::Error inlineLibdevice(llvm::Module &module, llvm::TargetMachine &machine,
                            const Target &target, llvm::StringRef prefix);

/// That of $CUDA_HOME, else the first on $PATH, else the build's.
llvm::Expected<std::string> findPtxas();

/// Lowers everything inside `root` to the llvm dialect. `addPatterns` supplies
/// the patterns for what only that machine has.
mlir::LogicalResult
convertToLlvm(mlir::Operation *root, Machine machine,
              llvm::function_ref<void(mlir::LLVMTypeConverter &,
                                      mlir::RewritePatternSet &)>
                  addPatterns);

/// Makes a `memref<?xi8>` a bare pointer, and lowers the ops that use one.
void populateMemoryPatterns(mlir::LLVMTypeConverter &converter,
                            mlir::RewritePatternSet &patterns, Machine machine);

/// Reports the first thing in a `gpu.module`, lowered or not, that `target`
/// cannot run. LLVM would abort on it.
mlir::LogicalResult checkCapabilities(mlir::Operation *gpuModule,
                                      const Target &target);

/// Runs a pipeline given in the syntax of `opt -passes`.
void optimize(llvm::Module &module, llvm::TargetMachine &machine,
              llvm::StringRef pipeline);

} // namespace bquant

#endif // BQUANT_LIB_TARGET_CONVERSION_H
