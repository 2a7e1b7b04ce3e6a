//===- quant-compile.cpp - Compiles a module ahead of time ----------------===//

#include "Report.h"
#include "bquant/Artifact/Artifact.h"
#include "bquant/Pipeline/ToolContext.h"
#include "bquant/Target/Target.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace bquant;

namespace {

enum class Emit : uint8_t { Ptx, Cubin, Object, Shared };

struct Flags {
  cl::OptionCategory category{"quant-compile options"};
  cl::opt<std::string> input{cl::Positional, cl::Required,
                             cl::desc("<.mlir file>"), cl::cat(category)};
  cl::opt<std::string> output{
      "o", cl::init("-"), cl::value_desc("file"), cl::cat(category),
      cl::desc("Where to write (default: PTX goes to standard output)")};
  cl::opt<Emit> emit{
      "emit", cl::cat(category), cl::desc("What to write"),
      cl::values(
          clEnumValN(Emit::Ptx, "ptx", "PTX for one target (default)"),
          clEnumValN(Emit::Cubin, "cubin", "A cubin for one target"),
          clEnumValN(Emit::Object, "obj", "An object file and its C header"),
          clEnumValN(Emit::Shared, "shared",
                     "A shared library and its C header"))};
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
  cl::opt<bool> report{
      "report", cl::cat(category),
      cl::desc("Print each kernel's schedule, registers, shared memory, spills "
               "and bytes moved; without -o, nothing else is written")};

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
            .wantsCubin = emit == Emit::Cubin};
  }
};

} // namespace

static Error checkFlags(const Flags &flags) {
  for (const std::string &target : flags.targets)
    if (Error error = lookupTarget(target).takeError())
      return error;
  bool writesCode = flags.output.getNumOccurrences() || !flags.report;
  if (!flags.wantsArtifact() && !(flags.header.empty() && flags.prefix.empty()))
    return createStringError(
        "--header and --prefix need --emit=obj or --emit=shared");
  if (writesCode && !flags.wantsArtifact() && flags.targets.size() > 1)
    return createStringError("PTX and cubins are for one --target, not " +
                             Twine(flags.targets.size()));
  if (writesCode && flags.emit != Emit::Ptx &&
      !flags.output.getNumOccurrences())
    return createStringError("machine code needs -o");
  for (StringRef read : {flags.input.getValue().c_str(), flags.tuning.c_str()})
    if (sys::fs::equivalent(read, flags.output) ||
        sys::fs::equivalent(read, flags.header))
      return createStringError("'" + read +
                               "' is read, and would be overwritten");
  return Error::success();
}

/// One program for each target.
static Expected<std::vector<Program>> compile(const Flags &flags,
                                              mlir::ModuleOp module) {
  std::vector<std::string> targets = flags.getTargets();
  if (targets.empty())
    targets.emplace_back();
  std::vector<Program> programs;
  for (const std::string &target : targets) {
    FailureOr<Program> program =
        compileForGpu(module, flags.getOptions(target));
    if (failed(program))
      return createStringError("cannot compile '" + flags.input + "'");
    programs.push_back(std::move(*program));
  }
  return programs;
}

static Error write(const Flags &flags, mlir::ModuleOp module,
                   ArrayRef<Program> programs) {
  if (!flags.wantsArtifact())
    return writeToOutput(flags.output, [&](raw_ostream &os) {
      os << (flags.emit == Emit::Ptx ? programs.front().ptx
                                     : programs.front().cubin);
      return Error::success();
    });
  if (failed(
          writeArtifact(module, flags.getOptions(),
                        {flags.getTargets(), flags.emit == Emit::Shared,
                         flags.output, flags.header, flags.prefix, &errs()})))
    return createStringError("cannot compile '" + flags.input + "'");
  return Error::success();
}

static Error run(const Flags &flags) {
  if (Error error = checkFlags(flags))
    return error;
  ToolContext tool;
  mlir::OwningOpRef<mlir::ModuleOp> module = tool.parse(flags.input);
  if (!module)
    return createStringError("cannot read '" + flags.input + "'");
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
  InitLLVM init(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(argc, argv,
                              "Compiles the functions of a module for GPUs\n");
  if (Error error = run(flags)) {
    WithColor::error(errs(), "quant-compile")
        << toString(std::move(error)) << '\n';
    return 1;
  }
  return 0;
}
