//===- ScratchFolder.h - A place for a tool's files -------------*- C++ -*-===//

#ifndef BQUANT_TARGET_SCRATCHFOLDER_H
#define BQUANT_TARGET_SCRATCHFOLDER_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace bquant {

/// Runs `body` with a new temporary folder, then removes that and its files.
llvm::Error
withScratchFolder(llvm::function_ref<llvm::Error(llvm::StringRef)> body);

} // namespace bquant

#endif // BQUANT_TARGET_SCRATCHFOLDER_H
