//===- Output.cpp - How every tool writes a file --------------------------===//

#include "bquant/Support/Output.h"

#include "bquant/Support/FileKind.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <filesystem>

using namespace llvm;

namespace bquant {

/// The file that writing to `path` reaches, which need not exist yet. A link in
/// /proc stands for an open descriptor, and is as far as it goes.
static std::string followLinks(StringRef path) {
  namespace fs = std::filesystem;
  constexpr int kMaxLinks = 40;
  std::error_code ignored;
  fs::path file = fs::absolute(path.str(), ignored);
  for (int links = 0; links < kMaxLinks; ++links) {
    fs::path folder = fs::canonical(file.parent_path(), ignored);
    if (folder.empty())
      break;
    file = folder / file.filename();
    if (file.native().starts_with("/proc/") || !fs::is_symlink(file, ignored))
      break;
    file = folder / fs::read_symlink(file, ignored);
  }
  return file;
}

bool isStream(StringRef path) {
  return path == "-" || followLinks(path).starts_with("/proc/") ||
         (sys::fs::exists(path) && !sys::fs::is_regular_file(path));
}

static bool isSameFile(StringRef lhs, StringRef rhs) {
  if (lhs == "-" || rhs == "-")
    return false;
  return sys::fs::equivalent(lhs, rhs) || followLinks(lhs) == followLinks(rhs);
}

static bool holdsCheckpoint(StringRef path) {
  if (path.ends_with(".safetensors.index.json"))
    return sys::fs::exists(path);
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  return file && startsLikeCheckpoint((*file)->getBuffer());
}

Error checkOutputs(ArrayRef<std::string> written, ArrayRef<std::string> read) {
  for (auto [position, path] : enumerate(written)) {
    if (path.empty() || isStream(path))
      continue;
    if (holdsCheckpoint(path))
      return createStringError("writing '" + path +
                               "' would overwrite the checkpoint");
    for (const std::string &other : read)
      if (!other.empty() && isSameFile(path, other))
        return createStringError("'" + other +
                                 "' is read, and would be overwritten");
    for (const std::string &other : written.take_front(position))
      if (!other.empty() && isSameFile(path, other))
        return createStringError("the outputs '" + other + "' and '" + path +
                                 "' are one file");
  }
  return Error::success();
}

static Error cannotWrite(StringRef path, std::error_code code) {
  if (!code)
    return Error::success();
  return createStringError(
      "cannot write " + (path == "-" ? "standard output" : "'" + path + "'") +
      ": " + code.message());
}

/// A stream that still holds its error would end the process.
static Error send(raw_fd_ostream &os, StringRef path, StringRef bytes) {
  os << bytes;
  os.flush();
  std::error_code code = os.error();
  os.clear_error();
  return cannotWrite(path, code);
}

Error flushStandardOutput() { return send(outs(), "-", ""); }

/// Opens `stream` unless it is open.
static Error sendToStream(std::unique_ptr<raw_fd_ostream> &stream,
                          StringRef path, StringRef bytes) {
  if (Error error = flushStandardOutput())
    return error;
  if (path == "-")
    return send(outs(), path, bytes);
  std::error_code code;
  if (!stream)
    stream = std::make_unique<raw_fd_ostream>(path, code, sys::fs::OF_Append);
  return code ? cannotWrite(path, code) : send(*stream, path, bytes);
}

namespace {
/// New contents beside the file that they will replace.
struct Replacement {
  sys::fs::TempFile file;
  std::string destination;
  StringRef path;
};
} // namespace

static Error stage(const Output &output, std::vector<Replacement> &staged) {
  std::string destination = followLinks(output.path);
  ErrorOr<sys::fs::perms> mode = sys::fs::getPermissions(destination);
  if (!mode && mode.getError() != std::errc::no_such_file_or_directory)
    return cannotWrite(output.path, mode.getError());
  if (mode && !sys::fs::can_write(destination))
    return cannotWrite(output.path,
                       std::make_error_code(std::errc::permission_denied));
  // The output's own name may be as long as a name can be.
  auto file = sys::fs::TempFile::create(
      StringRef(destination).rsplit('/').first + "/.bquant-%%%%%%%%",
      mode                  ? *mode
      : output.isExecutable ? sys::fs::all_all
                            : sys::fs::all_read | sys::fs::all_write);
  if (!file)
    return cannotWrite(output.path, errorToErrorCode(file.takeError()));
  int descriptor = file->FD;
  staged.push_back({std::move(*file), destination, output.path});
  if (mode)
    if (std::error_code code = sys::fs::setPermissions(descriptor, *mode))
      return cannotWrite(output.path, code);
  raw_fd_ostream os(descriptor, /*shouldClose=*/false);
  return send(os, output.path, output.bytes);
}

Error writeOutputs(ArrayRef<Output> outputs) {
  std::vector<std::string> paths;
  for (const Output &output : outputs)
    paths.emplace_back(output.path);
  if (Error error = checkOutputs(paths))
    return error;

  std::vector<Replacement> staged;
  scope_exit discard([&] {
    for (Replacement &replacement : staged)
      consumeError(replacement.file.discard());
  });
  for (const Output &output : outputs)
    if (!isStream(output.path))
      if (Error error = stage(output, staged))
        return error;
  for (const Output &output : outputs)
    if (std::unique_ptr<raw_fd_ostream> stream; isStream(output.path))
      if (Error error = sendToStream(stream, output.path, output.bytes))
        return error;
  while (!staged.empty()) {
    Replacement next = std::move(staged.back());
    staged.pop_back();
    if (Error error = next.file.keep(next.destination))
      return cannotWrite(next.path, errorToErrorCode(std::move(error)));
  }
  return Error::success();
}

Error OutputLog::append(StringRef lines) {
  text += lines;
  if (isStream(path))
    return sendToStream(stream, path, std::exchange(text, ""));
  return writeOutput(path, text);
}

} // namespace bquant
