//===- Stages.cpp - The passes, in order ----------------------------------===//

#include "Stages.h"

#include "bquant/Conversion/GpuToNVVM/GpuToNVVM.h"
#include "bquant/Conversion/GpuToSPIRV/GpuToSPIRV.h"
#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Pipeline/Compiler.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_REGISTRATION
#include "bquant/Passes.h.inc"

static void addPrepareFunctions(OpPassManager &passes) {
  passes.addPass(createInlineCallsPass());
  passes.addNestedPass<func::FuncOp>(createBoxOperandsPass());
}

void addConvertToLinalg(OpPassManager &passes) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createNormalizeContractionsPass());
  functions.addPass(createExpandMatmulsPass());
}

void addSelectSchedule(OpPassManager &passes,
                       const ChooseSchedulesPassOptions &options,
                       bool *usesTuning) {
  passes.addNestedPass<func::FuncOp>(createFormDispatchesPass());
  passes.addPass(createChooseSchedulesPass(options, usesTuning));
}

static std::unique_ptr<Pass> createLastStage(StringRef target) {
  return findVulkanTarget(target) ? createConvertBQuantToSPIRVPass()
                                  : createConvertBQuantToNVVMPass();
}

void addBuildKernels(OpPassManager &passes) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  for (auto create : std::initializer_list<std::unique_ptr<Pass> (*)()>{
           createExpandVariantsPass, createAssignBuffersPass,
           createDistributePass, createLowerJobsPass, createLowerSlicesPass,
           createLowerTransfersPass, createLowerRingsPass,
           createLowerHelpersPass, createLowerMapsPass,
           createMergeLaunchesPass})
    functions.addPass(create());
  passes.addPass(createOutlineKernelsPass());
}

namespace {
/// The last stage, where only the module can tell which that is.
struct ConvertForTarget
    : PassWrapper<ConvertForTarget, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ConvertForTarget)

  void getDependentDialects(DialectRegistry &registry) const override {
    registerKernelDialects(registry);
    registerSpirvDialect(registry);
  }

  void runOnOperation() override {
    OpPassManager passes(ModuleOp::getOperationName());
    passes.addPass(createLastStage(getRecordedTarget(getOperation()).name));
    if (failed(runPipeline(passes, getOperation())))
      signalPassFailure();
  }
};
} // namespace

void addAllStages(OpPassManager &passes, ArrayRef<std::string> shape,
                  const ChooseSchedulesPassOptions &options, bool *usesTuning) {
  addPrepareFunctions(passes);
  passes.addPass(
      createSpecializeShapesPass({llvm::to_vector_of<std::string>(shape)}));
  addConvertToLinalg(passes);
  addSelectSchedule(passes, options, usesTuning);
  addBuildKernels(passes);
  if (options.target.empty())
    passes.addPass(std::make_unique<ConvertForTarget>());
  else
    passes.addPass(createLastStage(options.target));
}

namespace {
template <typename Derived>
struct ScheduleFlags : PassPipelineOptions<Derived> {
  mlir::detail::PassOptions::Option<std::string> target{
      *this, "target",
      llvm::cl::desc(
          "The GPU; by default the module's bquant.target, or sm_90")};
  mlir::detail::PassOptions::Option<bool> batchInvariant{
      *this, "batch-invariant",
      llvm::cl::desc(
          "Give each of 1 to 16 columns the bits it would get alone")};
  mlir::detail::PassOptions::Option<std::string> tuning{
      *this, "tuning", llvm::cl::desc("A file of quant-tune")};

  ChooseSchedulesPassOptions get() const {
    return {target, batchInvariant, tuning};
  }
};

struct SelectFlags : ScheduleFlags<SelectFlags> {};

struct PipelineFlags : ScheduleFlags<PipelineFlags> {
  ListOption<std::string> shape{*this, "shape",
                                llvm::cl::desc("Sizes, each as NAME=VALUE")};
};
} // namespace

void registerPasses() {
  registerBQuantPasses();
  PassPipelineRegistration<>("convert-bquant-to-linalg",
                             "Writes every product in one form of linalg",
                             [](OpPassManager &passes) {
                               addPrepareFunctions(passes);
                               addConvertToLinalg(passes);
                             });
  PassPipelineRegistration<SelectFlags>(
      "bquant-select-schedule", "Forms dispatches, and schedules the products",
      [](OpPassManager &passes, const SelectFlags &flags) {
        addSelectSchedule(passes, flags.get());
      });
  PassPipelineRegistration<>(
      "bquant-build-kernels",
      "Turns each function into GPU kernels and a launcher",
      [](OpPassManager &passes) {
        // Schedules may stand on plain linalg, too.
        passes.addNestedPass<func::FuncOp>(createFormDispatchesPass());
        addBuildKernels(passes);
      });
  PassPipelineRegistration<PipelineFlags>(
      "bquant-pipeline", "Runs every stage, from bquant ops to nvvm or spirv",
      [](OpPassManager &passes, const PipelineFlags &flags) {
        addAllStages(passes, llvm::to_vector(flags.shape), flags.get());
      });
}

} // namespace bquant
