//===- IndexSyntax.cpp - Affine indices as text ---------------------------===//

#include "IndexSyntax.h"

#include "bquant/Format/Verification.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

ParseResult reportAt(AsmParser &parser, SMLoc location, llvm::Error error) {
  if (error)
    return parser.emitError(location, toString(std::move(error)));
  return success();
}

ParseResult checkNesting(AsmParser &parser, unsigned depth) {
  if (depth > kMaxNesting)
    return parser.emitError(parser.getCurrentLocation())
           << "expressions may nest at most " << kMaxNesting << " deep";
  return success();
}

ParseResult parseIndexNames(AsmParser &parser, size_t count,
                            SmallVectorImpl<StringRef> &names) {
  SMLoc location = parser.getCurrentLocation();
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
        return parser.parseKeyword(&names.emplace_back());
      }))
    return failure();
  if (names.size() != count || (count > 1 && llvm::all_equal(names)))
    return parser.emitError(location, "expected ")
           << (count == 1 ? "one index name" : "two distinct index names");
  return success();
}

namespace {

/// A constant plus multiples of variables, quotients and remainders.
struct Sum {
  int64_t constant = 0;
  SmallVector<std::pair<AffineExpr, int64_t>> multiples;

  void add(AffineExpr expr, int64_t factor = 1) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
    if (auto value = dyn_cast<AffineConstantExpr>(expr)) {
      constant += value.getValue() * factor;
    } else if (expr.getKind() == AffineExprKind::Add) {
      add(binary.getLHS(), factor);
      add(binary.getRHS(), factor);
    } else if (expr.getKind() == AffineExprKind::Mul) {
      add(binary.getLHS(),
          factor * cast<AffineConstantExpr>(binary.getRHS()).getValue());
    } else {
      multiples.emplace_back(expr, factor);
    }
  }

  AffineExpr build(MLIRContext *context) const {
    AffineExpr expr = getAffineConstantExpr(constant, context);
    for (auto [part, factor] : multiples)
      expr = expr + part * factor;
    return expr;
  }

  /// Moves the whole bytes out of a sum of bits.
  Sum takeBytes() {
    Sum bytes{constant / 8};
    constant %= 8;
    for (auto [part, factor] : multiples)
      if (factor % 8 == 0)
        bytes.multiples.emplace_back(part, factor / 8);
    llvm::erase_if(multiples, [](auto part) { return part.second % 8 == 0; });
    return bytes;
  }
};

/// Each step is verified before the next, so MLIR's simplifier only ever sees
/// small expressions and small numbers.
class IndexParser {
public:
  IndexParser(AsmParser &parser, ArrayRef<StringRef> names)
      : parser(parser), names(names), start(parser.getCurrentLocation()) {}

  ParseResult parseSum(AffineExpr &result, unsigned depth) {
    if (parseProduct(result, depth))
      return failure();
    while (true) {
      bool isDifference = succeeded(parser.parseOptionalMinus());
      if (!isDifference && parser.parseOptionalPlus())
        return accept(result, flatten(result));
      AffineExpr rhs;
      if (parseProduct(rhs, depth) ||
          accept(result, isDifference ? result - rhs : result + rhs))
        return failure();
    }
  }

private:
  /// Gives a sum the shape that it prints in.
  static AffineExpr flatten(AffineExpr expr) {
    Sum sum;
    sum.add(expr);
    return sum.build(expr.getContext());
  }

  ParseResult accept(AffineExpr &result, AffineExpr expr) {
    result = expr;
    return reportAt(parser, start, verifyIndex(expr, names.size()));
  }

  std::optional<AffineExprKind> parseProductOperator() {
    if (succeeded(parser.parseOptionalStar()))
      return AffineExprKind::Mul;
    if (succeeded(parser.parseOptionalKeyword("floordiv")))
      return AffineExprKind::FloorDiv;
    if (succeeded(parser.parseOptionalKeyword("mod")))
      return AffineExprKind::Mod;
    return std::nullopt;
  }

