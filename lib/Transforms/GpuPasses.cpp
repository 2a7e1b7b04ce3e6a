//===- GpuPasses.cpp - The passes that depend on the target ---------------===//

#include "bquant/Codegen/ProductKernels.h"
#include "bquant/IR/Dialect.h"
#include "bquant/IR/ScheduleAttr.h"
#include "bquant/Kernels/Builders.h"
#include "bquant/Kernels/Launcher.h"
#include "bquant/Target/Lowering.h"
#include "bquant/Transforms/Passes.h"
#include "bquant/Tuning/TuningFile.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Threading.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_SELECTSCHEDULEPASS
#define GEN_PASS_DEF_BUILDKERNELSPASS
#define GEN_PASS_DEF_CONVERTBQUANTTONVVMPASS
#include "bquant/Transforms/Passes.h.inc"

FailureOr<const Target *> findTarget(ModuleOp module, StringRef name) {
  Attribute recorded = module->getAttr(kTargetAttrName);
  if (recorded && !isa<StringAttr>(recorded))
    return emitError(module.getLoc())
           << kTargetAttrName << " must be a string, not " << recorded;
  if (name.empty())
    name = recorded ? cast<StringAttr>(recorded).getValue() : "sm_90";
  llvm::Expected<const Target &> target = lookupTarget(name);
  if (!target)
    return emitError(module.getLoc(), toString(target.takeError()));
  bool hasKernels = llvm::any_of(module.getOps<func::FuncOp>(), isLauncher);
  if (hasKernels && recorded && cast<StringAttr>(recorded) != target->name)
    return emitError(module.getLoc())
           << "the kernels were built for " << recorded << ", not for " << name;
  return &*target;
}

static ScheduleOptions getOptions(const Product &product) {
  auto most =
      product.contraction->getAttrOfType<IntegerAttr>(kMaxColumnsAttrName);
  return {product.contraction->hasAttr(kBatchInvariantAttrName),
          most ? most.getInt() : 0};
}

static LogicalResult selectSchedule(const Product &product,
                                    const Target &target, bool batchInvariant,
                                    const TuningFile &tuning) {
  ScheduleOptions options = getOptions(product);
  options.batchInvariant |= batchInvariant;
  Schedules given = getSchedules(product.contraction);
  FailureOr<Schedules> schedules =
      chooseSchedules(product, target, given, options);
  if (succeeded(schedules) && given.empty() && !options.batchInvariant) {
    Schedules tuned = applyTuning(tuning, target.name, product, *schedules);
    if (tuned != *schedules &&
        failed(schedules = chooseSchedules(product, target, tuned, options)))
      return emitError(product.contraction->getLoc())
             << "the tuning file's schedule for '" << describeProduct(product)
             << "' cannot run here; remove it or tune again";
  }
  if (failed(schedules))
    return failure();
  setSchedules(product.contraction, *schedules);
  for (Operation *sibling : product.siblings)
    setSchedules(sibling, *schedules);
  return success();
}

static LogicalResult buildProduct(const Product &product, const Target &target,
                                  LaunchSequence &launches) {
  Schedules given = getSchedules(product.contraction);
  if (given.empty())
    return product.contraction->emitError(
        "the product has no schedule; run bquant-select-schedule first");
  // The text may have been edited since, so the schedule is checked again.
  FailureOr<Schedules> schedules =
      chooseSchedules(product, target, given, getOptions(product));
  if (failed(schedules))
    return failure();
  return emitProduct(product, *schedules, target, launches);
}

namespace {

struct SelectSchedule : impl::SelectSchedulePassBase<SelectSchedule> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<const Target *> found = findTarget(module, target);
    if (failed(found))
      return signalPassFailure();
    module->setAttr(kTargetAttrName,
                    StringAttr::get(&getContext(), (*found)->name));
    llvm::Expected<TuningFile> tuned =
        tuning.empty() ? TuningFile() : readTuningFile(tuning);
    if (!tuned) {
      emitError(UnknownLoc::get(&getContext()), toString(tuned.takeError()));
      return signalPassFailure();
    }
    auto schedule = [&](func::FuncOp function) {
      return forEachProduct(function, [&](const Product &product) {
        return selectSchedule(product, **found, batchInvariant, *tuned);
      });
    };
    if (failed(failableParallelForEach(&getContext(),
                                       getSourceFunctions(module), schedule)))
      signalPassFailure();
  }
};

struct BuildKernels : impl::BuildKernelsPassBase<BuildKernels> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registerKernelDialects(registry);
  }

  void runOnOperation() override {
    FailureOr<const Target *> target = findTarget(getOperation());
    if (failed(target))
      return signalPassFailure();
    getOperation()->setAttr(kTargetAttrName,
                            StringAttr::get(&getContext(), (*target)->name));
    auto emit = [&](const Product &product, LaunchSequence &launches) {
      return buildProduct(product, **target, launches);
    };
    if (failed(buildGpuKernels(getOperation(), **target, emit)))
      signalPassFailure();
  }
};

struct ConvertToNvvm : impl::ConvertBQuantToNVVMPassBase<ConvertToNvvm> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registerKernelDialects(registry);
  }

  void runOnOperation() override {
    for (func::FuncOp function : getSourceFunctions(getOperation())) {
      function.emitOpError("must first go through bquant-build-kernels");
      return signalPassFailure();
    }
    FailureOr<const Target *> target = findTarget(getOperation());
    if (failed(target) || failed(lowerToNvvm(getOperation(), **target)))
      signalPassFailure();
  }
};

} // namespace

} // namespace bquant
