//===- Tuner.cpp - Finds fast schedules by timing them --------------------===//

#include "bquant/Tuner/Tuner.h"

#include "Candidates.h"
#include "bquant/Dialect/BQuant/IR/ScheduleFields.h"
#include "bquant/Runner/Steps.h"
#include "bquant/Runtime/Executable.h"
#include "bquant/Schedule/ScheduleChoice.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using llvm::createStringError;
using llvm::Error;
using llvm::Expected;

namespace bquant {

/// A smaller gain than this is taken for noise.
static constexpr double kLeastGain = 0.005;

namespace {

class Search {
public:
  Search(const TuningTask &task, const Product &product, const Target &target,
         Card &card, const TunerOptions &options)
      : task(task), product(product), target(target), card(card),
        options(options) {}

  Error run();

private:
  Error findColumns(const HostProgram &host);
  Expected<Schedule> getDefault();
  /// Times the default, and sets up what candidates are checked against.
  Error start(const HostProgram &host);
  Error verify(const Schedule &schedule, const Function &function,
               const Operands &results);
  Expected<double> measure(const Schedule &schedule,
                           const Candidate &candidate);
  /// Gives those of `schedules` that beat the best before them, fastest first.
  Expected<Schedules> tryAll(Schedules schedules);
  Error accept(const Schedule &schedule, double time);
  Schedules combine(const Schedule &base, const Schedules &gains);
  bool canRun(const Schedule &schedule);
  bool hasTime() const {
    return std::chrono::steady_clock::now() < options.deadline;
  }

  const TuningTask &task;
  const Product &product;
  const Target &target;
  Card &card;
  const TunerOptions &options;

