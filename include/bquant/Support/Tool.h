//===- Tool.h - What every tool's main does ---------------------*- C++ -*-===//

#ifndef BQUANT_SUPPORT_TOOL_H
#define BQUANT_SUPPORT_TOOL_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/InitLLVM.h"

namespace bquant {

/// Such as "0.2.0".
llvm::StringRef getVersion();

/// Make one before the flags are parsed.
class Tool {
public:
  Tool(llvm::StringRef name, int &argc, char **&argv);

  /// The exit status. Prints `error` unless its text is empty, which means that
  /// a diagnostic has given the cause.
  int finish(llvm::Error error) const;

private:
  llvm::InitLLVM init;
  llvm::StringRef name;
};

} // namespace bquant

#endif // BQUANT_SUPPORT_TOOL_H
