//===- Evaluation.cpp - The values of terms -------------------------------===//

#include "bquant/Format/Format.h"

#include "bquant/Format/Encodings.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <limits>

using namespace mlir;

namespace bquant {

using Kind = Term::Kind;

int64_t evaluateIndex(AffineExpr expr, ArrayRef<int64_t> dims) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  int64_t lhs = evaluateIndex(binary.getLHS(), dims);
  int64_t rhs = evaluateIndex(binary.getRHS(), dims);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return llvm::mod(lhs, rhs);
  case AffineExprKind::FloorDiv:
    return llvm::divideFloorSigned(lhs, rhs);
  default:
    return llvm::divideCeilSigned(lhs, rhs);
  }
}

static uint32_t readField(const uint8_t *block, int64_t bit, unsigned width) {
  uint64_t window = 0;
  for (int64_t byte = (bit + width - 1) / 8; byte >= bit / 8; --byte)
    window = window << 8 | block[byte];
  return (window >> bit % 8) & llvm::maskTrailingOnes<uint32_t>(width);
}

template <typename Number>
static Number applyArithmetic(Kind kind, Number lhs, Number rhs) {
  if (kind == Kind::Mul)
    return lhs * rhs;
  return kind == Kind::Add ? lhs + rhs : lhs - rhs;
}

double evaluateTerm(const Format &format, const Term &term, int64_t index,
                    ArrayRef<const uint8_t *> planes) {
  auto evaluate = [&](size_t operand) {
    return evaluateTerm(format, term.operands[operand], index, planes);
  };
  auto evaluateBits = [&](size_t operand) {
    return static_cast<uint32_t>(evaluate(operand));
  };
  int64_t position = term.index ? evaluateIndex(term.index, index) : 0;
  switch (term.kind) {
  case Kind::Constant:
    return term.value;
  case Kind::Field:
    return readField(planes[term.source], position, term.width);
  case Kind::Concat: {
    uint64_t bits = 0;
    for (size_t part = term.operands.size(); part-- > 0;)
      bits = bits << term.operands[part].width | evaluateBits(part);
    return static_cast<double>(bits);
  }
  case Kind::Decode:
    return decodeBits(term.encoding, evaluateBits(0), term.width);
  case Kind::Lookup:
    return format.tables[term.source].at(evaluateBits(0), position);
  case Kind::Bit:
    return evaluateBits(0) >> position & 1;
  case Kind::Piecewise:
    return evaluate(static_cast<double>(position) < term.value ? 0 : 1);
  default:
    if (term.isFloat)
      return applyArithmetic(term.kind, static_cast<float>(evaluate(0)),
                             static_cast<float>(evaluate(1)));
    return static_cast<double>(
        applyArithmetic(term.kind, static_cast<int64_t>(evaluate(0)),
                        static_cast<int64_t>(evaluate(1))));
  }
}

/// Sums, differences and products take their extremes at the corners. Rounding
/// is monotonic, so that holds in f32 too.
static ValueRange getArithmeticRange(const Term &term, ValueRange lhs,
                                     ValueRange rhs) {
  auto apply = [&](double x, double y) -> double {
    if (!term.isFloat)
      return applyArithmetic(term.kind, x, y);
    float largest = std::numeric_limits<float>::max();
    return std::clamp(applyArithmetic(term.kind, static_cast<float>(x),
                                      static_cast<float>(y)),
                      -largest, largest);
  };
  auto [min, max] =
      std::minmax({apply(lhs.min, rhs.min), apply(lhs.min, rhs.max),
                   apply(lhs.max, rhs.min), apply(lhs.max, rhs.max)});
  return {min, max};
}

static ValueRange getEncodingRange(Encoding encoding, unsigned width) {
  double largest = getLargest(encoding, width);
  if (encoding == Encoding::E8M0)
    return {decodeBits(encoding, 0, width), largest};
  return {encoding == Encoding::Signed ? -largest - 1 : -largest, largest};
}

ValueRange getRange(const Format &format, const Term &term) {
  switch (term.kind) {
  case Kind::Constant:
    return {term.value, term.value};
  case Kind::Field:
  case Kind::Concat:
  case Kind::Bit:
    return {0, static_cast<double>(llvm::maxUIntN(term.width))};
  case Kind::Decode:
    return getEncodingRange(term.encoding, term.width);
  case Kind::Lookup: {
    auto [min, max] = std::ranges::minmax(format.tables[term.source].values);
    return {min, max};
  }
  default:
    ValueRange lhs = getRange(format, term.operands[0]);
    ValueRange rhs = getRange(format, term.operands[1]);
    if (term.kind == Kind::Piecewise)
      return {std::min(lhs.min, rhs.min), std::max(lhs.max, rhs.max)};
    return getArithmeticRange(term, lhs, rhs);
  }
}

} // namespace bquant
