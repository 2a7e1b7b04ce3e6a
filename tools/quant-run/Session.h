//===- Session.h - Runs, checks and times each case -------------*- C++ -*-===//
//
// A case is one function at one shape and one set of run-time sizes, on one
// layer of a checkpoint.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_TOOLS_QUANT_RUN_SESSION_H
#define BQUANT_TOOLS_QUANT_RUN_SESSION_H

#include "Builds.h"
#include "Flags.h"
#include "bquant/Runner/Card.h"
#include "bquant/Runner/Library.h"
#include "bquant/Support/Output.h"

#include "llvm/ADT/StringSet.h"

namespace bquant::run {

class Session {
public:
  struct Setup {
    mlir::ModuleOp module;
    Device device = Device::Host;
    /// For CUDA and Vulkan; without a library, the builds have the GPU's code.
    Card *card = nullptr;
    const Library *library = nullptr;
    const Checkpoint *checkpoint = nullptr;
    std::vector<NamedSizes> sweep;
  };

  Session(const Flags &flags, Setup setup)
      : flags(flags), setup(std::move(setup)) {}

  /// Reports each case, and goes on after one that fails.
  llvm::Error runAll(const Builds &builds);

private:
  using Runner = llvm::function_ref<llvm::Expected<Operands>(const Operands &)>;

  /// Loads a build's own code, or the function of `library`, for `use`.
  llvm::Error withRunner(
      const Build &build, const Library *library,
      llvm::function_ref<llvm::Error(Runner, const bquant_function *onCard)>
          use);
  llvm::Error runBuild(const Build &build);
  void runSweep(const Build &build, const TensorRenames &layer, Runner run,
                const bquant_function *onCard);
  llvm::Error runCase(const Build &build, const Operands &operands, Runner run,
                      const bquant_function *onCard, llvm::StringRef label);
  llvm::Expected<Verdict> verify(const Build &build, const Operands &results);
  llvm::Expected<Operands> runProbe(mlir::ModuleOp probe,
                                    CompileOptions options,
                                    const Operands &operands);
  void reportTensors(const Operands &operands, llvm::StringRef label);
  void reportCoverage(const Builds &builds) const;
  Tolerance getTolerance(const Build &build) const;
  llvm::Error time(const bquant_function &function, const Operands &operands,
                   llvm::StringRef label);
  void reportFailure(llvm::StringRef label, llvm::Error error);
  llvm::raw_ostream &report() const;
  uint32_t getCallFlags() const;
  bool isCardLost() const { return setup.card && setup.card->isLost(); }

  const Flags &flags;
  Setup setup;
  OutputLog csv{flags.csv,
                "format,m,k,n,weight_bytes,us,weight_GBps,lone_us,function\n"};
  /// Those of the checkpoint that some case has read.
  llvm::StringSet<> tensorsRead;
  bool isProbing = false;
  unsigned passed = 0, failed = 0;
};

} // namespace bquant::run

#endif // BQUANT_TOOLS_QUANT_RUN_SESSION_H
