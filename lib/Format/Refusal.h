//===- Refusal.h - Errors with a formatted message --------------*- C++ -*-===//

#ifndef BQUANT_LIB_FORMAT_REFUSAL_H
#define BQUANT_LIB_FORMAT_REFUSAL_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace bquant {

template <typename... Values>
llvm::Error refuse(const char *pattern, const Values &...values) {
  return llvm::createStringError(llvm::formatv(pattern, values...).str());
}

} // namespace bquant

#endif // BQUANT_LIB_FORMAT_REFUSAL_H
