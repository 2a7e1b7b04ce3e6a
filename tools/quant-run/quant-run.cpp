//===- quant-run.cpp - Runs, verifies and times functions -----------------===//

#include "Session.h"
#include "bquant/Checkpoint/Checkpoint.h"
#include "bquant/Dialect/BQuant/Analysis/Factors.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Pipeline/ToolContext.h"
#include "bquant/Runner/Library.h"
#include "bquant/Support/Output.h"
#include "bquant/Support/Tool.h"
#include "bquant/Target/Target.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace bquant;
using namespace bquant::run;

static Error checkFlags(const Flags &flags, bool isLibrary) {
  for (const cl::opt<double> *flag :
       {&flags.timeout, &flags.maxError, &flags.rtol, &flags.atol,
        &flags.benchTime})
    if (!(flag->getValue() >= 0))
      return createStringError("--" + flag->ArgStr + " must not be negative");
  if (flags.smCount < 1 || flags.smCount > 1024)
    return createStringError("--sm-count must be from 1 to 1024");
  if (!flags.csv.empty() && !flags.bench)
    return createStringError("--csv needs --bench");
  if (flags.stats && flags.device != Device::Sim)
    return createStringError("--count-instructions needs --device=sim");
  bool isOnCard =
      flags.device == Device::Cuda || flags.device == Device::Vulkan;
  if (flags.bench && !isOnCard)
    return createStringError("--bench needs --device=cuda or --device=vulkan");

  if (const cl::Option *flag = flags.findGpuFlag();
      flag && flags.device == Device::Host)
    return createStringError("--" + flag->ArgStr +
                             " needs --device=cuda or --device=sim");
  if (flags.allTensors && (flags.weights.empty() || !flags.outputs.empty()))
    return createStringError(
        "--all-tensors needs --weights, and takes no --output");
  if (!isLibrary)
    return Error::success();
  if (!isOnCard)
    return createStringError(
        "a compiled library needs --device=cuda or --device=vulkan");
  for (const cl::Option *flag : std::initializer_list<const cl::Option *>{
           &flags.target, std::addressof(flags.shapes), &flags.schedule,
           &flags.tuning, &flags.batchInvariant})
    if (flag->getNumOccurrences())
      return createStringError("--" + flag->ArgStr +
                               " cannot change a compiled library");
  return Error::success();
}

static Error checkFiles(const Flags &flags, const Checkpoint *checkpoint) {
  auto written = to_vector(flags.outputs), read = to_vector(flags.inputs);
  written.push_back(flags.csv);
  append_range(read, flags.expected);
  append_values(read, flags.file, flags.tuning);
  if (checkpoint)
    append_range(read, checkpoint->getFiles());
  return checkOutputs(written, read);
}

static Error overrideSchedules(mlir::ModuleOp module, StringRef text) {
  std::string attribute = text.trim().starts_with("#")
                              ? text.str()
                              : ("#bquant.schedule<" + text + ">").str();
  mlir::Attribute schedule =
      mlir::parseAttribute(attribute, module.getContext());
  if (!schedule)
    return createStringError("cannot read --schedule");
  module.walk([&](mlir::Operation *op) {
    if (takesSchedule(op))
      op->setAttr(kScheduleAttrName, schedule);
  });
  if (failed(mlir::verify(module)))
    return createStringError("--schedule is not valid");
  return Error::success();
}

static Expected<std::vector<std::string>>
selectFunctions(const Flags &flags, mlir::ModuleOp module,
                const bquant_library *library) {
  std::vector<std::string> all = getFunctionNames(module);
  if (library)
    erase_if(all, [&](const std::string &name) {
      return !bquant_find_function(library, name.c_str());
    });
  if (all.empty())
    return createStringError(quoteName(flags.file) + " has no function");
  for (const std::string &name : flags.functions)
    if (!is_contained(all, name))
      return createStringError("there is no function " + quoteName(name) +
                               "; the functions are " +
                               makePrintable(join(all, ", ")));
  return flags.functions.empty()
             ? all
             : std::vector(flags.functions.begin(), flags.functions.end());
}

/// One entry for each function and shape.
static Expected<std::vector<CompileOptions>>
listBuilds(const Flags &flags, const Session::Setup &setup,
           ArrayRef<std::string> libraryShape) {
  auto functions = selectFunctions(
      flags, setup.module, setup.library ? setup.library->kernels : nullptr);
  if (!functions)
    return functions.takeError();
  auto shapes = parseSizeSweep(flags.shapes);
  if (!shapes)
    return shapes.takeError();
  CompileOptions options;
  options.target = flags.target;
  if (setup.card && options.target.empty())
    options.target = setup.card->getProperties().target;
  options.wantsCubin = setup.card != nullptr;
  options.tuning = flags.tuning;
  options.batchInvariant = flags.batchInvariant;

  std::vector<CompileOptions> builds;
  for (const std::string &function : *functions)
    for (const NamedSizes &shape : *shapes) {
      CompileOptions &build = builds.emplace_back(options);
      build.function = function;
      build.shape = libraryShape;
      for (const auto &[name, value] : shape)
        build.shape.push_back(name + "=" + itostr(value));
    }
  if (!flags.outputs.empty() && builds.size() * setup.sweep.size() > 1)
    return createStringError("--output takes the results of one case; choose "
                             "one --function, --shape and --size");
  return builds;
}

