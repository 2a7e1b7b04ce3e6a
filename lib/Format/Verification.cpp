//===- Verification.cpp - Which formats are valid -------------------------===//

#include "bquant/Format/Verification.h"

#include "Refusal.h"
#include "bquant/Format/Encodings.h"
#include "bquant/Format/Indexing.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <cmath>
#include <limits>

using namespace mlir;
using llvm::Error;

namespace bquant {

using Kind = Term::Kind;

static constexpr double kMinInteger = std::numeric_limits<int32_t>::min();
static constexpr double kMaxInteger = std::numeric_limits<int32_t>::max();

/// A bound on every value met while evaluating an affine expression.
static double getMagnitude(AffineExpr expr, int64_t largestDim) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return std::abs(static_cast<double>(constant.getValue()));
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return static_cast<double>(largestDim);
  double lhs = getMagnitude(binary.getLHS(), largestDim);
  double rhs = getMagnitude(binary.getRHS(), largestDim);
  if (expr.getKind() == AffineExprKind::Add)
    return lhs + rhs;
  return expr.getKind() == AffineExprKind::Mul ? lhs * rhs : std::max(lhs, rhs);
}

static bool isSupported(AffineExpr node, unsigned numDims) {
  if (auto dim = dyn_cast<AffineDimExpr>(node))
    return dim.getPosition() < numDims;
  auto binary = dyn_cast<AffineBinaryOpExpr>(node);
  if (!binary)
    return isa<AffineConstantExpr>(node);
  if (node.getKind() == AffineExprKind::Add)
    return true;
  auto constant = dyn_cast<AffineConstantExpr>(binary.getRHS());
  return constant && node.getKind() != AffineExprKind::CeilDiv &&
         (node.getKind() == AffineExprKind::Mul || constant.getValue() > 0);
}

Error verifyIndex(AffineExpr expr, unsigned numDims, int64_t largestDim) {
  int64_t nodes = 0;
  bool isAffine = true;
  expr.walk([&](AffineExpr node) {
    ++nodes;
    isAffine &= isSupported(node, numDims);
  });
  if (!isAffine)
    return refuse("an index may only be multiplied by a constant, and divided "
                  "by a positive constant");
  if (nodes > kMaxIndexNodes)
    return refuse("an index may have at most {0} operators and operands",
                  kMaxIndexNodes);
  if (getMagnitude(expr, largestDim) > kMaxInteger)
    return refuse("the constants of this index could overflow 32 bits");
  return Error::success();
}

/// Names end up in symbols and headers, so they are plain.
static Error verifyName(StringRef what, StringRef name) {
  auto isPlain = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  if (name.empty() || std::ssize(name) > kMaxNameLength ||
      llvm::isDigit(name.front()) || !llvm::all_of(name, isPlain))
    return refuse("the name of a {0} must be 1 to {1} letters, digits or "
                  "underscores, and not start with a digit",
                  what, kMaxNameLength);
  return Error::success();
}

Error verifyBlock(const Format &format) {
  if (format.block < 1 || format.block > kMaxBlock)
    return refuse("a block has 1 to {0} elements, not {1}", kMaxBlock,
                  format.block);
  if (format.group < 1 || format.block % format.group != 0)
    return refuse("a group of {0} does not divide the block of {1}",
                  format.group, format.block);
  return format.name.empty() ? Error::success()
                             : verifyName("format", format.name);
}

template <typename Declaration>
static Error verifyDeclarations(StringRef what, ArrayRef<Declaration> all,
                                int64_t limit) {
  if (std::ssize(all) > limit)
    return refuse("a format has at most {0} {1}s", limit, what);
  llvm::StringSet<> names;
  for (const Declaration &declaration : all) {
    if (Error error = verifyName(what, declaration.name))
      return error;
    if (!names.insert(declaration.name).second)
      return refuse("{0} '{1}' is declared twice", what, declaration.name);
  }
  return Error::success();
}

