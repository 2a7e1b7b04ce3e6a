//===- TermPlanner.cpp - Terms at indices that are known ------------------===//

#include "TermPlanner.h"

#include <bit>

using namespace llvm;

namespace bquant {

using Kind = WordOp::Kind;

const Term &resolve(const Term &term, int64_t index) {
  if (term.kind != Term::Kind::Piecewise)
    return term;
  bool isBelow =
      static_cast<double>(evaluateIndex(term.index, index)) < term.value;
  return resolve(term.operands[isBelow ? 0 : 1], index);
}

static int64_t getPosition(const Term &term, Site site) {
  return term.index ? evaluateIndex(term.index, site.index) : 0;
}

static bool isRawBits(const Term &term) {
  return term.kind == Term::Kind::Field || term.kind == Term::Kind::Concat ||
         term.kind == Term::Kind::Bit;
}

static unsigned getRawWidth(const Term &term) {
  return term.kind == Term::Kind::Bit ? 1 : term.width;
}

void TermPlanner::moveBit(const Term &whole, Site site, int64_t bit, int to,
                          SmallVectorImpl<BitMove> &moves) {
  const Term &term = resolve(whole, site.index);
  if (bit >= (isRawBits(term) ? getRawWidth(term) : 32))
    return;
  if (term.kind == Term::Kind::Field) {
    const Plane &plane = format.planes[term.source];
    int64_t start = plane.kind == Plane::Kind::PerRow
                        ? 0
                        : site.block * format.getBlockBits(plane);
    moves.push_back(
        {{true, term.source}, start + getPosition(term, site) + bit, to});
  } else if (term.kind == Term::Kind::Bit) {
    moveBit(term.operands[0], site, getPosition(term, site), to, moves);
  } else if (term.kind == Term::Kind::Concat) {
    for (const Term &part : term.operands) {
      if (bit < getRawWidth(part))
        return moveBit(part, site, bit, to, moves);
      bit -= getRawWidth(part);
    }
  } else {
    moves.push_back({{false, getValue(term, site)}, bit, to});
  }
}

/// Raw bits are gathered where they are wanted, which saves a shift.
Word TermPlanner::getShifted(const Term &whole, Site site, int bits,
                             Word others) {
  const Term &term = resolve(whole, site.index);
  if (!isRawBits(term))
    return program.binary(Kind::Or, program.shift(getValue(term, site), bits),
                          others);
  SmallVector<BitMove> moves;
  for (int bit = 0; bit + bits < 32; ++bit)
    moveBit(term, site, bit, bit + bits, moves);
  return gatherBits(program, moves, others);
}

Word TermPlanner::chooseCopy(TableView &view) {
  constexpr int64_t kBanks = 32;
  if (view.entryBytes == 4 && view.getRows(format) > kBanks)
    view.copies = tableCopies;
  return view.copies > 1 ? program.add({Kind::OwnCopy, view.copies})
                         : program.constant(0);
}

Word TermPlanner::getEntry(const Term &lookup, Site site, TableView view) {
  Word copy = chooseCopy(view);
  return program.lookup(
      view, getShifted(lookup.operands[0], site,
                       std::countr_zero(view.entryBytes * view.copies), copy));
}

Word TermPlanner::getPair(const Term &lookup, Site low, Site high) {
  const Term &row = lookup.operands[0];
  TableView view{.table = lookup.source, .pairBits = row.width};
  Word copy = chooseCopy(view);
  SmallVector<BitMove> moves;
  int to = std::countr_zero(view.entryBytes * view.copies);
  for (Site site : {low, high})
    for (unsigned bit = 0; bit < row.width; ++bit)
      moveBit(row, site, bit, to++, moves);
  return program.lookup(view, gatherBits(program, moves, copy));
}

/// Narrow entries share banks, so lanes collide less.
static unsigned getEntryBytes(const Table &table) {
  auto isByte = [](double value) { return value >= 0 && value <= UINT8_MAX; };
  return !table.isFloat && all_of(table.values, isByte) ? 1 : 4;
}

Word TermPlanner::getValue(const Term &whole, Site site) {
  const Term &term = resolve(whole, site.index);
  if (whole.isFloat && !term.isFloat)
    return getFloat(term, site);
  auto combine = [&](Kind onIntegers, Kind onFloats) {
    auto get = [&](const Term &operand) {
      return term.isFloat ? getFloat(operand, site) : getValue(operand, site);
    };
    Word lhs = get(term.operands[0]);
    Word rhs = get(term.operands[1]);
    return program.binary(term.isFloat ? onFloats : onIntegers, lhs, rhs);
  };
  switch (term.kind) {
  case Term::Kind::Constant:
    return term.isFloat ? program.floatConstant(term.value)
                        : program.constant(static_cast<int64_t>(term.value));
  case Term::Kind::Decode:
    return program.add({Kind::Decode,
                        term.width,
                        static_cast<uint32_t>(term.encoding),
                        {getValue(term.operands[0], site)}});
  case Term::Kind::Lookup: {
    auto column = static_cast<unsigned>(getPosition(term, site));
    unsigned entryBytes = getEntryBytes(format.tables[term.source]);
    return getEntry(term, site, {term.source, {}, entryBytes, {{column, 0}}});
  }
  case Term::Kind::Add:
    return combine(Kind::Add, Kind::FloatAdd);
  case Term::Kind::Sub:
    return combine(Kind::Sub, Kind::FloatSub);
  case Term::Kind::Mul:
    return combine(Kind::Mul, Kind::FloatMul);
  default:
    return getShifted(term, site, 0, program.constant(0));
  }
}

Word TermPlanner::getFloat(const Term &term, Site site) {
  Word value = getValue(term, site);
  if (term.isFloat)
    return value;
  if (std::optional<uint32_t> constant = program.getConstant(value))
    return program.floatConstant(static_cast<int32_t>(*constant));
  return program.add({Kind::ToFloat, 0, 0, {value}});
}

} // namespace bquant
