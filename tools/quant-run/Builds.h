//===- Builds.h - Compiles ahead of the runs --------------------*- C++ -*-===//

#ifndef BQUANT_TOOLS_QUANT_RUN_BUILDS_H
#define BQUANT_TOOLS_QUANT_RUN_BUILDS_H

#include "bquant/Pipeline/Compiler.h"

#include "llvm/Support/ThreadPool.h"

#include <atomic>
#include <deque>

namespace bquant::run {

/// The programs that each function is needed as.
struct Needs {
  bool gpu = false, host = false, reference = false;
};

/// One function at one shape. What was not needed is empty.
struct Build {
  CompileOptions options;
  Program gpu;
  HostProgram host, reference;
  /// If so, a diagnostic has said why.
  std::atomic<bool> failed = false;
  llvm::SmallVector<std::shared_future<void>, 2> tasks;

  /// The sizes and buffers, with the results' types as the IR has them.
  const Function &getFunction() const {
    return (gpu.functions.empty() ? host.program : gpu).functions.front();
  }
};

/// Compiles on all cores, in the order given, while the caller uses the builds
/// that are done.
class Builds {
public:
  Builds(mlir::ModuleOp module, llvm::ArrayRef<CompileOptions> all,
         Needs needs);
  /// Drops what has not started.
  ~Builds() { isCancelled = true; }

  size_t size() const { return builds.size(); }
  /// Waits until the build is done.
  const Build &get(size_t index) const;

private:
  std::deque<Build> builds;
  std::atomic<bool> isCancelled = false;
  llvm::DefaultThreadPool pool;
};

} // namespace bquant::run

#endif // BQUANT_TOOLS_QUANT_RUN_BUILDS_H
