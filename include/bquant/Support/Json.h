//===- Json.h - JSON files as users save them -------------------*- C++ -*-===//

#ifndef BQUANT_SUPPORT_JSON_H
#define BQUANT_SUPPORT_JSON_H

#include "llvm/Support/JSON.h"

namespace bquant {

/// Takes a byte-order mark, and reads Python's NaN and Infinity as null. Text
/// over 16 MiB, or with over 64 levels of brackets, is refused.
llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef text);

} // namespace bquant

#endif // BQUANT_SUPPORT_JSON_H
