//===- Formula.h - The formulas and templates of schemes --------*- C++ -*-===//

#ifndef BQUANT_LIB_IMPORT_FORMULA_H
#define BQUANT_LIB_IMPORT_FORMULA_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <variant>

namespace bquant {

/// 0 and the empty text are false.
using Datum = std::variant<int64_t, std::string>;

std::string toText(const Datum &datum);

/// Errors quote the formula at fault.
class Variables {
public:
  llvm::Expected<Datum> evaluate(llvm::StringRef formula) const;
  llvm::Expected<bool> holds(llvm::StringRef formula) const;
  /// The value of an integer formula; empty if it has a division that leaves a
  /// remainder, which no size of a tensor matches.
  llvm::Expected<std::optional<int64_t>> getSize(llvm::StringRef formula) const;
  /// Replaces each `{formula}` and `{formula ? text | text}` in `text`.
  llvm::Expected<std::string> expand(llvm::StringRef text) const;

  llvm::StringMap<Datum> values;
  /// For `has`: whether the layer has a companion of that name.
  std::function<bool(llvm::StringRef)> hasCompanion;
};

/// Splits at each `separator` outside all parentheses and braces.
llvm::SmallVector<llvm::StringRef> splitOutside(llvm::StringRef text,
                                                char separator);

} // namespace bquant

#endif // BQUANT_LIB_IMPORT_FORMULA_H
