//===- CodeFunction.h - A code as a function of a few bits ------*- C++ -*-===//
//
// Whatever a format's code term does, all elements usually apply one function
// to a few bits, and differ only in where those bits are.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_DECODE_CODEFUNCTION_H
#define BQUANT_LIB_DECODE_CODEFUNCTION_H

#include "bquant/Format/Format.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MathExtras.h"

namespace bquant {

/// An input of the function: stored bits, one bit of another term, or the rank
/// of a table's entry among the table's few distinct values.
struct Leaf {
  const Term *term = nullptr;
  unsigned width = 0;

  bool isRank() const { return term->kind == Term::Kind::Lookup; }
};

struct CodeFunction {
  /// For each element of a block. The widths are the same in all.
  std::vector<llvm::SmallVector<Leaf, 2>> leaves;
  /// The code in units, by the leaves' bits side by side, the first lowest.
  std::vector<int64_t> values;

  unsigned getWidth() const { return llvm::Log2_64(values.size()); }
};

/// The function, or why there is none of at most 8 bits.
llvm::Expected<CodeFunction> getCodeFunction(const Format &format, double unit);

/// A table's values, ascending, each once.
std::vector<double> getDistinctValues(const Table &table);

} // namespace bquant

#endif // BQUANT_LIB_DECODE_CODEFUNCTION_H