  ParseResult parseProduct(AffineExpr &result, unsigned depth) {
    if (parseFactor(result, depth))
      return failure();
    while (std::optional<AffineExprKind> kind = parseProductOperator()) {
      SMLoc location = parser.getCurrentLocation();
      AffineExpr rhs;
      if (parseFactor(rhs, depth))
        return failure();
      auto constant = dyn_cast<AffineConstantExpr>(rhs);
      if (kind != AffineExprKind::Mul && (!constant || constant.getValue() < 1))
        return parser.emitError(location,
                                "a divisor must be a positive constant");
      if (!constant && !isa<AffineConstantExpr>(result))
        return parser.emitError(location,
                                "one factor of an index must be a constant");
      if (accept(result, getAffineBinaryOpExpr(*kind, result, rhs)))
        return failure();
    }
    return success();
  }

  ParseResult parseFactor(AffineExpr &result, unsigned depth) {
    if (checkNesting(parser, depth))
      return failure();
    if (succeeded(parser.parseOptionalLParen()))
      return failure(parseSum(result, depth + 1) || parser.parseRParen());
    if (succeeded(parser.parseOptionalMinus()))
      return failure(parseFactor(result, depth + 1) || accept(result, -result));
    for (auto [position, name] : llvm::enumerate(names))
      if (succeeded(parser.parseOptionalKeyword(name)))
        return accept(result, getAffineDimExpr(position, parser.getContext()));
    int64_t value = 0;
    OptionalParseResult integer = parser.parseOptionalInteger(value);
    if (!integer.has_value())
      return parser.emitError(parser.getCurrentLocation())
             << "expected an integer or '" << llvm::join(names, "' or '")
             << "'";
    return failure(*integer || accept(result, getAffineConstantExpr(
                                                  value, parser.getContext())));
  }

  AsmParser &parser;
  ArrayRef<StringRef> names;
  SMLoc start;
};

} // namespace

ParseResult parseIndex(AsmParser &parser, ArrayRef<StringRef> names,
                       AffineExpr &index) {
  return IndexParser(parser, names).parseSum(index, 0);
}

/// Prints a variable, a quotient or a remainder.
static void printPart(raw_ostream &os, ArrayRef<StringRef> names,
                      AffineExpr part) {
  if (auto dim = dyn_cast<AffineDimExpr>(part)) {
    os << names[dim.getPosition()];
    return;
  }
  auto binary = cast<AffineBinaryOpExpr>(part);
  bool isNested = isa<AffineBinaryOpExpr>(binary.getLHS());
  os << (isNested ? "(" : "");
  printIndex(os, names, binary.getLHS());
  os << (isNested ? ")" : "")
     << (part.getKind() == AffineExprKind::Mod ? " mod " : " floordiv ")
     << binary.getRHS();
}

static void printSum(raw_ostream &os, ArrayRef<StringRef> names,
                     const Sum &sum) {
  bool isFirst = sum.constant <= 0 && !sum.multiples.empty();
  if (!isFirst)
    os << sum.constant;
  for (auto [part, factor] : sum.multiples) {
    if (!isFirst) {
      os << (factor < 0 ? " - " : " + ");
      factor = std::abs(factor);
    }
    isFirst = false;
    bool isNested = factor != 1 && isa<AffineBinaryOpExpr>(part);
    if (factor != 1)
      os << factor << (isNested ? " * (" : " * ");
    printPart(os, names, part);
    os << (isNested ? ")" : "");
  }
  if (sum.constant < 0 && !sum.multiples.empty())
    os << " - " << -sum.constant;
}

void printIndex(raw_ostream &os, ArrayRef<StringRef> names, AffineExpr index) {
  Sum sum;
  sum.add(index);
  printSum(os, names, sum);
}

ParseResult parseBitPosition(AsmParser &parser, StringRef name,
                             AffineExpr &position) {
  Sum bits;
  auto parseMultiple = [&](int64_t factor) -> ParseResult {
    AffineExpr index;
    if (parseIndex(parser, name, index))
      return failure();
    bits.add(index, factor);
    return success();
  };
  bool hasByte = succeeded(parser.parseOptionalKeyword("byte"));
  if (hasByte && parseMultiple(8))
    return failure();
  if (!hasByte || succeeded(parser.parseOptionalComma()))
    if (parser.parseKeyword("bit", hasByte ? "" : " or 'byte'") ||
        parseMultiple(1))
      return failure();
  position = bits.build(parser.getContext());
  return success();
}

void printBitPosition(raw_ostream &os, StringRef name, AffineExpr position) {
  Sum bits;
  bits.add(position);
  printSum(os << "byte ", name, bits.takeBytes());
  if (bits.constant != 0 || !bits.multiples.empty())
    printSum(os << ", bit ", name, bits);
}

} // namespace bquant
