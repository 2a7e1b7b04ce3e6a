//===- Library.h - Opens a compiled shared library --------------*- C++ -*-===//

#ifndef BQUANT_RUNNER_LIBRARY_H
#define BQUANT_RUNNER_LIBRARY_H

#include "bquant/Runtime/abi.h"

#include "llvm/Support/Error.h"

namespace bquant {

struct Library {
  /// Valid until the process ends.
  const bquant_library *kernels = nullptr;
  /// What its source was compiled with: see `CompileOptions`. The most capable
  /// target comes first, and `tuning` is the file's text.
  std::vector<std::string> shape, targets;
  bool batchInvariant = false;
  std::string tuning;
};

/// Whether the file is machine code rather than IR.
bool isCompiledFile(llvm::StringRef path);

llvm::Expected<Library> openLibrary(llvm::StringRef path);

} // namespace bquant

#endif // BQUANT_RUNNER_LIBRARY_H
