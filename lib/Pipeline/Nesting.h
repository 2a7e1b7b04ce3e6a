//===- Nesting.h - How deep a module's text goes ----------------*- C++ -*-===//

#ifndef BQUANT_LIB_PIPELINE_NESTING_H
#define BQUANT_LIB_PIPELINE_NESTING_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace bquant {

/// MLIR's parser and printer recurse without bound, so text that would take
/// them too deep is refused before they see it. The error starts with a line
/// number.
llvm::Error checkNesting(llvm::StringRef text);

} // namespace bquant

#endif // BQUANT_LIB_PIPELINE_NESTING_H
