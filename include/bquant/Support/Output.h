//===- Output.h - How every tool writes a file ------------------*- C++ -*-===//
//
// A path may be "-" for standard output, a symbolic link, a pipe or a device. A
// regular file is replaced in one step, so a failure leaves the old one.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_SUPPORT_OUTPUT_H
#define BQUANT_SUPPORT_OUTPUT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace bquant {

struct Output {
  llvm::StringRef path;
  llvm::StringRef bytes;
  /// For a new file; one that exists keeps its mode.
  bool isExecutable = false;
};

/// Whether `path` is standard output, a pipe or a device.
bool isStream(llvm::StringRef path);

/// Fails if two of `written` are one file, or if one of them is a checkpoint or
/// among `read`. Empty paths are passed over.
llvm::Error checkOutputs(llvm::ArrayRef<std::string> written,
                         llvm::ArrayRef<std::string> read = {});

/// No file is replaced until all outputs have been written in full.
llvm::Error writeOutputs(llvm::ArrayRef<Output> outputs);

inline llvm::Error writeOutput(llvm::StringRef path, llvm::StringRef bytes) {
  return writeOutputs(Output{path, bytes});
}

/// Reports, once, that something printed to standard output was lost.
llvm::Error flushStandardOutput();

/// An output that grows, and is whole after each addition, so that an
/// interrupted run keeps what it has measured.
class OutputLog {
public:
  /// `heading` is written with the first addition.
  OutputLog(llvm::StringRef path, llvm::StringRef heading)
      : path(path), text(heading) {}

  llvm::Error append(llvm::StringRef lines);

private:
  std::string path, text;
  /// Stays open, since the reader of a FIFO stops when it is closed.
  std::unique_ptr<llvm::raw_fd_ostream> stream;
};

} // namespace bquant

#endif // BQUANT_SUPPORT_OUTPUT_H
