//===- TermSyntax.cpp - Terms as text -------------------------------------===//

#include "TermSyntax.h"

#include "IndexSyntax.h"
#include "bquant/Format/Encodings.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

using Kind = Term::Kind;

template <typename Declaration>
static std::optional<unsigned> findByName(const std::vector<Declaration> &all,
                                          StringRef name) {
  for (auto [position, declaration] : llvm::enumerate(all))
    if (declaration.name == name)
      return position;
  return std::nullopt;
}

/// The term that a reader's name calls for, without its operand: a field for
/// `uN`, else a decode.
static std::optional<Term> lookupReader(StringRef name) {
  for (Encoding encoding : kFloatEncodings)
    if (name == getReaderName(encoding, 0))
      return Term{.kind = Kind::Decode,
                  .isFloat = true,
                  .encoding = encoding,
                  .width = getFloatWidth(encoding)};
  Term term{.kind = name.starts_with("u") ? Kind::Field : Kind::Decode};
  if (!(name.consume_front("u") || name.consume_front("i")) ||
      name.getAsInteger(10, term.width))
    return std::nullopt;
  return term;
}

namespace {

/// Verifies each term as it is built, so errors point at the faulty part.
class TermParser {
public:
  TermParser(AsmParser &parser, const Format &format, IndexDomain domain,
             StringRef indexName)
      : parser(parser), format(format), domain(domain), indexName(indexName) {}

  ParseResult parseSum(Term &result, unsigned depth) {
    if (parseProduct(result, depth))
      return failure();
    while (true) {
      SMLoc location = parser.getCurrentLocation();
      Kind kind = parser.parseOptionalMinus() ? Kind::Add : Kind::Sub;
      if (kind == Kind::Add && parser.parseOptionalPlus())
        return success();
      Term rhs;
      if (parseProduct(rhs, depth) ||
          combine(location, kind, result, std::move(rhs)))
        return failure();
    }
  }

private:
  ParseResult verify(SMLoc location, const Term &term) {
    return reportAt(parser, location, verifyTermRoot(format, term, domain));
  }

  /// Replaces `lhs` by its sum, difference or product with `rhs`.
  ParseResult combine(SMLoc location, Kind kind, Term &lhs, Term rhs) {
    Term term{.kind = kind, .isFloat = lhs.isFloat || rhs.isFloat};
    term.operands.push_back(std::move(lhs));
    term.operands.push_back(std::move(rhs));
    lhs = std::move(term);
    return verify(location, lhs);
  }

  ParseResult parseProduct(Term &result, unsigned depth) {
    if (parseFactor(result, depth))
      return failure();
    while (true) {
      SMLoc location = parser.getCurrentLocation();
      if (parser.parseOptionalStar())
        return success();
      Term rhs;
      if (parseFactor(rhs, depth) ||
          combine(location, Kind::Mul, result, std::move(rhs)))
        return failure();
    }
  }

  ParseResult parseFactor(Term &result, unsigned depth) {
    if (checkNesting(parser, depth))
      return failure();
    SMLoc location = parser.getCurrentLocation();
    if (succeeded(parser.parseOptionalLParen()))
      return failure(parseSum(result, depth + 1) || parser.parseRParen());
    bool isNegated = succeeded(parser.parseOptionalMinus());
    if (llvm::isDigit(*parser.getCurrentLocation().getPointer()))
      return failure(parseConstant(result, isNegated) ||
                     verify(location, result));
    if (isNegated) {
      Term operand;
      return failure(parseFactor(operand, depth + 1) ||
                     combine(location, Kind::Sub, result, std::move(operand)));
    }
    StringRef word;
    if (parser.parseOptionalKeyword(&word))
      return parser.emitError(location, "expected a term");
    return failure(parseNamed(word, location, result, depth + 1) ||
                   verify(location, result));
  }

  ParseResult parseConstant(Term &result, bool isNegated) {
    int64_t integer = 0;
    OptionalParseResult parsed = parser.parseOptionalInteger(integer);
    result.isFloat = !parsed.has_value();
    if (!result.isFloat) {
      result.value = static_cast<double>(isNegated ? -integer : integer);
      return *parsed;
    }
    if (parser.parseFloat(result.value))
      return failure();
    result.value = static_cast<float>(isNegated ? -result.value : result.value);
    return success();
  }

