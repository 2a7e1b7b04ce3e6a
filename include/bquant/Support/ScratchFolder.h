//===- ScratchFolder.h - A place for a tool's files -------------*- C++ -*-===//

#ifndef BQUANT_SUPPORT_SCRATCHFOLDER_H
#define BQUANT_SUPPORT_SCRATCHFOLDER_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace bquant {

/// Runs `body` with a new temporary folder, then removes that and its files.
llvm::Error
withScratchFolder(llvm::function_ref<llvm::Error(llvm::StringRef)> body);

} // namespace bquant

#endif // BQUANT_SUPPORT_SCRATCHFOLDER_H
