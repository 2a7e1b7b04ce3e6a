//===- quant-compile.cpp - Compiles a module ahead of time ----------------===//

#include "Report.h"
#include "bquant/Artifact/Artifact.h"
#include "bquant/Dialect/BQuant/Analysis/Factors.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "bquant/Passes.h"
#include "bquant/Pipeline/CachedCompiler.h"
#include "bquant/Pipeline/ToolContext.h"
#include "bquant/Support/Output.h"
#include "bquant/Support/Tool.h"
#include "bquant/Target/Target.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/Timing.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace bquant;

static mlir::LogicalResult instrument(mlir::PassManager &passes) {
  mlir::applyDefaultTimingPassManagerCLOptions(passes);
  return mlir::applyPassManagerCLOptions(passes);
}

namespace {
enum class Emit : uint8_t { Ptx, Cubin, Spirv, Object, Shared, Cache };

struct Flags {
  cl::OptionCategory category{"quant-compile options"};
  cl::opt<std::string> input{cl::Positional, cl::Required,
                             cl::desc("<.mlir file>"), cl::cat(category)};
  cl::opt<std::string> output{
      "o", cl::init("-"), cl::value_desc("file"), cl::cat(category),
      cl::desc("Where to write (default: PTX goes to standard output)")};
  cl::opt<Emit> emit{
      "emit", cl::cat(category),
      cl::desc("What to write (default: by the name of -o, else PTX)"),
      cl::values(
          clEnumValN(Emit::Ptx, "ptx", "PTX for one target"),
          clEnumValN(Emit::Cubin, "cubin", "A cubin for one target"),
          clEnumValN(Emit::Spirv, "spirv", "SPIR-V for one target of Vulkan"),
          clEnumValN(Emit::Object, "obj", "An object file and its C header"),
          clEnumValN(Emit::Shared, "shared",
                     "A shared library and its C header"),
          clEnumValN(Emit::Cache, "cache",
                     "Only entries of the kernel cache, one for each module "
                     "between '// -----' lines"))};
  cl::opt<std::string> header{
      "header", cl::value_desc("file"), cl::cat(category),
      cl::desc("Where the C header goes (default: beside the output)")};
  cl::opt<std::string> prefix{
      "prefix", cl::value_desc("name"), cl::cat(category),
      cl::desc("What the C names start with (default: the output's name)")};
  cl::list<std::string> targets{
      "target", cl::CommaSeparated, cl::value_desc("sm_90,..."),
      cl::cat(category),
      cl::desc("The GPUs to compile for (default: the module's, or sm_90)")};
  cl::opt<std::string> function{
      "function", cl::value_desc("name"), cl::cat(category),
      cl::desc("The only function to compile (default: all)")};
  cl::list<std::string> shape{
      "shape", cl::CommaSeparated, cl::value_desc("M=4096,K=7168"),
      cl::desc("Sizes to fix at compile time"), cl::cat(category)};
  cl::opt<std::string> tuning{"tuning", cl::value_desc("file"),
                              cl::desc("Schedules that quant-tune found"),
                              cl::cat(category)};
  cl::opt<bool> batchInvariant{
      "batch-invariant", cl::cat(category),
      cl::desc("Give each of up to 16 columns the bits it would have alone")};
  cl::opt<unsigned> maxColumns{
      "max-columns", cl::value_desc("count"), cl::cat(category),
      cl::desc("The most columns that a call gives a product; kernels for more "
               "are left out")};
  cl::opt<unsigned> jobs{
      "j", cl::Prefix, cl::value_desc("count"), cl::cat(category),
      cl::desc("How many threads compile (default: one for each core)")};
  cl::opt<bool> report{
      "report", cl::cat(category),
      cl::desc("Print each kernel's source, columns, grid, schedule, resources "
               "and bytes moved; without -o, nothing else is written")};

  /// Whether one of MLIR's flags asks to watch the passes.
  bool watchesPasses = false;