  ParseResult parseNamed(StringRef word, SMLoc location, Term &result,
                         unsigned depth) {
    if (checkNesting(parser, depth))
      return failure();
    if (succeeded(parser.parseOptionalLSquare()))
      return parseLookup(word, location, result, depth);
    if (word == "if")
      return parsePiecewise(result, depth);
    if (word == "concat")
      return parseConcat(result, depth);
    if (word == "bit") {
      result = {.kind = Kind::Bit, .width = 1};
      return failure(parser.parseLParen() || parseOperand(result, depth) ||
                     parser.parseComma() || parseIndexOf(result) ||
                     parser.parseRParen());
    }
    std::optional<Term> reader = lookupReader(word);
    if (!reader)
      return parser.emitError(location, "unknown term '")
             << word
             << "'; expected uN, iN, f16, bf16, f32, e2m1, e2m3, e3m2, e4m3, "
                "e5m2, e8m0, concat, "
                "bit, if or a table lookup";
    result = *reader;
    return failure(parser.parseLParen() || parseBits(result, location, depth) ||
                   parser.parseRParen());
  }

  ParseResult parseOperand(Term &term, unsigned depth) {
    // A concatenation that is already too long is refused before it grows.
    if (std::ssize(term.operands) > kMaxTermNodes)
      return verify(parser.getCurrentLocation(), term);
    return parseSum(term.operands.emplace_back(), depth);
  }

  ParseResult parseIndexOf(Term &term) {
    return parseIndex(parser, indexName, term.index);
  }

  /// Parses what a reader reads: a place, or for a decode another term.
  ParseResult parseBits(Term &reader, SMLoc location, unsigned depth) {
    SMLoc start = parser.getCurrentLocation();
    StringRef word;
    Term field{.kind = Kind::Field, .width = reader.width};
    if (parser.parseOptionalKeyword(&word)) {
      if (reader.kind == Kind::Decode)
        return parseOperand(reader, depth);
    } else if (succeeded(parser.parseOptionalComma())) {
      std::optional<unsigned> plane = findByName(format.planes, word);
      if (!plane)
        return parser.emitError(start, "no plane '")
               << word << "' is declared before this";
      field.source = *plane;
      if (parseBitPosition(parser, indexName, field.index))
        return failure();
      if (reader.kind == Kind::Field)
        reader = field;
      else
        reader.operands.push_back(field);
      return verify(location, field);
    } else if (reader.kind == Kind::Decode &&
               !findByName(format.planes, word)) {
      Term &operand = reader.operands.emplace_back();
      return failure(parseNamed(word, start, operand, depth + 1) ||
                     verify(start, operand));
    }
    return parser.emitError(start, "expected a place, such as 'data, byte 2'");
  }

  ParseResult parseLookup(StringRef name, SMLoc location, Term &result,
                          unsigned depth) {
    std::optional<unsigned> source = findByName(format.tables, name);
    if (!source)
      return parser.emitError(location, "no table '")
             << name << "' is declared before this";
    const Table &table = format.tables[*source];
    result = {.kind = Kind::Lookup,
              .isFloat = table.isFloat,
              .source = *source,
              .index = getAffineConstantExpr(0, parser.getContext())};
    if (parseOperand(result, depth))
      return failure();
    if (succeeded(parser.parseOptionalComma()))
      return failure(parseIndexOf(result) || parser.parseRSquare());
    if (table.columns > 1)
      return parser.emitError(location, "table '")
             << name << "' has " << table.columns
             << " columns, so a lookup needs a row and a column";
    return parser.parseRSquare();
  }