/// Opens the card, if that is the device. By default it is, where there is one
/// that runs `target`, which may be empty.
static Expected<Device> chooseDevice(const Flags &flags, bool isLibrary,
                                     StringRef target,
                                     std::unique_ptr<Card> &card) {
  Device device = flags.device;
  if (!flags.device.getNumOccurrences() && findVulkanTarget(target))
    device = Device::Vulkan;
  if (device != Device::Cuda && device != Device::Vulkan)
    return device;
  bool isVulkan = device == Device::Vulkan;
  if (!target.empty() && isVulkan != (findVulkanTarget(target) != nullptr))
    return createStringError("code for " + target + " needs --device=" +
                             (isVulkan ? "cuda" : "vulkan"));
  Error problem = Card::open(flags.timeout, isVulkan ? Api::Vulkan : Api::Cuda)
                      .moveInto(card);
  if (!problem && !isLibrary && !target.empty() &&
      !card->getProperties().runs(target)) {
    const Card::Properties &own = card->getProperties();
    problem = createStringError(
        "code for " + target + " does not run on " +
        (isVulkan ? own.name + ", which takes " + join(own.targets, " or ")
                  : "this sm_" + itostr(own.capability) + " card"));
  }
  if (!problem) {
    WithColor::note(errs(), "quant-run")
        << "running on " << (isVulkan ? "vulkan" : "cuda") << ": "
        << card->getProperties().name << " (" << card->getProperties().target
        << ")\n";
    return device;
  }
  card.reset();
  if (flags.device.getNumOccurrences() || flags.bench || isLibrary || isVulkan)
    return problem;
  bool simulates = flags.findGpuFlag() != nullptr;
  WithColor::note(errs(), "quant-run")
      << (simulates ? "running in the simulator (" : "running on host (")
      << toString(std::move(problem)) << ")\n";
  return simulates ? Device::Sim : Device::Host;
}

static Error runFile(const Flags &flags) {
  Session::Setup setup;
  bool isLibrary = isCompiledFile(flags.file);
  if (Error error = checkFlags(flags, isLibrary))
    return error;
  if (!flags.target.empty())
    if (Error error = lookupTarget(flags.target).takeError())
      return error;
  if (Error error = parseSizeSweep(flags.sizes).moveInto(setup.sweep))
    return error;
  std::optional<Checkpoint> checkpoint;
  if (flags.weights.getNumOccurrences()) {
    if (Error error = Checkpoint::open(flags.weights).moveInto(checkpoint))
      return error;
    setup.checkpoint = &*checkpoint;
  }
  if (Error error = checkFiles(flags, setup.checkpoint))
    return error;
  Library library;
  if (isLibrary)
    if (Error error = openLibrary(flags.file).moveInto(library))
      return error;
  setup.library = isLibrary ? &library : nullptr;

  ToolContext tool;
  mlir::OwningOpRef<mlir::ModuleOp> module =
      isLibrary ? mlir::parseSourceString<mlir::ModuleOp>(
                      library.kernels->source, &tool.context, flags.file)
                : tool.parse(flags.file);
  if (!module)
    return createStringError("cannot read " + quoteName(flags.file));
  setup.module = *module;
  if (flags.schedule.getNumOccurrences())
    if (Error error = overrideSchedules(*module, flags.schedule))
      return error;

  std::unique_ptr<Card> card;
  StringRef target =
      isLibrary ? library.targets.back() : flags.target.getValue();
  if (Error error =
          chooseDevice(flags, isLibrary, target, card).moveInto(setup.device))
    return error;
  scope_exit unload([&] {
    if (card && isLibrary)
      card->unload(*library.kernels);
  });
  setup.card = card.get();
  auto options = listBuilds(flags, setup, library.shape);
  if (!options)
    return options.takeError();
  // The host's program tells a library's buffers.
  bool needsGpu = setup.device != Device::Host && !isLibrary;
  Builds builds(*module, *options,
                {needsGpu, !needsGpu, flags.needsReference()});
  return Session(flags, setup).runAll(builds);
}

int main(int argc, char **argv) {
  Tool program("quant-run", argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(
      {&flags.what, &flags.data, &flags.checks, &flags.timing});
  cl::ParseCommandLineOptions(
      argc, argv, "Runs, verifies and times the functions of a module\n");
  return program.finish(runFile(flags));
}
