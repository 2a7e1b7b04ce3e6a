//===- CachedCompiler.h - Compiles nothing twice ----------------*- C++ -*-===//

#ifndef BQUANT_PIPELINE_CACHEDCOMPILER_H
#define BQUANT_PIPELINE_CACHEDCOMPILER_H

#include "bquant/Cache/DiskCache.h"
#include "bquant/Pipeline/Compiler.h"

#include "mlir/IR/Diagnostics.h"

#include <atomic>
#include <mutex>

namespace bquant {

/// `compileForGpu`, through the cache on disk.
class CachedCompiler {
public:
  explicit CachedCompiler(mlir::MLIRContext *context);
  /// Stores what it has compiled, unless that drew a warning, which the next
  /// run should give too.
  ~CachedCompiler();

  /// Any thread may call it.
  mlir::FailureOr<Program> compile(mlir::ModuleOp module,
                                   const CompileOptions &options);

private:
  DiskCache cache;
  mlir::ScopedDiagnosticHandler watcher;
  std::atomic<bool> hasWarned = false;
  std::mutex lock;
  std::vector<std::pair<std::string, Program>> fresh;
};

/// Compiles for `target` each module of `text` that the cache lacks, and stores
/// it under `getTextKey`. One that fails keeps no other from being stored.
llvm::Error fillCache(mlir::MLIRContext *context, llvm::StringRef text,
                      llvm::StringRef target, llvm::raw_ostream &progress);

} // namespace bquant

#endif // BQUANT_PIPELINE_CACHEDCOMPILER_H
