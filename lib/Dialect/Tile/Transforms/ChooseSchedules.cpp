//===- ChooseSchedules.cpp - Schedules by the cost model, or a file -------===//

#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "bquant/Passes.h"
#include "bquant/Schedule/ScheduleChoice.h"
#include "bquant/Schedule/TuningFile.h"
#include "mlir/IR/Threading.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_CHOOSESCHEDULESPASS
#include "bquant/Passes.h.inc"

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
  if (!product.op.getKernels().empty())
    return success();
  ScheduleOptions options = getScheduleOptions(product.op);
  options.batchInvariant |= batchInvariant;
  Schedules given = getSchedules(product.op);
  FailureOr<Schedules> schedules =
      chooseSchedules(product, target, given, options);
  if (succeeded(schedules) && given.empty() && !options.batchInvariant) {
    Schedules tuned = applyTuning(tuning, product, target, *schedules);
    if (!tuned.empty())
      isTuned = true;
    if (!tuned.empty() &&
        failed(schedules = chooseSchedules(product, target, tuned, options)))
      return emitError(product.op.getLoc())
             << "the tuning file's schedule for '" << describeProduct(product)
             << "' cannot run here; remove it or tune again";
  }
  if (failed(schedules))
    return failure();
  setSchedules(product.op, *schedules);

  return success();
}

namespace {

struct ChooseSchedules : impl::ChooseSchedulesPassBase<ChooseSchedules> {
  using Base::Base;

  /// Takes the place of the warning, if it is set.
  bool *usesTuning = nullptr;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<const Target *> found = recordTarget(module, target);
    if (failed(found))
      return signalPassFailure();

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

} // namespace

std::unique_ptr<Pass>
createChooseSchedulesPass(const ChooseSchedulesPassOptions &options,
                          bool *usesTuning) {
  auto pass = std::make_unique<ChooseSchedules>(options);
  pass->usesTuning = usesTuning;
  return pass;
}

} // namespace bquant