  ParseResult parseConcat(Term &result, unsigned depth) {
    result.kind = Kind::Concat;
    return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
      ParseResult parsed = parseOperand(result, depth);
      result.width += result.operands.back().width;
      return parsed;
    });
  }

  ParseResult parsePiecewise(Term &result, unsigned depth) {
    result.kind = Kind::Piecewise;
    int32_t bound = 0;
    if (parseIndexOf(result) || parser.parseKeyword("below") ||
        parser.parseInteger(bound) || parser.parseKeyword("then") ||
        parseOperand(result, depth) || parser.parseKeyword("else") ||
        parseOperand(result, depth))
      return failure();
    result.value = bound;
    result.isFloat = result.operands[0].isFloat || result.operands[1].isFloat;
    result.width = getCommonWidth(result.operands[0], result.operands[1]);
    return success();
  }

  AsmParser &parser;
  const Format &format;
  IndexDomain domain;
  StringRef indexName;
};

/// How tightly a term binds; a looser one needs parentheses as an operand.
enum class Precedence : uint8_t { Piecewise, Sum, Product, Factor };

struct TermPrinter {
  raw_ostream &os;
  const Format &format;
  StringRef indexName;

  static Precedence getPrecedence(Kind kind) {
    if (kind == Kind::Piecewise)
      return Precedence::Piecewise;
    if (kind == Kind::Add || kind == Kind::Sub)
      return Precedence::Sum;
    return kind == Kind::Mul ? Precedence::Product : Precedence::Factor;
  }

  void print(StringRef prefix, const Term &term,
             Precedence least = Precedence::Piecewise) {
    bool isNested = getPrecedence(term.kind) < least;
    os << prefix << (isNested ? "(" : "");
    printRoot(term);
    os << (isNested ? ")" : "");
  }

  void printConstant(const Term &term) {
    if (!term.isFloat) {
      os << static_cast<int64_t>(term.value);
      return;
    }
    SmallString<16> text;
    APFloat(static_cast<float>(term.value)).toString(text);
    os << text << (text.str().contains('.') ? "" : ".0");
  }

  void printPlace(const Term &field) {
    os << '(' << format.planes[field.source].name << ", ";
    printBitPosition(os, indexName, field.index);
    os << ')';
  }

  void printRoot(const Term &term) {
    const std::vector<Term> &operands = term.operands;
    switch (term.kind) {
    case Kind::Constant:
      return printConstant(term);
    case Kind::Field:
      os << 'u' << term.width;
      return printPlace(term);
    case Kind::Concat:
      for (auto [position, operand] : llvm::enumerate(operands))
        print(position == 0 ? "concat(" : ", ", operand);
      os << ')';
      return;
    case Kind::Decode:
      os << getReaderName(term.encoding, term.width);
      if (operands[0].kind == Kind::Field)
        return printPlace(operands[0]);
      print("(", operands[0]);
      os << ')';
      return;
    case Kind::Lookup:
      print(format.tables[term.source].name + "[", operands[0]);
      if (term.index != 0 || format.tables[term.source].columns > 1)
        printIndex(os << ", ", indexName, term.index);
      os << ']';
      return;
    case Kind::Bit:
      print("bit(", operands[0]);
      printIndex(os << ", ", indexName, term.index);
      os << ')';
      return;
    case Kind::Add:
    case Kind::Sub:
      print("", operands[0], Precedence::Sum);
      return print(term.kind == Kind::Add ? " + " : " - ", operands[1],
                   Precedence::Product);
    case Kind::Mul:
      print("", operands[0], Precedence::Product);
      return print(" * ", operands[1], Precedence::Factor);
    case Kind::Piecewise:
      printIndex(os << "if ", indexName, term.index);
      os << " below " << static_cast<int64_t>(term.value);
      print(" then ", operands[0], Precedence::Sum);
      return print(" else ", operands[1]);
    }
  }
};

} // namespace

ParseResult parseTermDefinition(AsmParser &parser, const Format &format,
                                IndexDomain domain, Term &term) {
  SmallVector<StringRef, 1> names;
  return failure(
      parseIndexNames(parser, 1, names) || parser.parseEqual() ||
      TermParser(parser, format, domain, names.front()).parseSum(term, 0));
}

void printTermDefinition(raw_ostream &os, const Format &format,
                         StringRef indexName, const Term &term) {
  os << '(' << indexName << ')';
  TermPrinter{os, format, indexName}.print(" = ", term);
}

} // namespace bquant
