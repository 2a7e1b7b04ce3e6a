//===- Artifact.cpp - Object files and libraries for C callers ------------===//

#include "Header.h"
#include "Source.h"
#include "bquant/Support/Output.h"
#include "bquant/Support/ScratchFolder.h"
#include "llvm/ADT/StringExtras.h"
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
  if (options.header.empty() && isStream(options.output))
    return createStringError("'" + options.output +
                             "' is no file that a header could go beside; "
                             "name one with --header");
  if (options.header.empty()) {
    SmallString<128> header(options.output);
    sys::path::replace_extension(header, "h");
    options.header = header.str();
  }
  if (Error error = checkOutputs({options.output, options.header}))
    return error;
  if (!isStream(options.header))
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
  std::string text;
  raw_string_ostream os(text);
  printSource(contents, options.isShared, os);
  if (Error error = writeOutput(source, text))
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

static Error writeFiles(StringRef folder, StringRef compiler,
                        const Contents &contents,
                        const ArtifactOptions &options) {
  auto bytes = compileSource(folder, compiler, contents, options);
  if (!bytes)
    return bytes.takeError();
  return writeOutputs(
      {{options.output, (*bytes)->getBuffer(), options.isShared},
       {options.header, printHeader(contents)}});
}

Error writeArtifact(mlir::ModuleOp module, const CompileOptions &compile,
                    const ArtifactOptions &given) {
  ArtifactOptions options = given;
  std::string compiler;
  if (Error error = resolveOptions(options))
    return error;
  if (Error error = findCompiler().moveInto(compiler))
    return error;
  FailureOr<Contents> contents = compileContents(module, compile, options);
  if (failed(contents))
    return createStringError("cannot compile '" + options.output + "'");
  contents->prefix = options.prefix;
  nameEntries(*contents);
  return withScratchFolder([&](StringRef folder) {
    return writeFiles(folder, compiler, *contents, options);
  });
}

} // namespace bquant
