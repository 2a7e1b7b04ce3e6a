//===- GpuToNVVM.cpp - From GPU kernels to NVVM ---------------------------===//

#include "bquant/Conversion/GpuToNVVM/GpuToNVVM.h"

#include "Patterns.h"
#include "bquant/Conversion/KernelToLLVM/KernelToLLVM.h"
#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "bquant/Passes.h"
#include "bquant/Target/NVPTX/Ptx.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_CONVERTBQUANTTONVVMPASS
#include "bquant/Passes.h.inc"

static constexpr int64_t kMaxThreads = 1024;

void registerKernelDialects(DialectRegistry &registry) {
  registry.insert<BQuantGpuDialect, arith::ArithDialect, cf::ControlFlowDialect,
                  func::FuncDialect, gpu::GPUDialect, LLVM::LLVMDialect,
                  math::MathDialect, memref::MemRefDialect, nvgpu::NVGPUDialect,
                  NVVM::NVVMDialect, scf::SCFDialect, ub::UBDialect,
                  vector::VectorDialect>();
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

static int64_t getInteger(Operation *op, StringRef name, int64_t otherwise) {
  auto attribute = op->getAttrOfType<IntegerAttr>(name);
  return attribute ? attribute.getValue().getSExtValue() : otherwise;
}

static LogicalResult checkLaunchBounds(gpu::GPUFuncOp kernel,
                                       const Target &target) {
  auto error = [&] {
    return emitError(kernel.getLoc()) << "kernel '" << kernel.getName() << "' ";
  };
  int64_t sharedBytes = getInteger(kernel, kSharedBytesAttrName, 0);
  if (sharedBytes > target.sharedBytesPerBlock)
    return error() << "needs " << sharedBytes
                   << " bytes of shared memory, but a block on " << target.name
                   << " has " << target.sharedBytesPerBlock;
  std::optional<ArrayRef<int32_t>> size = kernel.getKnownBlockSize();
  if (!kernel.isKernel() || !size || (*size)[1] != 1 || (*size)[2] != 1)
    return error() << "must be a kernel with a known block size along x alone";
  int64_t threads = size->front();
  if (threads < 1 || threads > kMaxThreads)
    return error() << "has " << threads << " threads, but a block takes 1 to "
                   << kMaxThreads;
  int64_t blocks = getInteger(kernel, kResidentBlocksAttrName, 1);
  if (blocks < 1 || blocks > target.threadsPerSm / threads)
    return error() << "asks for " << blocks << " resident blocks of " << threads
                   << " threads, but an SM of " << target.name << " holds "
                   << target.threadsPerSm << " threads";
  return success();
}

namespace {

/// Upstream's lowering would pass each memref as five parameters.
struct KernelLowering : OpConversionPattern<gpu::GPUFuncOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(gpu::GPUFuncOp kernel, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    SmallVector<Type> parameters;
    if (kernel.getBody().getNumArguments() != kernel.getNumArguments() ||
        failed(getTypeConverter()->convertTypes(kernel.getArgumentTypes(),
                                                parameters)))
      return rewriter.notifyMatchFailure(kernel, "has unsupported parameters");
    auto function = LLVM::LLVMFuncOp::create(
        rewriter, kernel.getLoc(), kernel.getName(),
        LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(getContext()),
                                    parameters));
    function.setConvergent(true);
    for (StringRef name : {gpu::GPUDialect::getKernelFuncAttrName(),
                           NVVM::NVVMDialect::getKernelFuncAttrName()})
      function->setAttr(name, rewriter.getUnitAttr());
    function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                      kernel.getKnownBlockSizeAttr());
    function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                      rewriter.getI32IntegerAttr(static_cast<int32_t>(
                          getInteger(kernel, kResidentBlocksAttrName, 1))));
    rewriter.inlineRegionBefore(kernel.getBody(), function.getBody(),
                                function.end());
    rewriter.eraseOp(kernel);
    return rewriter.convertRegionTypes(&function.getBody(),
                                       *getTypeConverter());
  }
};

} // namespace

static void addGpuPatterns(LLVMTypeConverter &converter,
                           RewritePatternSet &patterns) {
  patterns.add<KernelLowering>(converter, patterns.getContext());
  populateNvgpuPatterns(converter, patterns);
  populateNVGPUToNVVMConversionPatterns(converter, patterns);
  // These come last because they would call libdevice even for `fma`.
  populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/0);
}

static LogicalResult lowerKernels(gpu::GPUModuleOp module,
                                  const Target &target) {
  for (auto kernel : module.getOps<gpu::GPUFuncOp>())
    if (failed(checkLaunchBounds(kernel, target)))
      return failure();
  callMathLibrary(module, Machine::Gpu);
  RewritePatternSet patterns(module.getContext());
  populateThreadPatterns(patterns, target);
  populateTensorCorePatterns(patterns);
  walkAndApplyPatterns(module, std::move(patterns));
  if (failed(checkCapabilities(module, target)) ||
      failed(convertToLlvm(module, Machine::Gpu, addGpuPatterns)))
    return failure();
  // nvgpu asks for saturation, but sums of byte products stay far below it.
  module.walk([](NVVM::MmaOp op) {
    if (op.getIntOverflowBehavior())
      op.setIntOverflowBehavior(NVVM::MMAIntOverflow::wrapped);
  });
  return success();
}

LogicalResult lowerToNvvm(ModuleOp module, const Target &target) {
  return failableParallelForEach(
      module.getContext(), llvm::to_vector(module.getOps<gpu::GPUModuleOp>()),
      [&](gpu::GPUModuleOp kernels) { return lowerKernels(kernels, target); });
}

namespace {
struct ConvertToNvvm : impl::ConvertBQuantToNVVMPassBase<ConvertToNvvm> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registerKernelDialects(registry);
  }

  void runOnOperation() override {
    FailureOr<const Target *> target =
        findTargetOfKernels(getOperation(), /*isVulkan=*/false);
    if (failed(target) || failed(lowerToNvvm(getOperation(), **target)))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