static Error verifyPlane(const Format &format, const Plane &plane) {
  if (plane.kind == Plane::Kind::PerPart &&
      (plane.span < 1 || format.block % plane.span != 0))
    return refuse(
        "plane '{0}' has a cell for {1} elements, which do not divide "
        "the block of {2}",
        plane.name, plane.span, format.block);
  if (plane.kind == Plane::Kind::PerRun &&
      (plane.span < 1 || plane.span > kMaxRunElements ||
       plane.span % format.block != 0))
    return refuse("plane '{0}' has a cell for {1} elements, but that must be "
                  "whole blocks of {2}, and at most {3}",
                  plane.name, plane.span, format.block, kMaxRunElements);
  if (plane.bits < 1 ||
      plane.bits > 8 * kMaxPlaneBytes / format.getBlockCells(plane))
    return refuse(
        "plane '{0}' has {1} bytes, but must have 1 to {2}", plane.name,
        llvm::divideCeilSigned(plane.bits, 8) * format.getBlockCells(plane),
        kMaxPlaneBytes);
  if (plane.bits % 8 != 0 && plane.bits > kMaxFieldWidth)
    return refuse("a cell of plane '{0}' has {1} bits, but beyond {2} it must "
                  "be whole bytes",
                  plane.name, plane.bits, kMaxFieldWidth);
  if (plane.isIndexed &&
      (plane.kind != Plane::Kind::PerBlock || plane.bits > kMaxFieldWidth))
    return refuse("plane '{0}' follows an index, so it needs one cell for each "
                  "block, of at most {1} bits",
                  plane.name, kMaxFieldWidth);
  return Error::success();
}

Error verifyPlanes(const Format &format) {
  ArrayRef<Plane> planes = format.planes;
  if (planes.empty())
    return refuse("a format needs a plane, such as 'plane data = 18 bytes'");
  for (const Plane &plane : planes)
    if (Error error = verifyPlane(format, plane))
      return error;
  if (llvm::count_if(planes, [](const Plane &plane) {
        return plane.kind == Plane::Kind::Index;
      }) > 1)
    return refuse("a format has at most one index");
  return verifyDeclarations("plane", planes, kMaxPlanes);
}

static bool isRepresentable(double value, bool isFloat) {
  if (isFloat)
    return std::isfinite(value) && static_cast<float>(value) == value;
  return value == std::trunc(value) && value >= kMinInteger &&
         value <= kMaxInteger;
}

Error verifyTables(ArrayRef<Table> tables) {
  int64_t total = 0;
  for (const Table &table : tables) {
    if (table.rows < 1 || table.columns < 1 ||
        std::ssize(table.values) != table.rows * table.columns)
      return refuse("table '{0}' needs a row, and a value for each column",
                    table.name);
    total += std::ssize(table.values);
    for (auto [entry, value] : llvm::enumerate(table.values))
      if (!isRepresentable(value, table.isFloat))
        return refuse("entry {0} of table '{1}' is not a finite {2}", entry,
                      table.name, table.isFloat ? "f32" : "i32");
  }
  if (total > kMaxTableValues)
    return refuse("the tables have {0} values in all, but the limit is {1}",
                  total, kMaxTableValues);
  return verifyDeclarations("table", tables, kMaxTables);
}

/// Whether a term is a run of `width` bits, rather than just a number.
static bool isBits(const Term &term) {
  return term.width > 0 && term.kind != Kind::Decode;
}

/// Whether the members of a term are those that its kind calls for. The parser
/// builds no other terms, but a program might.
static bool isWellFormed(const Format &format, const Term &term) {
  const std::vector<Term> &operands = term.operands;
  auto has = [&](size_t numOperands, bool hasIndex, bool isFloat) {
    return operands.size() == numOperands && hasIndex == bool(term.index) &&
           isFloat == term.isFloat;
  };
  bool hasFloat = llvm::any_of(operands, std::mem_fn(&Term::isFloat));
  switch (term.kind) {
  case Kind::Constant:
    return has(0, false, term.isFloat) && term.width == 0;
  case Kind::Field:
    return has(0, true, false) && term.source < format.planes.size();
  case Kind::Concat: {
    unsigned width = 0;
    for (const Term &operand : operands)
      width += operand.width;
    return has(operands.size(), false, false) && term.width == width;
  }
  case Kind::Decode:
    return has(1, false, term.encoding != Encoding::Signed) &&
           (!term.isFloat || term.width == getFloatWidth(term.encoding));
  case Kind::Lookup:
    return term.source < format.tables.size() && term.width == 0 &&
           has(1, true, format.tables[term.source].isFloat);
  case Kind::Bit:
    return has(1, true, false) && term.width == 1;
  case Kind::Piecewise:
    return has(2, true, hasFloat) && isRepresentable(term.value, false) &&
           term.width == getCommonWidth(operands[0], operands[1]);
  default:
    return has(2, false, hasFloat) && term.width == 0;
  }
}

