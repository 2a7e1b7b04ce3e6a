//===- Session.cpp - Runs, checks and times each case ---------------------===//

#include "Session.h"

#include "Layers.h"
#include "bquant/Checkpoint/Checkpoint.h"
#include "bquant/Passes.h"
#include "bquant/Runner/Cpu.h"
#include "bquant/Runner/Npy.h"
#include "bquant/Runner/Steps.h"
#include "bquant/Runtime/Executable.h"
#include "bquant/Support/ScratchFolder.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"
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

void Session::reportTensors(const Operands &operands, StringRef label) {
  SmallVector<std::string> names;
  for (const Operand &operand : operands.buffers)
    if (!operand.buffer.isResult && !operand.buffer.tensor.empty()) {
      tensorsRead.insert(operand.buffer.tensor);
      names.push_back(quoteName(operand.buffer.tensor));
    }
  report() << label << ": read " << join(names, ", ") << '\n';
}

/// Says what was given, but played no part.
void Session::reportCoverage(const Builds &builds) const {
  StringSet<> served;
  bool mayBeTuned = flags.tuning.empty();
  for (size_t index : seq(builds.size())) {
    const Build &build = builds.get(index);
    served.insert_range(getServedTensors(setup.module, build.options.function));
    mayBeTuned |= build.failed || build.gpu.isTuned;
  }
  report().flush();
  if (!mayBeTuned)
    warnOfUnusedTuning(setup.module->getContext(), flags.tuning);
  size_t taken = count_if(served.keys(), [&](StringRef name) {
    return tensorsRead.contains(name);
  });
  if (setup.checkpoint && served.size() > 1)
    WithColor::note(errs(), "quant-run")
        << "took " << taken << " of the " << served.size()
        << " weights that the functions serve"
        << (flags.allTensors || taken == served.size()
                ? "\n"
                : "; --all-tensors takes all\n");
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
    if (Error error = runBuild(builds.get(index)))
      reportFailure(getLabel(builds.get(index)), std::move(error));
  reportCoverage(builds);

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

Error Session::withRunner(
    const Build &build, const Library *library,
    function_ref<Error(Runner, const bquant_function *)> use) {
  if (build.failed)
    return createStringError("cannot compile");
  if (setup.device == Device::Host)
    return use(
        [&](const Operands &operands) {
          return runOnHost(build.host, operands);
        },
        nullptr);

  if (setup.device == Device::Sim) {
    if (!build.gpu.spirv.empty())
      return createStringError(
          "the simulator runs no code for Vulkan; use --device=vulkan");
    std::string problem;
    std::unique_ptr<sim::Module> module =
        sim::Module::load(build.gpu.ptx, problem);
    if (!module)
      return createStringError(problem);
    Error error = use(
        [&](const Operands &operands) {
          return runInSimulator(*module, build.getFunction(), operands,
                                flags.smCount);
        },
        nullptr);
    if (flags.stats && !isProbing)
      printStatistics(module->getStatistics(), report());
    return error;
  }

  std::optional<Executable> executable;
  const bquant_function *function =
      library ? bquant_find_function(library->kernels,
                                     build.options.function.c_str())
              : &executable.emplace(build.gpu, build.getFunction()).get();
  return use(
      [&](const Operands &operands) {
        return setup.card->run(*function, operands, getCallFlags());
      },
      function);
}

Error Session::runBuild(const Build &build) {
  return withRunner(build, setup.library,
                    [&](Runner run, const bquant_function *onCard) -> Error {
                      std::vector<TensorRenames> layers(1);
                      if (flags.allTensors)
                        if (Error error =
                                listLayers(*setup.checkpoint, flags.schemes,
                                           setup.module, build.getFunction())
                                    .moveInto(layers))
                          return error;
                      for (const TensorRenames &layer : layers)
                        runSweep(build, layer, run, onCard);
                      return Error::success();
                    });
}

void Session::runSweep(const Build &build, const TensorRenames &layer,
                       Runner run, const bquant_function *onCard) {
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
                      flags.distribution,
                      layer},
                     previous ? &*previous : nullptr);
    if (!operands) {
      reportFailure(getLabel(build), operands.takeError());
      continue;
    }
    previous = *operands;
    std::string label = getLabel(build, formatSizes(function, operands->sizes));
    if (setup.checkpoint) {
      reportTensors(*operands, label);
      report().flush();
    }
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
  std::optional<Reference> expected;
  if (!flags.expected.empty())
    if (Error error =
            Reference::read(flags.expected, operands).moveInto(expected))
      return error;

  Expected<Operands> results = run(operands);
  if (!results)
    return results.takeError();
  SmallVector<std::pair<StringRef, Verdict>, 2> verdicts;
  if (expected)
    verdicts.emplace_back("expect",
                          expected->check(*results, getTolerance(build)));
  if (flags.needsReference())
    if (Error error =
            verify(build, *results)
                .moveInto(verdicts.emplace_back("verify", Verdict()).second))
      return error;
  // A wrong result is still written, so that it can be looked into.
  std::vector<std::string> files(flags.outputs.size());
  SmallVector<Output> outputs;
  for (auto [path, position, file] :
       zip(flags.outputs, resultPositions, files)) {
    if (Error error = encodeNpy(results->buffers[position]).moveInto(file))
      return error;
    outputs.push_back({path, file});
  }
  if (Error error = writeOutputs(outputs))
    return error;

  if (verdicts.empty())
    report() << label << ": ran\n";
  for (const auto &[name, verdict] : verdicts) {
    if (!verdict.passed)
      return createStringError(name + " FAILED: " + verdict.summary);
    report() << label << ": " << name << " passed: " << verdict.summary << '\n';
  }
  return flags.bench ? time(*onCard, operands, label) : Error::success();
}

