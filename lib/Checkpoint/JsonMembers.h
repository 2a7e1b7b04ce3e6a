//===- JsonMembers.h - A large JSON object, piece by piece ------*- C++ -*-===//
//
// llvm::json builds a whole tree, at kilobytes per object, and recurses without
// bound. Headers with 100,000 tensors are therefore cut into members first.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CHECKPOINT_JSONMEMBERS_H
#define BQUANT_LIB_CHECKPOINT_JSONMEMBERS_H

#include "llvm/Support/JSON.h"

namespace bquant {

/// Calls `visit` with the key and the unparsed value of each member of the
/// object in `text`. Values nest no deeper than `kMaxNesting`.
llvm::Error forEachJsonMember(
    llvm::StringRef text,
    llvm::function_ref<llvm::Error(llvm::StringRef key, llvm::StringRef value)>
        visit);

/// Parses a key or a value of at most a few kilobytes.
llvm::Expected<llvm::json::Value> parseSmallJson(llvm::StringRef text);

/// The same, for one that must be a string.
llvm::Expected<std::string> parseJsonString(llvm::StringRef text);

} // namespace bquant

#endif // BQUANT_LIB_CHECKPOINT_JSONMEMBERS_H
