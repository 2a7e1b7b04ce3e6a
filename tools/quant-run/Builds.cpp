//===- Builds.cpp - Compiles ahead of the runs ----------------------------===//

#include "Builds.h"

using namespace llvm;

namespace bquant::run {

Builds::Builds(mlir::ModuleOp module, ArrayRef<CompileOptions> all,
               Needs needs) {
  // Threads may share a context, but not load dialects into it.
  module.getContext()->loadAllAvailableDialects();
  for (const CompileOptions &options : all) {
    Build &build = builds.emplace_back();
    build.options = options;
    auto start = [&]<typename Result>(Result &result, auto compile) {
      build.tasks.push_back(pool.async([this, &build, &result, compile] {
        FailureOr<Result> compiled;
        if (!isCancelled && !build.failed)
          compiled = compile();
        if (succeeded(compiled))
          result = std::move(*compiled);
        else
          build.failed = true;
      }));
    };
    auto forHost = [&](HostMode mode) {
      return [=] { return compileForHost(module, options, mode); };
    };
    if (needs.gpu)
      start(build.gpu, [=] { return compileForGpu(module, options); });
    if (needs.host)
      start(build.host, forHost(HostMode::Plain));
    if (needs.reference)
      start(build.reference, forHost(HostMode::Reference));
  }
}

const Build &Builds::get(size_t index) const {
  for (const std::shared_future<void> &task : builds[index].tasks)
    task.wait();
  return builds[index];
}

} // namespace bquant::run