Expected<Verdict> Session::verify(const Build &build, const Operands &results) {
  Expected<Reference> reference =
      Reference::compute(setup.module, build.options, build.reference, results,
                         hasInfinity(results) ? 0 : flags.samples.getValue());
  if (!reference)
    return reference.takeError();
  Tolerance tolerance = getTolerance(build);
  Verdict whole = reference->check(results, tolerance);
  if (whole.passed)
    return whole;
  return verifySteps(setup.module, build.options, results, whole, tolerance,
                     [&](mlir::ModuleOp probe, const Operands &operands) {
                       return runProbe(probe, build.options, operands);
                     });
}

Expected<Operands> Session::runProbe(mlir::ModuleOp probe,
                                     CompileOptions options,
                                     const Operands &operands) {
  SaveAndRestore probing(isProbing, true);
  options.shape.clear();
  Operands results;
  auto compileAndRun = [&](StringRef folder) -> Error {
    if (const Library *library = setup.library) {
      options.target =
          *find_if(library->targets, [&](const std::string &target) {
            return setup.card->getProperties().runs(target);
          });
      options.batchInvariant = library->batchInvariant;
      if (!library->tuning.empty()) {
        options.tuning = (folder + "/tuning.json").str();
        if (Error error = writeOutput(options.tuning, library->tuning))
          return error;
      }
    }
    bool isHost = setup.device == Device::Host;
    Builds builds(probe, options, {.gpu = !isHost, .host = isHost});
    return withRunner(builds.get(0), nullptr,
                      [&](Runner run, const bquant_function *) {
                        return run(operands).moveInto(results);
                      });
  };
  if (Error error = withScratchFolder(compileAndRun))
    return error;
  return results;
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
  report() << formatv("{0}: {1:f2} us, {2:f0} GB/s", label, timing->chained,
                      rate);
  if (double ceiling = setup.card->getProperties().ceiling; ceiling > 0)
    report() << formatv(", {0:p1} of the ceiling", rate / ceiling);
  report() << formatv("; {0:f2} us alone on a cold cache\n", timing->lone);
  if (flags.csv.empty())
    return Error::success();
  return csv.append(formatv("{0},{1},{2},{3},{4},{5:f2},{6:f0},{7:f2},{8}\n",
                            quoteCsv(work.format), work.rows, work.depth,
                            work.columns, work.bytes, timing->chained, rate,
                            timing->lone, quoteCsv(function.name))
                        .str());
}

} // namespace bquant::run
