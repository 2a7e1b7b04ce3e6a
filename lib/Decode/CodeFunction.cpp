//===- CodeFunction.cpp - A code as a function of a few bits --------------===//

#include "CodeFunction.h"

#include "TermPlanner.h"
#include <set>

using namespace llvm;

namespace bquant {

static constexpr unsigned kMostBits = 8;
/// A table of up to this many values is part of the function itself.
static constexpr size_t kSmallTable = 16;

std::vector<double> getDistinctValues(const Table &table) {
  std::set<double> distinct(table.values.begin(), table.values.end());
  return {distinct.begin(), distinct.end()};
}

static bool isSmall(const Table &table) {
  return table.columns == 1 && table.values.size() <= kSmallTable;
}

namespace {

/// Rewrites an element's code as a term over one byte that holds its leaves.
class LeafPacker {
public:
  LeafPacker(const Format &format, const Format &packed, int64_t element)
      : format(format), packed(packed), element(element) {}

  Term pack(const Term &whole) {
    const Term &term = resolve(whole, element);
    if (term.kind == Term::Kind::Field)
      return addLeaf(term, term.width);
    if (term.kind == Term::Kind::Bit)
      return addLeaf(term, 1);
    Term result = term;
    if (term.kind == Term::Kind::Lookup) {
      result.index = mlir::getAffineConstantExpr(0, getContext(term));
      if (!isSmall(format.tables[term.source])) {
        result.operands = {
            addLeaf(term, Log2_64(packed.tables[term.source].rows))};
        return result;
      }
    }
    for (auto [operand, source] : zip_equal(result.operands, term.operands))
      operand = pack(source);
    return result;
  }

  SmallVector<Leaf, 2> leaves;
  unsigned width = 0;

private:
  static mlir::MLIRContext *getContext(const Term &term) {
    return term.index.getContext();
  }

  Term addLeaf(const Term &term, unsigned bits) {
    leaves.push_back({&term, bits});
    mlir::AffineExpr start =
        mlir::getAffineConstantExpr(width, getContext(term));
    width += bits;
    return {.kind = Term::Kind::Field, .width = bits, .index = start};
  }

  const Format &format;
  const Format &packed;
  int64_t element;
};

} // namespace

/// The table that a rank indexes. Ranks that never occur repeat the last value.
static Table getRankTable(const Table &table) {
  std::vector<double> values = getDistinctValues(table);
  values.resize(std::max<size_t>(PowerOf2Ceil(values.size()), 2),
                values.back());
  return {table.name, std::ssize(values), 1, table.isFloat, values};
}

Expected<CodeFunction> getCodeFunction(const Format &format, double unit) {
  Format packed;
  packed.planes = {{"leaves", kMostBits}};
  for (const Table &table : format.tables)
    packed.tables.push_back(isSmall(table) ? table : getRankTable(table));

  CodeFunction function;
  for (int64_t element = 0; element < format.block; ++element) {
    LeafPacker packer(format, packed, element);
    Term code = packer.pack(format.code);
    if (packer.width > kMostBits)
      return createStringError("a code depends on more than " +
                               Twine(kMostBits) + " bits");
    if (element > 0 && code != packed.code)
      return createStringError(
          "the elements of a block compute their codes in different ways");
    packed.code = std::move(code);
    function.leaves.push_back(packer.leaves);
    function.values.resize(size_t{1} << packer.width);
  }
  for (auto [index, value] : enumerate(function.values)) {
    auto bits = static_cast<uint8_t>(index);
    value = static_cast<int64_t>(evaluateTerm(packed, packed.code, 0, &bits) /
                                 unit);
  }
  return function;
}

} // namespace bquant
