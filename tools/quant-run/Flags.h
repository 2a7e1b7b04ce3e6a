//===- Flags.h - The command line of quant-run ------------------*- C++ -*-===//

#ifndef BQUANT_TOOLS_QUANT_RUN_FLAGS_H
#define BQUANT_TOOLS_QUANT_RUN_FLAGS_H

#include "bquant/Runner/Verify.h"

#include "llvm/Support/CommandLine.h"

namespace bquant::run {

namespace cl = llvm::cl;

enum class Device : uint8_t { Cuda, Vulkan, Sim, Host };

struct Flags {
  cl::OptionCategory what{"What to run"}, data{"Operands"}, checks{"Checking"},
      timing{"Timing"};

  cl::opt<std::string> file{cl::Positional, cl::Required, cl::cat(what),
                            cl::desc("<.mlir file or compiled library>")};
  cl::list<std::string> functions{
      "function", cl::CommaSeparated, cl::value_desc("name"), cl::cat(what),
      cl::desc("The functions to run (default: all)")};
  cl::opt<Device> device{
      "device", cl::cat(what),
      cl::desc("Where to run (default: vulkan for its targets; cuda if a card "
               "can run the code; else "
               "sim if a flag concerns GPU code; else host)"),
      cl::values(clEnumValN(Device::Cuda, "cuda", "The first CUDA card"),
                 clEnumValN(Device::Vulkan, "vulkan", "The best Vulkan device"),
                 clEnumValN(Device::Sim, "sim", "The GPU code, simulated"),
                 clEnumValN(Device::Host, "host", "Code for this CPU"))};
  cl::opt<std::string> target{
      "target", cl::value_desc("sm_90"), cl::cat(what),
      cl::desc("What to compile for (default: the card's best target; in the "
               "simulator the module's, or sm_90)")};
  cl::list<std::string> shapes{
      "shape", cl::value_desc("M=128,K=256,512"), cl::cat(what),
      cl::desc("Sizes to fix at compile time; several values sweep")};
  cl::list<std::string> sizes{
      "size", cl::value_desc("N=1,8"), cl::cat(what),
      cl::desc("Sizes to give at run time; several values sweep")};
  cl::opt<std::string> schedule{
      "schedule", cl::value_desc("fields"), cl::cat(what),
      cl::desc("The bquant.schedule of every product, or just its fields")};
  cl::opt<std::string> tuning{"tuning", cl::value_desc("file"), cl::cat(what),
                              cl::desc("Schedules that quant-tune found")};
  cl::opt<bool> batchInvariant{
      "batch-invariant", cl::cat(what),
      cl::desc("Give each of up to 16 columns the bits it would have alone")};
  cl::opt<bool> noDependentLaunch{
      "no-dependent-launch", cl::cat(what),
      cl::desc("Start no kernel before the preceding one has ended")};
  cl::opt<unsigned> smCount{"sm-count", cl::init(4), cl::cat(what),
                            cl::desc("The simulated card's SMs (default: 4)")};
  cl::opt<double> timeout{
      "timeout", cl::init(60), cl::value_desc("seconds"), cl::cat(what),
      cl::desc("How long to wait for the card (default: 60)")};

  cl::opt<std::string> weights{
      "weights", cl::value_desc("checkpoint"), cl::cat(data),
      cl::desc("Gives the arguments that name one of its tensors")};
  cl::opt<bool> allTensors{"all-tensors", cl::cat(data),
                           cl::desc("Run each function on every tensor that it "
                                    "serves, and not only on the first")};
  cl::list<std::string> schemes{
      "schemes", cl::value_desc("file"), cl::cat(data),
      cl::desc("For --all-tensors: the files of schemes that quant-import was "
               "given")};
  cl::list<std::string> inputs{"input", cl::value_desc("x.npy"), cl::cat(data),
                               cl::desc("The next other argument, or plane")};
  cl::list<std::string> outputs{"output", cl::value_desc("y.npy"),
                                cl::cat(data),
                                cl::desc("Takes the next result, or plane")};
  cl::opt<uint64_t> seed{"seed", cl::cat(data),
                         cl::desc("Decides the arguments that are drawn")};
  cl::opt<Distribution> distribution{
      "data", cl::cat(data), cl::desc("How quantized arguments are drawn"),
      cl::values(clEnumValN(Distribution::General, "general",
                            "All codes and many scales (default)"),
                 clEnumValN(Distribution::Contest, "contest",
                            "Bytes 0 to 3, and scales 0, 1 or 2"))};

  cl::opt<bool> verify{"verify", cl::cat(checks),
                       cl::desc("Compare with a reference computed in f64")};
  cl::opt<unsigned> samples{
      "verify-samples", cl::init(kDefaultSamples), cl::cat(checks),
      cl::desc("Rows of weights that the reference takes, each times a few "
               "columns; 0 for all (default: 4096)")};
  cl::list<std::string> expected{
      "expect", cl::value_desc("y.npy"), cl::cat(checks),
      cl::desc("What the next result, or plane, should be")};
  cl::opt<double> maxError{
      "max-error", cl::cat(checks),
      cl::desc("The most squared error over the reference's sum of squares "
               "(default: 1e-10 for f32, 1e-6 for f16, 3e-5 for bf16)")};
  cl::opt<double> rtol{
      "rtol", cl::cat(checks),
      cl::desc("Hold each element to atol + rtol * |reference|")};
  cl::opt<double> atol{"atol", cl::cat(checks), cl::desc("See --rtol")};
  cl::opt<bool> stats{"count-instructions", cl::cat(checks),
                      cl::desc("Print the simulator's instruction counts")};

  cl::opt<bool> bench{"bench", cl::cat(timing),
                      cl::desc("Verify on the card, then time")};
  cl::opt<double> benchTime{
      "bench-time", cl::init(0.05), cl::value_desc("seconds"), cl::cat(timing),
      cl::desc("How long to replay each graph (default: 0.05)")};
  cl::opt<std::string> csv{"csv", cl::value_desc("file"), cl::cat(timing),
                           cl::desc("Takes the times; - is standard output")};

  bool needsReference() const { return verify || bench; }
  /// A given flag that would mean nothing on the host, or null.
  const cl::Option *findGpuFlag() const {
    for (const cl::Option *flag : {&target, &schedule, &tuning})
      if (flag->getNumOccurrences())
        return flag;
    return nullptr;
  }
};

} // namespace bquant::run

#endif // BQUANT_TOOLS_QUANT_RUN_FLAGS_H
