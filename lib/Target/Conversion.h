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

/// Rewrites transcendental functions of up to 32 bits as polynomials, so that
/// they need no library and give the same bits on every device.
void expandMath(mlir::Operation *root);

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
