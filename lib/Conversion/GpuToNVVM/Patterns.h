//===- Patterns.h - The ops that upstream does not lower --------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_GPUTONVVM_PATTERNS_H
#define BQUANT_LIB_CONVERSION_GPUTONVVM_PATTERNS_H

#include "bquant/Conversion/KernelToLLVM/KernelToLLVM.h"
#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "bquant/Target/Target.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/PatternMatch.h"

namespace bquant {

// These two rewrite `bquant_gpu` before the conversion, and reach memory
// through `bquant_gpu.address`.
void populateThreadPatterns(mlir::RewritePatternSet &patterns,
                            const Target &target);
void populateTensorCorePatterns(mlir::RewritePatternSet &patterns);

/// Part of the conversion: the `nvgpu` ops on bare pointers, and on bf16.
void populateNvgpuPatterns(mlir::LLVMTypeConverter &converter,
                           mlir::RewritePatternSet &patterns);

/// Builds the ops that take the place of one op.
struct Replacement : mlir::ImplicitLocOpBuilder {
  Replacement(mlir::Operation *op, mlir::PatternRewriter &rewriter)
      : ImplicitLocOpBuilder(op->getLoc(), rewriter) {}

  mlir::Value getWord(int64_t value);
  mlir::Value getPointer(mlir::Value buffer, mlir::Value index, unsigned space);
  /// For an op on `buffer[index]`.
  template <typename Op>
  mlir::Value getSharedPointer(Op op) {
    return getPointer(op.getBuffer(), op.getIndex(), kSharedSpace);
  }
  /// One instruction that NVVM lacks.
  mlir::Value inlinePtx(mlir::Type result, const llvm::Twine &instruction,
                        const llvm::Twine &constraints,
                        mlir::ValueRange operands, bool hasEffects);

  /// What stands for the op's results.
  llvm::SmallVector<mlir::Value> results;
};

/// Adds a pattern that replaces each `Op` by what `build(op, replacement)`
/// builds.
template <typename Op, typename Build>
void addReplacement(mlir::RewritePatternSet &patterns, Build build) {
  struct Pattern : mlir::OpRewritePattern<Op> {
    Pattern(mlir::MLIRContext *context, Build build)
        : mlir::OpRewritePattern<Op>(context), build(build) {}

    mlir::LogicalResult
    matchAndRewrite(Op op, mlir::PatternRewriter &rewriter) const override {
      Replacement replacement(op, rewriter);
      build(op, replacement);
      rewriter.replaceOp(op, replacement.results);
      return mlir::success();
    }

    Build build;
  };
  patterns.add<Pattern>(patterns.getContext(), build);
}

/// The members of an LLVM struct, and the type of one whose members are alike.
llvm::SmallVector<mlir::Value> getMembers(mlir::ImplicitLocOpBuilder &b,
                                          mlir::Value structure);
mlir::Type getStructOf(size_t count, mlir::Type member);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_GPUTONVVM_PATTERNS_H
