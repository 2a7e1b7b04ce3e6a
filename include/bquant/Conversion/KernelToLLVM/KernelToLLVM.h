//===- KernelToLLVM.h - What all targets share ------------------*- C++ -*-===//
//
// A kernel takes `memref<?xi8>` and i64 parameters, and each becomes one 64-bit
// value. Memory in the workgroup space is shared and any other is global; it
// may also come from `gpu.dynamic_shared_memory`, `memref.get_global` of a
// constant array of bytes, and `memref.cast`.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_CONVERSION_KERNELTOLLVM_KERNELTOLLVM_H
#define BQUANT_CONVERSION_KERNELTOLLVM_KERNELTOLLVM_H

#include "mlir/IR/Builders.h"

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

/// `pointer` plus `index` bytes, both of the llvm dialect.
mlir::Value addOffset(mlir::OpBuilder &builder, mlir::Location loc,
                      mlir::Value pointer, mlir::Value index);

/// Runs a pipeline given in the syntax of `opt -passes`.
void optimize(llvm::Module &module, llvm::TargetMachine &machine,
              llvm::StringRef pipeline);

} // namespace bquant

#endif // BQUANT_CONVERSION_KERNELTOLLVM_KERNELTOLLVM_H
