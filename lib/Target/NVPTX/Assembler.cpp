//===- Assembler.cpp - From PTX to a cubin, through ptxas -----------------===//

#include "Toolkit.h"
#include "bquant/Support/Output.h"
#include "bquant/Support/ScratchFolder.h"
#include "bquant/Target/NVPTX/Ptx.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace bquant {

Expected<std::string> findPtxas() {
  if (std::optional<std::string> home = sys::Process::GetEnv("CUDA_HOME"))
    if (auto path = sys::findProgramByName("ptxas", {*home + "/bin"}))
      return *path;
  // A relative path leads from the program to one that was installed with it.
  SmallString<128> own(BQUANT_PTXAS);
  bool isBundled = sys::path::is_relative(own);
  sys::path::make_absolute(
      sys::path::parent_path(sys::fs::getMainExecutable(nullptr, nullptr)),
      own);
  bool hasOwn = sys::fs::can_execute(own);
  if (auto path = sys::findProgramByName("ptxas");
      path && !(isBundled && hasOwn))
    return *path;
  if (hasOwn)
    return own.str().str();
  return createStringError("cannot find ptxas; put it on PATH, or set "
                           "CUDA_HOME to a CUDA Toolkit");
}

std::string describeToolkit() {
  std::string path = expectedToOptional(findPtxas()).value_or("");
  sys::fs::file_status status;
  if (sys::fs::status(path, status))
    return "";
  return path + " " + utostr(status.getSize()) + " " +
         itostr(sys::toTimeT(status.getLastModificationTime()));
}

/// Sets `number` to the one before `unit` in `line`, if that is there.
static void readNumber(StringRef line, StringRef unit, int64_t &number) {
  if (line.contains(unit))
    line.split(unit).first.rsplit(' ').second.getAsInteger(10, number);
}

static StringMap<KernelResources> readResources(StringRef log) {
  StringMap<KernelResources> resources;
  StringRef kernel;
  for (StringRef line : split(log, '\n')) {
    if (line.contains("Compiling entry function"))
      kernel = line.split('\'').second.split('\'').first;
    if (kernel.empty())
      continue;
    readNumber(line, " registers", resources[kernel].registers);
    readNumber(line, " bytes stack frame", resources[kernel].stackBytes);
    readNumber(line, " bytes spill stores", resources[kernel].spilledBytes);
  }
  return resources;
}

static Expected<std::string> readFile(const std::string &path) {
  auto buffer = MemoryBuffer::getFile(path);
  if (!buffer)
    return createFileError(path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

static Expected<Cubin> assembleIn(StringRef folder, StringRef ptx,
                                  const Target &target) {
  Expected<std::string> ptxas = findPtxas();
  if (!ptxas)
    return ptxas.takeError();
  std::string input = (folder + "/kernels.ptx").str();
  std::string output = (folder + "/kernels.cubin").str();
  std::string logPath = (folder + "/ptxas.log").str();
  if (Error error = writeOutput(input, ptx))
    return error;

  std::string problem;
  int status = sys::ExecuteAndWait(
      *ptxas,
      {*ptxas, "--verbose", "-arch", getChip(target), input, "-o", output},
      std::nullopt, {StringRef(), StringRef(logPath), StringRef(logPath)},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &problem);
  if (status < 0)
    return createStringError(*ptxas + " failed: " + problem);
  Expected<std::string> log = readFile(logPath);
  if (!log)
    return log.takeError();
  if (status != 0)
    return createStringError(*ptxas + " failed:\n" + StringRef(*log).rtrim());
  Expected<std::string> bytes = readFile(output);
  if (!bytes)
    return bytes.takeError();
  return Cubin{std::move(*bytes), readResources(*log)};
}

Expected<Cubin> assemble(StringRef ptx, const Target &target) {
  Cubin cubin;
  if (Error error = withScratchFolder([&](StringRef folder) {
        return assembleIn(folder, ptx, target).moveInto(cubin);
      }))
    return error;
  return cubin;
}

} // namespace bquant
