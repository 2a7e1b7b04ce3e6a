//===- quant-tune.cpp - Searches for schedules on the card ----------------===//

#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Dialect/BQuant/IR/ScheduleFields.h"
#include "bquant/Pipeline/ToolContext.h"
#include "bquant/Support/Output.h"
#include "bquant/Support/Tool.h"
#include "bquant/Tuner/Tuner.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"
#include <set>

using namespace llvm;
using namespace bquant;
using Clock = std::chrono::steady_clock;

namespace {

struct Flags {
  cl::OptionCategory category{"quant-tune options"};
  cl::opt<std::string> input{cl::Positional, cl::Required,
                             cl::desc("<.mlir file>"), cl::cat(category)};
  cl::opt<std::string> output{
      "o", cl::init("tuning.json"), cl::value_desc("file"), cl::cat(category),
      cl::desc("The tuning file to write or add to (default: tuning.json)")};
  cl::opt<std::string> target{"target", cl::value_desc("sm_XX"),
                              cl::desc("The target (default: the card's)"),
                              cl::cat(category)};
  cl::list<std::string> functions{
      "function", cl::CommaSeparated, cl::value_desc("name,..."),
      cl::desc("The functions to tune (default: all)"), cl::cat(category)};
  cl::list<std::string> shapes{
      "shape", cl::value_desc("M=4096,K=4096"), cl::cat(category),
      cl::desc("Sizes to fix at compile time, as for quant-run")};
  cl::list<std::string> sizes{
      "size", cl::value_desc("N=1,8"), cl::cat(category),
      cl::desc("Dynamic sizes to tune at, as for quant-run (default: 1)")};
  cl::opt<double> budget{"budget", cl::init(60), cl::value_desc("seconds"),
                         cl::desc("The time for all searches (default: 60)"),
                         cl::cat(category)};
  cl::opt<std::string> log{"log", cl::value_desc("file"), cl::cat(category),
                           cl::desc("Write each candidate's time as CSV")};
};

/// The searches of one run, and the files that they write.
class Session {
public:
  explicit Session(const Flags &flags) : flags(flags) {}

  Error run(mlir::ModuleOp module);

private:
  Error openFiles();
  Error addTasks(mlir::ModuleOp module, const CompileOptions &options,
                 ArrayRef<NamedSizes> sizes);
  Error listTasks(mlir::ModuleOp module);
  Error search(size_t position, Clock::time_point deadline);
  void record(const Trial &trial);
  /// Writes what has been found so far.
  Error save(bool isFinal);

  const Flags &flags;
  std::unique_ptr<Card> card;
  std::vector<mlir::OwningOpRef<mlir::ModuleOp>> modules;
  std::vector<TuningTask> tasks;
  std::set<TuningKey> searched;
  TuningFile file;
  std::optional<OutputLog> log;
  /// The rows that `log` lacks.
  std::string unlogged;
};

} // namespace

/// Short, as a search times hundreds of candidates.
static constexpr double kTimingSeconds = 0.005;
static constexpr double kLongestBudget = 1e7;

Error Session::openFiles() {
  if (Error error = checkOutputs({flags.output, flags.log}, {flags.input}))
    return error;
  if (sys::fs::exists(flags.output) && !isStream(flags.output))
    if (Error error = readTuningFile(flags.output).moveInto(file))
      return error;
  if (flags.log.empty())
    return Error::success();
  std::string heading = "product,columns,us";
  for (const ScheduleField &field : getScheduleFields())
    heading += "," + field.name.str();
  log.emplace(flags.log, heading + '\n');
  return Error::success();
}

Error Session::save(bool isFinal) {
  // A stream cannot take back an earlier version.
  if (isFinal == isStream(flags.output))
    if (Error error = writeTuningFile(flags.output, file))
      return error;
  return log ? log->append(std::exchange(unlogged, "")) : Error::success();
}

Error Session::addTasks(mlir::ModuleOp module, const CompileOptions &options,
                        ArrayRef<NamedSizes> sizes) {
  mlir::ModuleOp lowered =
      *modules.emplace_back(lowerToLinalg(module, options));
  FailureOr<unsigned> count;
  if (lowered)
    count = countProducts(lowered);
  if (failed(count))
    return createStringError("cannot tune '" + options.function + "'");
  lowered->setAttr(kTargetAttrName,
                   mlir::StringAttr::get(module.getContext(), options.target));
  for (const NamedSizes &values : sizes)
    for (unsigned product : seq(*count))
      tasks.push_back({lowered, product, values});
  return Error::success();
}