  bool wantsArtifact() const {
    return emit == Emit::Object || emit == Emit::Shared;
  }
  std::vector<std::string> getTargets() const {
    return {targets.begin(), targets.end()};
  }
  CompileOptions getOptions(std::string target = "") const {
    return {.target = std::move(target),
            .shape = {shape.begin(), shape.end()},
            .function = function,
            .batchInvariant = batchInvariant,
            .tuning = tuning,
            .wantsCubin = emit == Emit::Cubin,
            .instrument = watchesPasses ? instrument : nullptr};
  }
};

} // namespace

static Emit getEmitByName(StringRef path) {
  std::string name = sys::path::filename(path).lower();
  // A library's version follows its extension, as in "libk.so.1.2".
  if (StringRef(name).rtrim(".0123456789").ends_with(".so"))
    return Emit::Shared;
  if (name.ends_with(".o"))
    return Emit::Object;
  if (name.ends_with(".spv"))
    return Emit::Spirv;
  return name.ends_with(".cubin") ? Emit::Cubin : Emit::Ptx;
}

static Error checkFlags(const Flags &flags) {
  for (const std::string &target : flags.targets)
    if (Error error = lookupTarget(target).takeError())
      return error;
  if (flags.maxColumns.getNumOccurrences() &&
      (flags.maxColumns < 1 || flags.maxColumns > kMostColumns))
    return createStringError("--max-columns must be from 1 to " +
                             Twine(kMostColumns));
  if (flags.emit == Emit::Cache) {
    for (const cl::Option *flag : std::initializer_list<const cl::Option *>{
             &flags.output, &flags.header, &flags.prefix, &flags.function,
             std::addressof(flags.shape), &flags.tuning, &flags.batchInvariant,
             &flags.maxColumns, &flags.report})
      if (flag->getNumOccurrences())
        return createStringError("--emit=cache takes no --" + flag->ArgStr);
    return flags.targets.size() == 1
               ? Error::success()
               : createStringError("--emit=cache needs one --target");
  }
  bool writesCode = flags.output.getNumOccurrences() || !flags.report;
  if (!flags.wantsArtifact() && !(flags.header.empty() && flags.prefix.empty()))
    return createStringError(
        "--header and --prefix need --emit=obj or --emit=shared");
  if (writesCode && !flags.wantsArtifact() && flags.targets.size() > 1)
    return createStringError(
        (flags.emit == Emit::Spirv ? "SPIR-V is" : "PTX and cubins are") +
        Twine(" for one --target, not ") + Twine(flags.targets.size()));
  if (writesCode && flags.emit != Emit::Ptx &&
      !flags.output.getNumOccurrences())
    return createStringError("machine code needs -o");
  return checkOutputs({flags.output, flags.header},
                      {flags.input, flags.tuning});
}

/// One program for each target.
static Expected<std::vector<Program>> compile(const Flags &flags,
                                              mlir::ModuleOp module) {
  std::vector<std::string> targets = flags.getTargets();
  if (targets.empty())
    targets.emplace_back();
  std::vector<Program> programs;
  CachedCompiler compiler(module.getContext());
  for (const std::string &target : targets) {
    // The cache keeps no source lines.
    CompileOptions options = flags.getOptions(target);
    FailureOr<Program> program = flags.report
                                     ? compileForGpu(module, options)
                                     : compiler.compile(module, options);
    if (failed(program))
      return createStringError("cannot compile '" + flags.input + "'");
    programs.push_back(std::move(*program));
  }
  if (!flags.tuning.empty() &&
      !(flags.wantsArtifact() && flags.output.getNumOccurrences()) &&
      none_of(programs, std::mem_fn(&Program::isTuned)))
    warnOfUnusedTuning(module.getContext(), flags.tuning);
  return programs;
}

/// Says which cards a library will serve with plain code, though a target of
/// their family would have served them with the same instructions.
static void noteFamilies(const Flags &flags) {
  for (auto [target, family, sibling] :
       {std::tuple("sm_100a", "sm_100f", "sm_103a"),
        {"sm_120a", "sm_120f", "sm_121a"}})
    if (is_contained(flags.targets, target) &&
        !is_contained(flags.targets, family) &&
        !is_contained(flags.targets, sibling))
      WithColor::note(errs(), "quant-compile")
          << "code for " << target << " does not run on "
          << StringRef(sibling).drop_back() << "; " << family
          << " serves both\n";
}

