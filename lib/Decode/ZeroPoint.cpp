//===- ZeroPoint.cpp - What a group adds to all its codes -----------------===//

#include "ZeroPoint.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

namespace bquant {

using Kind = Term::Kind;

/// Floats must hold a zero point exactly beside a power of two.
static constexpr double kLargestZero = 1 << 16;

static bool isSameInGroups(const Format &format, const Term &term) {
  auto isLikeFirst = [&](int64_t element) {
    return evaluateIndex(term.index, element) ==
           evaluateIndex(term.index, element - element % format.group);
  };
  return (!term.index || llvm::all_of(llvm::seq(format.block), isLikeFirst)) &&
         llvm::all_of(term.operands, [&](const Term &operand) {
           return isSameInGroups(format, operand);
         });
}

static void addTo(std::optional<Term> &sum, const Term &term, bool isNegated) {
  if (!sum && !isNegated)
    sum = term;
  else
    sum = Term{.kind = isNegated ? Kind::Sub : Kind::Add,
               .operands = {sum.value_or(Term()), term}};
}

static void separate(const Format &format, const Term &term, bool isNegated,
                     std::optional<Term> &code, std::optional<Term> &zero) {
  if (isSameInGroups(format, term)) {
    addTo(zero, term, !isNegated);
  } else if (term.kind == Kind::Add || term.kind == Kind::Sub) {
    separate(format, term.operands[0], isNegated, code, zero);
    separate(format, term.operands[1], isNegated != (term.kind == Kind::Sub),
             code, zero);
  } else {
    addTo(code, term, isNegated);
  }
}

std::optional<ZeroPoint> findZeroPoint(const Format &format) {
  if (!format.scale || format.code.isFloat)
    return std::nullopt;
  std::optional<Term> code, zero;
  separate(format, format.code, /*isNegated=*/false, code, zero);
  if (!code || !zero)
    return std::nullopt;
  ValueRange range = getRange(format, *zero);
  if (range.min == range.max || std::max(-range.min, range.max) > kLargestZero)
    return std::nullopt;
  ZeroPoint found{format, *zero};
  found.rest.code = *code;
  return found;
}

} // namespace bquant