unsigned getCommonWidth(const Term &first, const Term &second) {
  bool isCommon =
      isBits(first) && isBits(second) && first.width == second.width;
  return isCommon ? first.width : 0;
}

namespace {
/// An index, and the value of an expression there.
struct Witness {
  int64_t index;
  int64_t value;
};
} // namespace

static std::optional<Witness> findOutside(AffineExpr expr, IndexDomain domain,
                                          int64_t end) {
  for (int64_t index = 0; index < domain.size; ++index)
    if (int64_t value = evaluateIndex(expr, index); value < 0 || value >= end)
      return Witness{index, value};
  return std::nullopt;
}

static Error verifyWidth(const Term &term) {
  if (term.width < 1 || term.width > kMaxFieldWidth)
    return refuse("a run of bits is 1 to {0} wide, not {1}", kMaxFieldWidth,
                  term.width);
  return Error::success();
}

/// So a short block has all that its elements read.
static Error verifyOwnCells(const Format &format, const Term &field,
                            IndexDomain domain) {
  const Plane &plane = format.planes[field.source];
  for (int64_t index = 0; index < domain.size; ++index) {
    int64_t first = evaluateIndex(field.index, index),
            cell = index * (format.block / domain.size) / plane.span;
    if (first / plane.bits != cell ||
        (first + field.width - 1) / plane.bits != cell)
      return refuse(
          "for {0} {1}, this field starts at bit {2}, but must lie in "
          "that {0}'s cell of plane '{3}', bits {4} to {5}",
          domain.noun, index, first, plane.name, cell * plane.bits,
          (cell + 1) * plane.bits - 1);
  }
  return Error::success();
}

static Error verifyField(const Format &format, const Term &field,
                         IndexDomain domain) {
  const Plane &plane = format.planes[field.source];
  if (Error error = verifyWidth(field))
    return error;
  if (plane.kind == Plane::Kind::Index)
    return refuse("plane '{0}' is an index, and has no fields", plane.name);
  int64_t bits = format.getBlockBits(plane);
  auto stray = findOutside(field.index, domain, bits - field.width + 1);
  if (!stray)
    return plane.kind == Plane::Kind::PerPart
               ? verifyOwnCells(format, field, domain)
               : Error::success();
  if (stray->value < 0)
    return refuse("for {0} {1}, this field starts at bit {2}, before plane "
                  "'{3}'",
                  domain.noun, stray->index, stray->value, plane.name);
  int64_t unit = bits % 8 == 0 ? 8 : 1;
  return refuse("for {0} {1}, this field ends in {5} {2}, but plane '{3}' has "
                "{4} {5}s",
                domain.noun, stray->index,
                (stray->value + field.width - 1) / unit, plane.name,
                bits / unit, unit == 8 ? "byte" : "bit");
}

/// A u32 is fine as bits, but too large to be a number.
static Error verifyNumber(const Format &format, const Term &term) {
  if (term.isFloat)
    return Error::success();
  ValueRange range = getRange(format, term);
  if (range.min >= kMinInteger && range.max <= kMaxInteger)
    return Error::success();
  return refuse(
      "an integer may reach {0:f0}, which does not fit 32 signed bits",
      range.max > kMaxInteger ? range.max : range.min);
}