static Error write(const Flags &flags, mlir::ModuleOp module,
                   ArrayRef<Program> programs) {
  if (!flags.wantsArtifact()) {
    const Program &program = programs.front();
    bool isVulkan = findVulkanTarget(program.target);
    if (isVulkan != (flags.emit == Emit::Spirv))
      return createStringError(
          isVulkan
              ? program.target + " gives no PTX and no cubin; use --emit=spirv"
              : "--emit=spirv needs a target of Vulkan, not " + program.target);
    return writeOutput(flags.output, isVulkan                  ? program.spirv
                                     : flags.emit == Emit::Ptx ? program.ptx
                                                               : program.cubin);
  }
  noteFamilies(flags);
  return writeArtifact(module, flags.getOptions(),
                       {flags.getTargets(), flags.emit == Emit::Shared,
                        flags.output, flags.header, flags.prefix, &errs()});
}

/// Lowers the `bquant.max_columns` of each product to `most`.
static void limitColumns(mlir::ModuleOp module, int64_t most) {
  module.walk([&](mlir::Operation *op) {
    auto own = op->getAttrOfType<mlir::IntegerAttr>(kMaxColumnsAttrName);
    if (takesSchedule(op) && (!own || own.getInt() > most))
      op->setAttr(kMaxColumnsAttrName,
                  mlir::Builder(op->getContext()).getI64IntegerAttr(most));
  });
}

static Error run(const Flags &flags) {
  if (Error error = checkFlags(flags))
    return error;
  DefaultThreadPool threads(hardware_concurrency(flags.jobs));
  ToolContext tool;
  tool.context.disableMultithreading();
  // What several threads print would be interleaved.
  if (!flags.watchesPasses)
    tool.context.setThreadPool(threads);
  if (flags.emit == Emit::Cache) {
    std::string problem;
    std::unique_ptr<MemoryBuffer> source = openSource(flags.input, problem);
    if (!source)
      return createStringError(problem);
    return fillCache(&tool.context, source->getBuffer(), flags.targets.front(),
                     errs());
  }
  mlir::OwningOpRef<mlir::ModuleOp> module = tool.parse(flags.input);
  if (!module)
    return createStringError("cannot read '" + flags.input + "'");
  if (flags.maxColumns)
    limitColumns(*module, flags.maxColumns);
  if (flags.wantsArtifact() && !flags.report)
    return write(flags, *module, {});
  Expected<std::vector<Program>> programs = compile(flags, *module);
  if (!programs)
    return programs.takeError();
  if (!flags.report)
    return write(flags, *module, *programs);

  bool writesCode = flags.output.getNumOccurrences();
  for (const Program &program : *programs) {
    Expected<std::string> report = describeKernels(program);
    if (!report)
      return report.takeError();
    (writesCode && flags.output == "-" ? errs() : outs()) << *report;
  }
  return writesCode ? write(flags, *module, *programs) : Error::success();
}

int main(int argc, char **argv) {
  Tool program("quant-compile", argc, argv);
  // Flags such as --mlir-print-ir-after take the names of passes.
  registerPasses();
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  mlir::registerAsmPrinterCLOptions();
  mlir::registerDefaultTimingManagerCLOptions();
  mlir::registerPassManagerCLOptions();
  cl::ParseCommandLineOptions(argc, argv,
                              "Compiles the functions of a module for GPUs\n");
  flags.watchesPasses =
      any_of(cl::getRegisteredOptions(), [](const auto &entry) {
        return entry.first.starts_with("mlir-") &&
               entry.second->getNumOccurrences();
      });
  if (!flags.emit.getNumOccurrences())
    flags.emit = getEmitByName(flags.output);
  return program.finish(run(flags));
}
