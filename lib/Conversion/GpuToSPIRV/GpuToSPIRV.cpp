//===- GpuToSPIRV.cpp - From GPU kernels to SPIR-V ------------------------===//

#include "bquant/Conversion/GpuToSPIRV/GpuToSPIRV.h"

#include "Shader.h"
#include "Steps.h"
#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Passes.h"
#include "mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h"
#include "mlir/Conversion/MathToSPIRV/MathToSPIRV.h"
#include "mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/SPIRV/IR/TargetAndABI.h"
#include "mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/SPIRV/Serialization.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_CONVERTBQUANTTOSPIRVPASS
#include "bquant/Passes.h.inc"

void registerSpirvDialect(DialectRegistry &registry) {
  registry.insert<spirv::SPIRVDialect>();
}

void rewriteEach(
    Operation *kernel,
    function_ref<std::optional<Val>(Emitter &, Operation *)> rewrite) {
  OpBuilder builder(kernel);
  Emitter e(builder, kernel->getLoc());
  kernel->getRegion(0).walk<WalkOrder::PreOrder>([&](Operation *op) {
    builder.setInsertionPoint(op);
    e.loc = op->getLoc();
    std::optional<Val> result = rewrite(e, op);
    if (!result)
      return WalkResult::advance();
    if (op->getNumResults() != 0)
      op->getResult(0).replaceAllUsesWith(result->get());
    op->erase();
    return WalkResult::skip();
  });
}

LogicalResult refuseForVulkan(Operation *op) {
  InFlightDiagnostic error = emitError(op->getLoc())
                             << "'" << op->getName() << "'";
  if (op->getNumOperands() != 0)
    error << " on " << op->getOperandTypes();
  return error << " is not supported in a kernel for Vulkan";
}

static spirv::VerCapExtAttr describeNeeds(MLIRContext *context,
                                          const Target &target, bool hasF64) {
  using enum spirv::Capability;
  SmallVector<spirv::Capability> capabilities = {spirv::Capability::Shader,
                                                 Int8,
                                                 Int16,
                                                 Int64,
                                                 StorageBuffer8BitAccess,
                                                 StorageBuffer16BitAccess,
                                                 PhysicalStorageBufferAddresses,
                                                 VulkanMemoryModel,
                                                 GroupNonUniform,
                                                 GroupNonUniformShuffle,
                                                 DotProduct,
                                                 DotProductInput4x8BitPacked,
                                                 SignedZeroInfNanPreserve,
                                                 RoundingModeRTE};
  SmallVector<spirv::Extension> extensions;
  if (target.vulkan->hasMatrices()) {
    capabilities.append({CooperativeMatrixKHR, Float16});
    extensions.push_back(spirv::Extension::SPV_KHR_cooperative_matrix);
  }
  if (target.vulkan->needs.has_bf16) {
    capabilities.append({BFloat16TypeKHR, BFloat16CooperativeMatrixKHR});
    extensions.push_back(spirv::Extension::SPV_KHR_bfloat16);
  }
  if (hasF64)
    capabilities.push_back(Float64);
  return spirv::VerCapExtAttr::get(spirv::Version::V_1_6, capabilities,
                                   extensions, context);
}

/// Upstream stores a loop's results at the end of each trip, which leaves those
/// of a loop without trips undefined. The header sees them in every case.
static void storeResultsInHeader(spirv::LoopOp loop) {
  Block *header = loop.getHeaderBlock();
  unsigned position = 0;
  for (auto store : llvm::make_early_inc_range(
           loop.getContinueBlock()->getOps<spirv::StoreOp>())) {
    auto variable = store.getPtr().getDefiningOp<spirv::VariableOp>();
    if (!variable || loop->isAncestor(variable))
      continue;
    store.getValueMutable().assign(header->getArgument(++position));
    store->moveBefore(&header->front());
  }
}