static Error verifyLookup(const Format &format, const Term &lookup,
                          IndexDomain domain) {
  const Table &table = format.tables[lookup.source];
  if (lookup.operands[0].isFloat)
    return refuse("the row of table '{0}' must be an integer", table.name);
  ValueRange rows = getRange(format, lookup.operands[0]);
  if (rows.min < 0 || rows.max >= static_cast<double>(table.rows))
    return refuse("the row may be {0:f0}, but table '{1}' has {2} rows",
                  rows.min < 0 ? rows.min : rows.max, table.name, table.rows);
  if (auto stray = findOutside(lookup.index, domain, table.columns))
    return refuse("for {0} {1}, the column is {2}, but table '{3}' has {4} "
                  "columns",
                  domain.noun, stray->index, stray->value, table.name,
                  table.columns);
  return Error::success();
}

static Error verifyBit(const Format &format, const Term &bit,
                       IndexDomain domain) {
  const Term &operand = bit.operands[0];
  if (operand.isFloat || getRange(format, operand).min < 0)
    return refuse("'bit' needs an integer that cannot be negative");
  if (auto stray = findOutside(bit.index, domain, kMaxFieldWidth))
    return refuse("for {0} {1}, 'bit' takes bit {2}, but an integer has {3}",
                  domain.noun, stray->index, stray->value, kMaxFieldWidth);
  return Error::success();
}

static int64_t countNodes(const Term &term) {
  int64_t nodes = 1;
  for (const Term &operand : term.operands)
    nodes += countNodes(operand);
  return nodes;
}

Error verifyTermRoot(const Format &format, const Term &term,
                     IndexDomain domain) {
  if (!isWellFormed(format, term))
    return refuse("a term does not have the members of its kind");
  if (countNodes(term) > kMaxTermNodes)
    return refuse("a term may have at most {0} operators and operands",
                  kMaxTermNodes);
  if (term.index)
    if (Error error = verifyIndex(term.index, 1))
      return error;

  switch (term.kind) {
  case Kind::Constant:
    if (!isRepresentable(term.value, term.isFloat))
      return refuse("a constant must be a finite f32 or fit 32 signed bits");
    return Error::success();
  case Kind::Field:
    return verifyField(format, term, domain);
  case Kind::Concat:
    if (!llvm::all_of(term.operands, isBits))
      return refuse("'concat' joins runs of bits, such as unsigned fields, but "
                    "was given a number");
    return verifyWidth(term);
  case Kind::Decode:
    if (!isBits(term.operands[0]) || term.operands[0].width != term.width)
      return refuse("'{0}' reads a place or a run of exactly {1} bits",
                    getReaderName(term.encoding, term.width), term.width);
    return Error::success();
  case Kind::Lookup:
    return verifyLookup(format, term, domain);
  case Kind::Bit:
    return verifyBit(format, term, domain);
  case Kind::Piecewise:
    if (term.operands[0].isFloat != term.operands[1].isFloat)
      return refuse("the branches must both be integers or both be floats");
    return Error::success();
  default:
    for (const Term &operand : term.operands)
      if (Error error = verifyNumber(format, operand))
        return error;
    return verifyNumber(format, term);
  }
}

static Error verifyTerm(const Format &format, const Term &term,
                        IndexDomain domain) {
  for (const Term &operand : term.operands)
    if (Error error = verifyTerm(format, operand, domain))
      return error;
  return verifyTermRoot(format, term, domain);
}

Error verifyFormat(const Format &format) {
  if (Error error = verifyBlock(format))
    return error;
  if (Error error = verifyPlanes(format))
    return error;
  if (Error error = verifyTables(format.tables))
    return error;
  auto verifyValue = [&](const Term &term, IndexDomain domain) {
    Error error = verifyTerm(format, term, domain);
    return error ? std::move(error) : verifyNumber(format, term);
  };
  for (const std::optional<Term> *term : {&format.scale, &format.offset})
    if (*term)
      if (Error error = verifyValue(**term, IndexDomain::getGroups(format)))
        return error;
  if (Error error = verifyValue(format.code, IndexDomain::getElements(format)))
    return error;
  if (llvm::none_of(format.planes, std::mem_fn(&Plane::isIndexed)))
    return Error::success();
  if (!format.findIndexPlane())
    return refuse("a plane follows an index, but the format has none");
  // Products decode this instead.
  return verifyFormat(spreadIndexedPlanes(format));
}

} // namespace bquant