Error Session::listTasks(mlir::ModuleOp module) {
  std::vector<NamedSizes> shapes, sizes;
  if (Error error = joinErrors(parseSizeSweep(flags.shapes).moveInto(shapes),
                               parseSizeSweep(flags.sizes).moveInto(sizes)))
    return error;
  std::vector<std::string> functions(flags.functions.begin(),
                                     flags.functions.end());
  if (functions.empty())
    for (mlir::func::FuncOp function : getSourceFunctions(module))
      functions.push_back(function.getName().str());
  for (const std::string &function : functions) {
    for (const NamedSizes &shape : shapes) {
      CompileOptions options{.target = flags.target.empty()
                                           ? card->getProperties().target
                                           : flags.target,
                             .function = function};
      for (const auto &[name, value] : shape)
        options.shape.push_back(name + "=" + std::to_string(value));
      if (Error error = addTasks(module, options, sizes))
        return error;
    }
  }
  if (tasks.empty())
    return createStringError("there is no product to tune");
  return Error::success();
}

void Session::record(const Trial &trial) {
  if (!trial.problem.empty())
    WithColor::warning(errs(), "quant-tune")
        << "skipped the schedule " << formatSchedule(trial.schedule) << ": "
        << trial.problem << '\n';
  if (!log || !trial.problem.empty())
    return;
  // A product's description has its quotes escaped already.
  unlogged += formatv("\"{0}\",{1},{2:f2}", trial.key.product,
                      trial.key.columns, trial.time);
  for (const ScheduleField &field : getScheduleFields())
    unlogged += "," + field.format(trial.schedule);
  unlogged += '\n';
}

Error Session::search(size_t position, Clock::time_point deadline) {
  std::optional<TuningKey> current;
  int64_t trials = 0;
  auto showProgress = [&](char end) {
    const TuningResult &result = file.at(*current);
    errs() << formatv("[{0}/{1}] {2}, {3} column{4}: {5:f2} -> {6:f2} us, {7} "
                      "tried{8}",
                      position + 1, tasks.size(), current->product,
                      current->columns, current->columns == 1 ? "" : "s",
                      result.defaultTime, result.time, trials, end);
  };
  auto wants = [&](const TuningKey &key) {
    if (searched.insert(key).second)
      current = key;
    return current.has_value();
  };
  auto onTrial = [&](const Trial &trial) {
    record(trial);
    if (++trials > 1 && errs().is_displayed())
      showProgress('\r');
  };
  auto onGain = [&](const TuningKey &key, const TuningResult &result) {
    file[key] = result;
    return save(/*isFinal=*/false);
  };
  if (Error error =
          tune(tasks[position], *card,
               {.deadline = deadline,
                .timing = {.seconds = kTimingSeconds, .wantsLone = false},
                .known = &file,
                .wants = wants,
                .onTrial = onTrial,
                .onGain = onGain}))
    return error;
  if (current)
    showProgress('\n');
  return Error::success();
}

Error Session::run(mlir::ModuleOp module) {
  if (!(flags.budget >= 0 && flags.budget <= kLongestBudget))
    return createStringError(
        formatv("--budget takes 0 to {0:f0} seconds", kLongestBudget));
  Clock::time_point end =
      Clock::now() +
      std::chrono::round<Clock::duration>(
          std::chrono::duration<double>(flags.budget.getValue()));
  if (Error error = Card::open().moveInto(card))
    return error;
  if (Error error = listTasks(module))
    return error;
  if (Error error = openFiles())
    return error;
  // What one search leaves of its share goes to the others.
  for (size_t position : seq(tasks.size())) {
    Clock::time_point now = Clock::now();
    auto remaining = static_cast<int64_t>(tasks.size() - position);
    if (Error error = search(position, now + (end - now) / remaining))
      return joinErrors(std::move(error), save(/*isFinal=*/true));
  }
  return save(/*isFinal=*/true);
}

int main(int argc, char **argv) {
  Tool program("quant-tune", argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(
      argc, argv, "Finds the fastest schedules on this machine's GPU\n");
  ToolContext tool;
  mlir::OwningOpRef<mlir::ModuleOp> module = tool.parse(flags.input);
  if (!module)
    return 1;
  return program.finish(Session(flags).run(*module));
}