static LogicalResult convertScalars(Operation *function, const Target &target) {
  MLIRContext *context = function->getContext();
  SPIRVConversionOptions options;
  options.use64bitIndex = true;
  SPIRVTypeConverter converter(
      spirv::TargetEnvAttr::get(describeNeeds(context, target, /*hasF64=*/true),
                                spirv::getDefaultResourceLimits(context)),
      options);
  RewritePatternSet patterns(context);
  ScfToSPIRVContext loops;
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToSPIRVPatterns(converter, patterns);
  populateMathToSPIRVPatterns(converter, patterns);
  populateSCFToSPIRVPatterns(converter, loops, patterns);
  ConversionTarget legal(*context);
  // The patterns come for OpenCL too.
  legal.addDynamicallyLegalDialect<spirv::SPIRVDialect>([](Operation *op) {
    return !op->getName().stripDialect().starts_with("CL.");
  });
  if (failed(applyPartialConversion(function, legal, std::move(patterns))))
    return failure();

  WalkResult result = function->walk([&](Operation *op) {
    if (!isa<spirv::SPIRVDialect>(op->getDialect()))
      return WalkResult(refuseForVulkan(op));
    if (auto loop = dyn_cast<spirv::LoopOp>(op))
      storeResultsInHeader(loop);
    // NVIDIA's driver 580 crashes when it unrolls some loops of matrices.
    if (isa<spirv::KHRCooperativeMatrixLoadOp,
            spirv::KHRCooperativeMatrixStoreOp>(op))
      for (Operation *outer = op; outer; outer = outer->getParentOp())
        if (auto loop = dyn_cast<spirv::LoopOp>(outer))
          loop.setLoopControl(spirv::LoopControl::DontUnroll);
    // Or a driver may reorder them, which undoes rounding by addition.
    if (isa<spirv::FAddOp, spirv::FSubOp, spirv::FMulOp>(op) ||
        (isa<spirv::GLFmaOp>(op) && target.fusesMultiplyAdd()))
      op->setAttr("no_contraction", UnitAttr::get(context));
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static void tidy(Operation *function) {
  IRRewriter rewriter(function->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  SmallVector<Operation *> ops;
  function->getRegion(0).walk([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : llvm::reverse(ops))
    if (op->getNumRegions() == 0 && isOpTriviallyDead(op))
      op->erase();
}

static LogicalResult checkLimits(gpu::GPUFuncOp kernel, const Target &target) {
  std::optional<ArrayRef<int32_t>> size = kernel.getKnownBlockSize();
  if (!size || !kernel.getBody().hasOneBlock() ||
      size->front() % target.threadMultiple != 0 ||
      size->front() > target.threadsPerBlock)
    return emitError(kernel.getLoc())
           << "kernel '" << kernel.getName()
           << "' must be one block of ops, for a multiple of "
           << target.threadMultiple << " threads up to "
           << target.threadsPerBlock;
  auto shared = kernel->getAttrOfType<IntegerAttr>(kSharedBytesAttrName);
  if (shared && shared.getInt() > target.sharedBytesPerBlock)
    return emitError(kernel.getLoc())
           << "kernel '" << kernel.getName() << "' needs " << shared.getInt()
           << " bytes of shared memory, but a block on " << target.name
           << " has " << target.sharedBytesPerBlock;
  return success();
}

static LogicalResult lowerKernel(gpu::GPUFuncOp kernel, Block &module,
                                 const Target &target) {
  if (failed(checkLimits(kernel, target)))
    return failure();
  deferCopies(kernel);
  tidy(kernel);
  Shader shader(kernel, module, target);
  Operation *function = shader.getFunction();
  if (failed(splitVectors(function, shader)) ||
      failed(lowerThreadOps(function, shader)))
    return failure();
  widenNarrowFloats(function);
  if (failed(expandFunctions(function)))
    return failure();
  expandArithmetic(function);
  shader.finish();
  tidy(function);
  return convertScalars(function, target);
}

/// See `BQUANT_PUSHED_PARAMETERS`.
static gpu::GPUFuncOp createHelper(gpu::GPUFuncOp kernel,
                                   const Target &target) {
  OpBuilder builder(kernel);
  Emitter e(builder, kernel.getLoc());
  SmallVector<Type> types(BQUANT_PUSHED_PARAMETERS, builder.getI64Type());
  types.front() = getBytesType(builder.getContext());
  auto helper =
      e.create<gpu::GPUFuncOp>((kernel.getName() + BQUANT_HELPER_SUFFIX).str(),
                               builder.getFunctionType(types, {}));
  helper.setKnownBlockSizeAttr(builder.getDenseI32ArrayAttr(
      {static_cast<int32_t>(target.threadMultiple), 1, 1}));
  builder.setInsertionPointToStart(&helper.front());
  e.when(eq(getThreadIndex(e), 0), [&] {
    for (int64_t i : llvm::seq<int64_t>(1, std::ssize(types)))
      e.store(e.wrap(helper.getArgument(i)),
              Ptr{helper.getArgument(0)} + 8 * (i - 1), 8);
  });
  e.create<gpu::ReturnOp>();
  return helper;
}

static LogicalResult createModule(gpu::GPUFuncOp kernel, const Target &target) {
  OpBuilder builder(kernel);
  auto module = spirv::ModuleOp::create(
      builder, kernel.getLoc(), spirv::AddressingModel::PhysicalStorageBuffer64,
      spirv::MemoryModel::Vulkan);
  if (failed(lowerKernel(kernel, *module.getBody(), target)))
    return failure();
  if (kernel.getNumArguments() > BQUANT_PUSHED_PARAMETERS) {
    OwningOpRef<gpu::GPUFuncOp> helper = createHelper(kernel, target);
    if (failed(lowerKernel(*helper, *module.getBody(), target)))
      return failure();
  }
  WalkResult wide = module.walk([](Operation *op) {
    return llvm::any_of(op->getResultTypes(), std::mem_fn(&Type::isF64))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  module.setVceTripleAttr(
      describeNeeds(builder.getContext(), target, wide.wasInterrupted()));
  return success();
}

static LogicalResult lowerKernels(gpu::GPUModuleOp kernels,
                                  const Target &target) {
  if (!kernels.getOps<spirv::ModuleOp>().empty())
    return success();
  for (auto kernel : llvm::to_vector(kernels.getOps<gpu::GPUFuncOp>()))
    if (failed(createModule(kernel, target)))
      return failure();
  for (auto table :
       llvm::make_early_inc_range(kernels.getOps<memref::GlobalOp>()))
    table.erase();
  return success();
}

static LogicalResult serialize(spirv::ModuleOp module, std::string &bytes) {
  SmallVector<uint32_t> words;
  if (failed(spirv::serialize(module, words)))
    return failure();
  bytes.assign(reinterpret_cast<const char *>(words.data()),
               words.size_in_bytes());
  return success();
}

LogicalResult emitSpirv(ModuleOp module, Program &program) {
  llvm::MapVector<StringRef, spirv::ModuleOp> parts;
  for (auto kernels : module.getOps<gpu::GPUModuleOp>())
    for (auto part : kernels.getOps<spirv::ModuleOp>())
      for (auto entry : part.getOps<spirv::FuncOp>())
        parts[entry.getName()] = part;
  for (Function &function : program.functions)
    for (Launch &launch : function.launches) {
      if (!parts.contains(launch.kernel))
        return emitError(module.getLoc())
               << "kernel '" << launch.kernel << "' has no spirv.func";
      spirv::ModuleOp part = parts[launch.kernel];
      if (auto tables = part->getAttrOfType<DenseI8ArrayAttr>(kTablesAttrName))
        launch.tables.assign(tables.getRawData().data(), tables.size());
      if (failed(serialize(part, launch.shader)))
        return failure();
    }
  // Their symbols differ, and their needs only in f64.
  auto countNeeds = [](spirv::ModuleOp part) {
    return part.getVceTripleAttr().getCapabilitiesAttr().size();
  };
  spirv::ModuleOp all;
  for (spirv::ModuleOp part : llvm::make_second_range(parts)) {
    if (!all)
      all = part;
    if (part == all)
      continue;
    if (countNeeds(part) > countNeeds(all))
      all.setVceTripleAttr(part.getVceTripleAttr());
    all.getBody()->getOperations().splice(all.getBody()->end(),
                                          part.getBody()->getOperations());
  }
  return all ? serialize(all, program.spirv) : success();
}

namespace {
struct ConvertToSpirv : impl::ConvertBQuantToSPIRVPassBase<ConvertToSpirv> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerSpirvDialect(registry);
  }

  void runOnOperation() override {
    FailureOr<const Target *> target =
        findTargetOfKernels(getOperation(), /*isVulkan=*/true);
    if (failed(target) ||
        failed(failableParallelForEach(
            &getContext(),
            llvm::to_vector(getOperation().getOps<gpu::GPUModuleOp>()),
            [&](gpu::GPUModuleOp kernels) {
              return lowerKernels(kernels, **target);
            })))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
