//===- Contents.h - What goes into an artifact ------------------*- C++ -*-===//

#ifndef BQUANT_LIB_ARTIFACT_CONTENTS_H
#define BQUANT_LIB_ARTIFACT_CONTENTS_H

#include "bquant/Artifact/Artifact.h"
#include "bquant/Runtime/VulkanTargets.h"

namespace bquant {

/// One function of an artifact.
struct Entry {
  /// The function alone, for each target; the most capable comes first.
  std::vector<Program> programs;
  /// For each buffer, the name of its format, if it is a plane.
  std::vector<std::string> formats;
  /// The checkpoint tensors that it can take as weights.
  std::vector<std::string> tensors;
  /// Its name in C.
  std::string symbol;

  /// The sizes and buffers, which are the same for all targets.
  const Function &getFunction() const {
    return programs.front().functions.front();
  }
};

struct Contents {
  std::string prefix;
  std::vector<Entry> entries;
  /// The IR, and the sizes that were fixed in it.
  std::string source;
  std::vector<std::string> shape;
  /// What else decided the schedules: the flag, and the tuning file's text.
  bool batchInvariant = false;
  std::string tuning;

  bool isForVulkan() const {
    return findVulkanTarget(entries.front().programs.front().target);
  }
};

/// Leaves the C names empty.
mlir::FailureOr<Contents> compileContents(mlir::ModuleOp module,
                                          const CompileOptions &compile,
                                          const ArtifactOptions &options);

/// The JSON of `bquant_library::description`.
std::string describeContents(const Contents &contents);

/// How a description and a header write a binary operator.
llvm::StringRef getOperatorName(Size::Kind kind);

} // namespace bquant

#endif // BQUANT_LIB_ARTIFACT_CONTENTS_H
