//===- KernelToLLVM.cpp - From kernel bodies to the llvm dialect ----------===//

#include "bquant/Conversion/KernelToLLVM/KernelToLLVM.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace bquant {

static StringRef getDialectName(Operation *op) {
  return op->getName().getDialectNamespace();
}

/// Converts the ops inside `root` until `isLegal` holds for all.
static LogicalResult convert(Operation *root, RewritePatternSet patterns,
                             function_ref<bool(Operation *)> isLegal) {
  ConversionTarget target(*root->getContext());
  target.markUnknownOpDynamicallyLegal(
      [&](Operation *op) { return op == root || isLegal(op); });
  // Kernels are long, and recording how to undo each step is slow.
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::AfterPatterns;
  return applyFullConversion(root, target, std::move(patterns), config);
}

LogicalResult convertToLlvm(
    Operation *root, Machine machine,
    function_ref<void(LLVMTypeConverter &, RewritePatternSet &)> addPatterns) {
  MLIRContext *context = root->getContext();
  IRRewriter rewriter(context);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, root);

  RewritePatternSet branches(context);
  populateSCFToControlFlowConversionPatterns(branches);
  if (failed(convert(root, std::move(branches), [](Operation *op) {
        return getDialectName(op) != "scf";
      })))
    return failure();

  LLVMTypeConverter converter(context);
  RewritePatternSet patterns(context);
  populateMemoryPatterns(converter, patterns, machine);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns,
                                       /*approximateLog1p=*/false);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  // For what a canonicalizer makes of the fragments of tensor cores.
  vector::populateVectorFromElementsUnrollPatterns(patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  vector::populateVectorShapeCastLoweringPatterns(patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  addPatterns(converter, patterns);
  return convert(root, std::move(patterns), [](Operation *op) {
    return getDialectName(op) == "llvm" || getDialectName(op) == "nvvm" ||
           isa<UnrealizedConversionCastOp>(op);
  });
}

} // namespace bquant
