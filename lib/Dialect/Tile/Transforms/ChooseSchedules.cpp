//===- ChooseSchedules.cpp - Schedules by the cost model, or a file -------===//

#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "bquant/Passes.h"
#include "bquant/Schedule/ScheduleChoice.h"
#include "bquant/Schedule/Shares.h"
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
static Schedules applyTuning(Schedules tuned, const Product &product,
                             const Target &target, Schedules chosen) {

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

namespace {
/// Schedules the products of one function.
class Scheduler {
public:
  Scheduler(const Target &target, bool batchInvariant, const TuningFile &tuning,
            std::atomic<bool> &isTuned)
      : target(target), batchInvariant(batchInvariant), tuning(tuning),
        isTuned(isTuned) {}

  LogicalResult run(func::FuncOp function);

private:
  FailureOr<Schedules> choose(const Product &product, ScheduleOptions options);
  LogicalResult chooseForTeam(ArrayRef<Product> team);
  void noteOverlap(const Product &product, const Schedule &schedule);

  const Target &target;
  bool batchInvariant;
  const TuningFile &tuning;
  std::atomic<bool> &isTuned;
  bool isChain = false;
  Overlap overlap = Overlap::Unset;
  /// Whether a schedule so far lets the next kernel join it, and whether one
  /// leaves no room for that.
  bool hasEarly = false, fillsSm = false;
  DenseMap<Operation *, Schedules> chosen;
};
} // namespace

FailureOr<Schedules> Scheduler::choose(const Product &product,
                                       ScheduleOptions options) {
  Schedules given = getSchedules(product.op);
  Schedules tuned = findTuned(tuning, target.name, product);
  // A tuned schedule must not take over the ranges below its own.
  options.mergesRanges = tuned.empty();
  FailureOr<Schedules> schedules =
      chooseSchedules(product, target, given, options);
  if (failed(schedules) || !given.empty() || options.batchInvariant)
    return schedules;
  tuned = applyTuning(std::move(tuned), product, target, *schedules);
  if (tuned.empty())
    return schedules;
  isTuned = true;
  if (failed(schedules = chooseSchedules(product, target, tuned, options)))
    return emitError(product.op.getLoc())
           << "the tuning file's schedule for '" << describeProduct(product)
           << "' cannot run here; remove it or tune again";
  return schedules;
}

void Scheduler::noteOverlap(const Product &product, const Schedule &schedule) {
  GeometryCache cache(product, target);
  Geometry geometry = llvm::cantFail(Geometry::get(cache, schedule));
  hasEarly |= schedule.overlap == Overlap::Early;
  fillsSm |=
      2 * schedule.blocksPerSm * geometry.shared.used > target.sharedBytesPerSm;
}

/// The largest product goes first, and the others fit their blocks to its.
LogicalResult Scheduler::chooseForTeam(ArrayRef<Product> team) {
  SmallVector<int64_t> shares = guessShares(team, target);
  auto order = llvm::to_vector(llvm::seq(team.size()));
  llvm::sort(order, [&](size_t lhs, size_t rhs) {
    return std::pair(shares[lhs], rhs) > std::pair(shares[rhs], lhs);
  });
  Schedules leader;
  for (size_t i : order) {
    const Product &product = team[i];
    if (!product.op.getKernels().empty())
      continue;
    ScheduleOptions options = getScheduleOptions(product.op);
    options.batchInvariant |= batchInvariant;
    options.share = shares[i];
    options.leader = leader.empty() ? nullptr : &leader;
    // A layer takes one launch for each step of a token.
    if (isChain || team.size() > 1 || product.epilogue.mixedSlots)
      options.preferred = {
          .packing = Packing::Fused, .overlap = overlap, .splitDepth = 1};
    FailureOr<Schedules> schedules = choose(product, options);
    if (failed(schedules))
      return failure();
    noteOverlap(product, schedules->front());
    chosen[product.op] = *schedules;
    if (leader.empty())
      leader = *schedules;
  }
  return success();
}

LogicalResult Scheduler::run(func::FuncOp function) {
  isChain = llvm::count_if(function.getOps<ProductOp>(),
                           [](ProductOp op) { return !op.getBeside(); }) > 1;
  auto visit = [&](ArrayRef<Product> team) { return chooseForTeam(team); };
  if (failed(forEachTeam(function, visit)))
    return failure();
  // After a kernel that fills its SMs, two early blocks would go to each SM
  // that it leaves first, and none to the last.
  if (isChain && hasEarly && fillsSm) {
    overlap = Overlap::None;
    if (failed(forEachTeam(function, visit)))
      return failure();
  }
  for (const auto &[op, schedules] : chosen)
    setSchedules(op, schedules);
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
      return Scheduler(**found, batchInvariant, *tuned, isTuned).run(function);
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
