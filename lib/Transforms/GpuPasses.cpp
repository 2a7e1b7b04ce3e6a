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

void warnOfUnusedTuning(MLIRContext *context, StringRef path) {
  emitWarning(UnknownLoc::get(context))
      << "no entry of the tuning file '" << path
      << "' applies; one must match a product's target, formats, sizes and "
         "columns";
}

/// `chosen` with the tuned schedules in it. Empty if none serves a column count
/// that the product can have.
static Schedules applyTuning(const TuningFile &tuning, const Product &product,
                             const Target &target, Schedules chosen) {
  Schedules tuned = findTuned(tuning, target.name, product);
  int64_t most = chosen.back().maxColumns;
  if (!tuned.empty() && most != 0) {
    // The last schedule is cut short, and what serves its columns may be tuned
    // at more.
    Schedules ranges = mergeTuned(getDefaultRanges(product, target), tuned);
    Schedule last = *findServing(ranges, most);
    bool isLastTuned = llvm::is_contained(tuned, last);
    bool isFixed = getScheduledColumns(product).getConstant().has_value();
    llvm::erase_if(tuned, [&](const Schedule &schedule) {
      return isFixed || schedule.maxColumns >= most;
    });
    last.maxColumns = most;
    if (isLastTuned)
      tuned.push_back(last);
  }
  return tuned.empty() ? tuned : mergeTuned(std::move(chosen), tuned);
}

static LogicalResult selectSchedule(const Product &product,
                                    const Target &target, bool batchInvariant,
                                    const TuningFile &tuning,
                                    std::atomic<bool> &isTuned) {
  ScheduleOptions options = getOptions(product);
  options.batchInvariant |= batchInvariant;
  Schedules given = getSchedules(product.contraction);
  FailureOr<Schedules> schedules =
      chooseSchedules(product, target, given, options);
  if (succeeded(schedules) && given.empty() && !options.batchInvariant) {
    Schedules tuned = applyTuning(tuning, product, target, *schedules);
    if (!tuned.empty())
      isTuned = true;
    if (!tuned.empty() &&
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

  /// Takes the place of the warning, if it is set.
  bool *usesTuning = nullptr;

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
    std::atomic<bool> isTuned = false;
    auto schedule = [&](func::FuncOp function) {
      return forEachProduct(function, [&](const Product &product) {
        return selectSchedule(product, **found, batchInvariant, *tuned,
                              isTuned);
      });
    };
    if (failed(failableParallelForEach(&getContext(),
                                       getSourceFunctions(module), schedule)))
      signalPassFailure();
    else if (usesTuning)
      *usesTuning = isTuned;
    else if (!tuning.empty() && !isTuned)
      warnOfUnusedTuning(&getContext(), tuning);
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

std::unique_ptr<Pass>
createSelectSchedulePass(const SelectSchedulePassOptions &options,
                         bool *usesTuning) {
  auto pass = std::make_unique<SelectSchedule>(options);
  pass->usesTuning = usesTuning;
  return pass;
}

} // namespace bquant
