//===- Session.cpp - Runs, checks and times each case ---------------------===//

#include "Session.h"
#include "bquant/Checkpoint/Checkpoint.h"
#include "bquant/Runner/Cpu.h"
#include "bquant/Runner/Npy.h"
#include "bquant/Runtime/Executable.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

#include <set>

using namespace llvm;

namespace bquant::run {

/// Such as "gemv M=128,K=256 N=8".
static std::string getLabel(const Build &build, StringRef sizes = "") {
  std::string label = makePrintable(build.options.function);
  for (const std::string &part : {join(build.options.shape, ","), sizes.str()})
    if (!part.empty())
      label += " " + part;
  return label;
}

static std::string quoteCsv(StringRef text) {
  if (text.find_first_of(",\"\r\n") == StringRef::npos)
    return text.str();
  return "\"" + join(split(text, '"'), "\"\"") + "\"";
}

static Error writeText(StringRef path, StringRef text) {
  return writeToOutput(path, [&](raw_ostream &os) {
    os << text;
    return Error::success();
  });
}

raw_ostream &Session::report() const {
  bool isTaken = flags.csv == "-" || is_contained(flags.outputs, "-");
  return isTaken ? errs() : outs();
}

void Session::reportFailure(StringRef label, Error error) {
  ++failed;
  WithColor::error(errs(), "quant-run")
      << label << ": " << toString(std::move(error)) << '\n';
}

uint32_t Session::getCallFlags() const {
  return flags.noDependentLaunch ? BQUANT_NO_OVERLAP : BQUANT_WEIGHTS_READY;
}

Error Session::runAll(const Builds &builds) {
  for (const NamedSizes &sizes : setup.sweep)
    for (const std::string &name : make_first_range(sizes))
      if (none_of(seq(builds.size()), [&](size_t index) {
            const Build &build = builds.get(index);
            return build.failed ||
                   is_contained(build.getFunction().sizes, name);
          }))
        return createStringError("no function has a run-time size called " +
                                 quoteName(name));
  for (size_t index = 0; index < builds.size() && !isCardLost(); ++index)
    runBuild(builds.get(index));

  if (flags.csv == "-")
    outs() << csv;
  if (isCardLost())
    return createStringError("stopped, since the card can run nothing more");
  if (failed)
    return createStringError(
        formatv("{0} of {1} cases failed", failed, failed + passed));
  return Error::success();
}

static void printStatistics(const sim::Statistics &statistics,
                            raw_ostream &os) {
  os << formatv("{0,12} {1,12}  {2}\n", "executed", "wavefronts", "opcode");
  for (const auto &[opcode, count] : statistics)
    os << formatv("{0,12} {1,12}  {2}\n", count.executed, count.wavefronts,
                  opcode);
}

void Session::runBuild(const Build &build) {
  if (build.failed)
    return reportFailure(getLabel(build), createStringError("cannot compile"));
  if (setup.device == Device::Host)
    return runSweep(build, [&](const Operands &operands) {
      return runOnHost(build.host, operands);
    });

  if (setup.device == Device::Sim) {
    std::string error;
    std::unique_ptr<sim::Module> module =
        sim::Module::load(build.gpu.ptx, error);
    if (!module)
      return reportFailure(getLabel(build), createStringError(error));
    runSweep(build, [&](const Operands &operands) {
      return runInSimulator(*module, build.getFunction(), operands,
                            flags.smCount);
    });
    if (flags.stats)
      printStatistics(module->getStatistics(), report());
    return;
  }

  std::optional<Executable> executable;
  const bquant_function *function =
      setup.library
          ? bquant_find_function(setup.library, build.options.function.c_str())
          : &executable.emplace(build.gpu, build.getFunction()).get();
  auto run = [&](const Operands &operands) {
    return setup.card->run(*function, operands, getCallFlags());
  };
  runSweep(build, run, function);
}

void Session::runSweep(const Build &build, Runner run,
                       const bquant_function *onCard) {
  const Function &function = build.getFunction();
  std::optional<Operands> previous;
  std::set<NamedSizes> done;
  for (NamedSizes sizes : setup.sweep) {
    std::erase_if(sizes, [&](const auto &size) {
      return !is_contained(function.sizes, size.first);
    });
    if (!done.insert(sizes).second || isCardLost())
      continue;
    Expected<Operands> operands =
        bindOperands(setup.module, function,
                     {sizes,
                      setup.checkpoint,
                      {flags.inputs.begin(), flags.inputs.end()},
                      flags.seed,
                      flags.distribution},
                     previous ? &*previous : nullptr);
    if (!operands) {
      reportFailure(getLabel(build), operands.takeError());
      continue;
    }
    previous = *operands;
    std::string label = getLabel(build, formatSizes(function, operands->sizes));
    if (Error error = runCase(build, *operands, run, onCard, label))
      reportFailure(label, std::move(error));
    else
      ++passed;
    report().flush();
  }
}

Error Session::runCase(const Build &build, const Operands &operands, Runner run,
                       const bquant_function *onCard, StringRef label) {
  SmallVector<size_t> resultPositions;
  for (auto [position, operand] : enumerate(operands.buffers))
    if (operand.buffer.isResult)
      resultPositions.push_back(position);
  if (flags.outputs.size() > resultPositions.size())
    return createStringError("no result is left for " +
                             quoteName(flags.outputs[resultPositions.size()]));
  SmallVector<std::pair<StringRef, Reference>, 2> references;
  if (!flags.expected.empty())
    if (Error error =
            Reference::read(flags.expected, operands)
                .moveInto(
                    references.emplace_back("expect", Reference()).second))
      return error;

  Expected<Operands> results = run(operands);
  if (!results)
    return results.takeError();
  if (flags.needsReference())
    if (Error error =
            Reference::compute(setup.module, build.options, build.reference,
                               operands, flags.samples)
                .moveInto(
                    references.emplace_back("verify", Reference()).second))
      return error;
  // A wrong result is still written, so that it can be looked into.
  for (auto [path, position] : zip(flags.outputs, resultPositions))
    if (Error error = writeNpy(path, results->buffers[position]))
      return error;

  if (references.empty())
    report() << label << ": ran\n";
  for (const auto &[name, reference] : references) {
    Verdict verdict = reference.check(*results, getTolerance(build));
    if (!verdict.passed)
      return createStringError(name + " FAILED: " + verdict.summary);
    report() << label << ": " << name << " passed: " << verdict.summary << '\n';
  }
  return flags.bench ? time(*onCard, operands, label) : Error::success();
}

Tolerance Session::getTolerance(const Build &build) const {
  Tolerance tolerance =
      getDefaultTolerance(setup.module, build.options.function);
  if (flags.maxError.getNumOccurrences())
    tolerance.squaredError = flags.maxError;
  if (flags.rtol.getNumOccurrences())
    tolerance.relative = flags.rtol;
  if (flags.atol.getNumOccurrences())
    tolerance.absolute = flags.atol;
  return tolerance;
}

Error Session::time(const bquant_function &function, const Operands &operands,
                    StringRef label) {
  Expected<Timing> timing =
      setup.card->time(function, operands, {getCallFlags(), flags.benchTime});
  if (!timing)
    return timing.takeError();
  Workload work = describeWorkload(operands);
  double rate =
      work.bytes ? static_cast<double>(work.bytes) / timing->chained / 1e3 : 0;
  report() << formatv("{0}: {1:f2} us, {2:f0} GB/s, {3:p1} of the ceiling; "
                      "{4:f2} us alone on a cold cache\n",
                      label, timing->chained, rate,
                      rate / setup.card->getProperties().ceiling, timing->lone);
  csv += formatv("{0},{1},{2},{3},{4},{5:f2},{6:f0},{7:f2},{8}\n",
                 quoteCsv(work.format), work.rows, work.depth, work.columns,
                 work.bytes, timing->chained, rate, timing->lone,
                 quoteCsv(function.name));
  // Written anew each time, so that an interrupted run keeps what it measured.
  if (flags.csv.empty() || flags.csv == "-")
    return Error::success();
  return writeText(flags.csv, csv);
}

} // namespace bquant::run
