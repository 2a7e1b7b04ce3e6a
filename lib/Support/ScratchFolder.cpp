//===- ScratchFolder.cpp - A place for a tool's files ---------------------===//

#include "bquant/Support/ScratchFolder.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

Error bquant::withScratchFolder(function_ref<Error(StringRef)> body) {
  SmallString<128> folder;
  if (std::error_code error = sys::fs::createUniqueDirectory("bquant", folder))
    return createStringError("cannot create a temporary folder: " +
                             error.message());
  Error error = body(folder);
  std::ignore = sys::fs::remove_directories(folder);
  return error;
}
