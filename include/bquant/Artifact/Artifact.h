//===- Artifact.h - Object files and libraries for C callers ----*- C++ -*-===//

#ifndef BQUANT_ARTIFACT_ARTIFACT_H
#define BQUANT_ARTIFACT_ARTIFACT_H

#include "bquant/Pipeline/Compiler.h"

namespace bquant {

struct ArtifactOptions {
  /// Each gets a cubin. If there is none, the module's target does.
  std::vector<std::string> targets;
  /// A shared library rather than an object file.
  bool isShared = false;
  std::string output;
  /// Empty for `output` with the extension ".h".
  std::string header;
  /// What the C names start with. Empty for the stem of `output` without "lib".
  std::string prefix;
  /// Takes a line for each finished step, if there are several functions.
  llvm::raw_ostream *progress = nullptr;
};

/// Compiles `module` on all cores, and writes the code and its header, or
/// neither. The target of `compile` is not used. It runs the C compiler that
/// $CC names, or else cc. Faults in the module are reported as diagnostics too.
llvm::Error writeArtifact(mlir::ModuleOp module, const CompileOptions &compile,
                          const ArtifactOptions &options);

} // namespace bquant

#endif // BQUANT_ARTIFACT_ARTIFACT_H
