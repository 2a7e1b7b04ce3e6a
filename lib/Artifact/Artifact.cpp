//===- Artifact.cpp - Object files and libraries for C callers ------------===//

#include "Header.h"
#include "Source.h"

#include "bquant/Target/ScratchFolder.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileOutputBuffer.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace bquant {

/// Fills in the defaults.
static Error resolveOptions(ArtifactOptions &options) {
  if (options.output.empty() || options.output == "-")
    return createStringError("an object file or a library needs -o FILE");
  if (options.header.empty()) {
    SmallString<128> header(options.output);
    sys::path::replace_extension(header, "h");
    options.header = header.str();
  }
  if (options.header == options.output)
    return createStringError("'" + options.output +
                             "' cannot be both the code and its header");
  if (auto old = MemoryBuffer::getFile(options.header);
      old && (*old)->getBufferSize() &&
      !(*old)->getBuffer().starts_with(kHeaderBanner))
    return createStringError("'" + options.header +
                             "' is not a generated header, and would be "
                             "overwritten; choose another with --header");

  if (options.prefix.empty()) {
    StringRef stem = sys::path::stem(options.output);
    if (options.isShared && stem != "lib")
      stem.consume_front("lib");
    options.prefix = makeIdentifier(stem);
  }
  if (options.prefix != makeIdentifier(options.prefix))
    return createStringError("the prefix '" + options.prefix +
                             "' must be a letter, then letters, digits or _");
  if (options.prefix == "bquant")
    return createStringError("names that start with 'bquant_' are reserved; "
                             "choose another --prefix");
  return Error::success();
}

static Expected<std::string> findCompiler() {
  std::string name = sys::Process::GetEnv("CC").value_or("");
  name = name.empty() ? "cc" : name;
  if (ErrorOr<std::string> path = sys::findProgramByName(name))
    return *path;
  return createStringError("cannot find the C compiler '" + name +
                           "'; set CC to the path of one");
}

static Expected<std::unique_ptr<MemoryBuffer>>
compileSource(StringRef folder, StringRef compiler, const Contents &contents,
              const ArtifactOptions &options) {
  std::string source = (folder + "/kernels.c").str();
  std::string code = (folder + "/kernels").str();
  if (Error error = writeToOutput(source, [&](raw_ostream &os) {
        printSource(contents, options.isShared, os);
        return Error::success();
      }))
    return error;

  // The GNU dialect has no trigraphs, which the kernels' bytes may spell.
  SmallVector<StringRef> command = {compiler, "-std=gnu11", "-O1", "-fPIC",
                                    "-w",     source,       "-o",  code};
  if (options.isShared)
    command.append({"-shared", "-pthread", "-ldl", "-Xlinker", "-soname",
                    "-Xlinker", sys::path::filename(options.output)});
  else
    command.push_back("-c");
  std::string problem;
  if (sys::ExecuteAndWait(compiler, command, std::nullopt, {},
                          /*SecondsToWait=*/0, /*MemoryLimit=*/0, &problem))
    return createStringError("the C compiler '" + compiler + "' failed" +
                             (problem.empty() ? "" : ": " + problem));
  return errorOrToExpected(MemoryBuffer::getFile(code));
}

/// A file that appears only when it is committed.
static Expected<std::unique_ptr<FileOutputBuffer>>
stageFile(StringRef path, StringRef bytes, unsigned flags = 0) {
  auto file = FileOutputBuffer::create(path, bytes.size(), flags);
  if (!file)
    return createFileError(path, file.takeError());
  copy(bytes, (*file)->getBufferStart());
  return file;
}

static Error writeFiles(StringRef folder, StringRef compiler,
                        const Contents &contents,
                        const ArtifactOptions &options) {
  auto bytes = compileSource(folder, compiler, contents, options);
  if (!bytes)
    return bytes.takeError();
  auto code = stageFile(options.output, (*bytes)->getBuffer(),
                        options.isShared ? FileOutputBuffer::F_executable : 0);
  if (!code)
    return code.takeError();
  auto header = stageFile(options.header, printHeader(contents));
  if (!header)
    return header.takeError();
  if (Error error = (*code)->commit())
    return createFileError(options.output, std::move(error));
  if (Error error = (*header)->commit())
    return createFileError(options.header, std::move(error));
  return Error::success();
}

LogicalResult writeArtifact(mlir::ModuleOp module,
                            const CompileOptions &compile,
                            const ArtifactOptions &given) {
  auto report = [&](Error error) -> LogicalResult {
    if (!error)
      return success();
    return mlir::emitError(mlir::UnknownLoc::get(module.getContext()),
                           toString(std::move(error)));
  };
  ArtifactOptions options = given;
  std::string compiler;
  if (failed(report(resolveOptions(options))) ||
      failed(report(findCompiler().moveInto(compiler))))
    return failure();
  FailureOr<Contents> contents = compileContents(module, compile, options);
  if (failed(contents))
    return failure();
  contents->prefix = options.prefix;
  nameEntries(*contents);
  return report(withScratchFolder([&](StringRef folder) {
    return writeFiles(folder, compiler, *contents, options);
  }));
}

} // namespace bquant