  TuningKey key;
  Operands operands;
  std::optional<Reference> reference;
  Tolerance tolerance;
  CandidateCompiler compiler;
  Schedules tried;
  TuningResult best;
};

} // namespace

Error Search::findColumns(const HostProgram &host) {
  Expected<Operands> bound =
      bindOperands(task.module, host.program.functions.front(), {task.sizes});
  if (!bound)
    return bound.takeError();
  operands = std::move(*bound);
  key = {target.name.str(), describeProduct(product),
         getScheduledColumns(product)
             .evaluate(operands.sizes, target.typicalSmCount)
             .value_or(0)};
  if (key.columns == 0)
    return createStringError("a product without columns cannot be timed");
  return Error::success();
}

Expected<Schedule> Search::getDefault() {
  FailureOr<Schedules> all = chooseSchedules(product, target, {}, {});
  if (failed(all))
    return createStringError("there is no schedule to start from");
  Schedule schedule = *findServing(*all, key.columns);
  schedule.maxColumns = key.columns;
  return schedule;
}

Error Search::verify(const Schedule &schedule, const Function &function,
                     const Operands &results) {
  auto runProbe = [&](ModuleOp probe,
                      const Operands &all) -> Expected<Operands> {
    Candidate candidate = compiler.start({probe, task.product}, schedule).get();
    if (!candidate.program)
      return createStringError(candidate.diagnostics);
    return card.run(
        Executable(*candidate.program, candidate.program->functions.front())
            .get(),
        all);
  };
  Verdict verdict = reference->check(results, tolerance);
  if (!verdict.passed)
    if (Error error = verifySteps(task.module, {.function = function.name},
                                  results, verdict, tolerance, runProbe)
                          .moveInto(verdict))
      return error;
  if (!verdict.passed)
    return createStringError("its result is wrong: " + verdict.summary);
  return Error::success();
}

Expected<double> Search::measure(const Schedule &schedule,
                                 const Candidate &candidate) {
  if (!candidate.program)
    return createStringError("it does not compile: " + candidate.diagnostics);
  Executable executable(*candidate.program,
                        candidate.program->functions.front());
  Expected<Operands> results = card.run(executable.get(), operands);
  if (!results)
    return results.takeError();
  if (Error error =
          verify(schedule, candidate.program->functions.front(), *results))
    return error;
  Expected<Timing> timing =
      card.time(executable.get(), operands, options.timing);
  if (!timing)
    return timing.takeError();
  return timing->chained;
}

Error Search::accept(const Schedule &schedule, double time) {
  best.schedule = schedule;
  best.time = time;
  TuningResult stored = best;
  stored.schedule.maxColumns = 0;
  return options.onGain(key, stored);
}

Error Search::start(const HostProgram &host) {
  Expected<Schedule> schedule = getDefault();
  if (!schedule)
    return schedule.takeError();
  std::shared_future<Candidate> future = compiler.start(task, *schedule);
  const Candidate &candidate = future.get();
  if (!candidate.program)
    return createStringError(candidate.diagnostics);
  const Function &function = candidate.program->functions.front();
  Expected<Operands> bound =
      bindOperands(task.module, function, {task.sizes}, &operands);
  if (!bound)
    return bound.takeError();
  operands = std::move(*bound);
  Expected<Operands> results =
      card.run(Executable(*candidate.program, function).get(), operands);
  if (!results)
    return createStringError("the default schedule fails: " +
                             toString(results.takeError()));
  Expected<Reference> expected =
      Reference::compute(task.module, {.function = function.name}, host,
                         operands, hasInfinity(*results) ? 0 : kDefaultSamples);
  if (!expected)
    return expected.takeError();
  reference = std::move(*expected);
  tolerance = getDefaultTolerance(task.module, function.name);

  Expected<double> time = measure(*schedule, candidate);
  if (!time)
    return createStringError("the default schedule fails: " +
                             toString(time.takeError()));
  tried.push_back(*schedule);
  options.onTrial({key, *schedule, *time});
  best = {*schedule, *time, *time};
  return Error::success();
}

Expected<Schedules> Search::tryAll(Schedules schedules) {
  std::vector<std::pair<Schedule, std::shared_future<Candidate>>> started;
  for (Schedule &schedule : schedules) {
    schedule.maxColumns = key.columns;
    if (llvm::is_contained(tried, schedule))
      continue;
    tried.push_back(schedule);
    started.emplace_back(schedule, compiler.start(task, schedule));
  }
  double before = best.time;
  std::multimap<double, Schedule> gains;
  for (const auto &[schedule, future] : started) {
    Expected<double> time = measure(schedule, future.get());
    Trial trial{key, schedule, time ? *time : 0, toString(time.takeError())};
    options.onTrial(trial);
    if (card.isLost())
      return createStringError("the card was lost under the schedule " +
                               formatSchedule(schedule));
    if (trial.time > 0 && trial.time < before * (1 - kLeastGain)) {
      gains.emplace(trial.time, schedule);
      if (trial.time < best.time)
        if (Error error = accept(schedule, trial.time))
          return error;
    }
    if (!hasTime())
      break;
  }
  auto ordered = llvm::make_second_range(gains);
  return Schedules(ordered.begin(), ordered.end());
}

bool Search::canRun(const Schedule &schedule) {
  ScopedDiagnosticHandler quiet(product.op.getContext(), [](Diagnostic &) {});
  return succeeded(chooseSchedules(product, target, {schedule}, {}));
}

/// The best step with the next best added, then the third, and so on. Gains in
/// different respects mostly add up, which saves a round for each.
Schedules Search::combine(const Schedule &base, const Schedules &gains) {
  Schedules combinations;
  Schedule sum = base;
  for (const Schedule &gain : gains) {
    Schedule next = sum;
    for (const ScheduleField &field : getScheduleFields())
      if (field.get(sum) == field.get(base))
        field.set(next, field.get(gain));
    if (canRun(next))
      combinations.push_back(sum = next);
  }
  return combinations;
}

Error Search::run() {
  FailureOr<HostProgram> host =
      compileForHost(task.module, {}, HostMode::Reference);
  if (failed(host))
    return createStringError("there is no reference to check against");
  if (Error error = findColumns(*host))
    return error;
  if (!options.wants(key))
    return Error::success();
  if (Error error = start(*host))
    return error;

  // What is stored is replaced only once it has lost to something.
  if (auto known = options.known->find(key); known != options.known->end()) {
    Schedule stored = known->second.schedule;
    if (Error error = tryAll({stored}).takeError())
      return error;
  }
  if (Error error = accept(best.schedule, best.time))
    return error;

  Schedules leaps;
  while (hasTime()) {
    Schedule base = best.schedule;
    llvm::append_range(leaps,
                       getNeighbours(product, target, base, key.columns));
    Expected<Schedules> gains = tryAll(std::move(leaps));
    if (!gains || gains->empty())
      return gains.takeError();
    leaps = combine(base, *gains);
  }
  return Error::success();
}

Error tune(const TuningTask &task, Card &card, const TunerOptions &options) {
  FailureOr<const Target *> target = resolveTarget(task.module, {});
  std::string problem = "the function does not compile";
  auto search = [&](const Product &product) {
    problem = toString(Search(task, product, **target, card, options).run());
    return success();
  };
  if (failed(target) || failed(visitProduct(task, search)) || !problem.empty())
    return createStringError(problem);
  return Error::success();
}

} // namespace bquant
