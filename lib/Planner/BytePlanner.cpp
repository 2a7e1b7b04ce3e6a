//===- BytePlanner.cpp - Integer codes, four to a word --------------------===//

#include "BytePlanner.h"

#include <bit>
#include <cmath>
#include <functional>

using namespace llvm;

namespace bquant {

using Kind = WordOp::Kind;

static constexpr uint32_t kEachByte = 0x01010101;
static constexpr uint32_t kEachNibble = 0x11111111;

BytePlanner::BytePlanner(const Format &format, const IntegerCodes &codes,
                         const CodeFunction *function, bool isSigned)
    : format(format), codes(codes), function(function), unit(codes.unit) {
  if (!isSigned)
    bias = -std::min<int64_t>(codes.min, 0);
  else
    bias = codes.fitsSignedByte() ? 0 : INT8_MIN - codes.min;
  if (!function)
    return;
  if (matchLinear()) {
    method = Method::Linear;
  } else if (function->getWidth() <= 4) {
    method = Method::Nibbles;
    places = to_vector<8>(seq<int>(static_cast<int>(function->getWidth())));
  }
}

/// Whether each input bit adds or subtracts a power of two of its own.
bool BytePlanner::matchLinear() {
  ArrayRef<int64_t> values = function->values;
  // A rank's bits stay together, which a linear code need not allow.
  if (any_of(function->leaves.front(), std::mem_fn(&Leaf::isRank)))
    return false;
  uint32_t taken = 0;
  for (unsigned bit = 0; bit < function->getWidth(); ++bit) {
    int64_t weight = values[size_t{1} << bit] - values[0];
    auto magnitude = static_cast<uint32_t>(std::abs(weight));
    if (!std::has_single_bit(magnitude) || (taken & magnitude))
      return false;
    for (size_t rest = 0; rest < size_t{1} << bit; ++rest)
      if (values[rest | size_t{1} << bit] != values[rest] + weight)
        return false;
    taken |= magnitude;
    flipBefore |= weight < 0 ? magnitude : 0;
    places.push_back(std::countr_zero(magnitude));
  }

  int64_t lowest = values[0] - flipBefore + bias;
  int width = std::bit_width(taken);
  if (lowest >= 0) {
    addend = lowest;
  } else if (lowest == -(int64_t{1} << width) / 2 &&
             (bias == 0 || width == 8)) {
    // At the top of the byte, flipping one bit makes it two's complement.
    for (int &place : places)
      place += 8 - width;
    flipBefore <<= 8 - width;
    flipAfter = 0x80;
    unit = std::ldexp(unit, width - 8);
  } else {
    addend = lowest + 0x80;
    flipAfter = 0x80;
  }
  return true;
}

static Site getSite(const Format &format, int64_t element) {
  return {element / format.block, element % format.block};
}

namespace {
/// The columns that some elements take from one row of a table.
struct RowUse {
  const Term *lookup = nullptr;
  Site site;
  std::vector<TableView::Column> columns;
};
} // namespace

/// Reads the row through a view that has each rank where it is wanted.
static Word getRanks(TermPlanner &terms, RowUse use, unsigned width) {
  unsigned lowest = use.columns.front().bit;
  for (TableView::Column &column : use.columns)
    column.bit -= lowest;
  unsigned bytes = PowerOf2Ceil(divideCeil(use.columns.back().bit + width, 8));
  TableView view = {use.lookup->source, true, bytes, use.columns};
  return terms.program.shift(terms.getEntry(*use.lookup, use.site, view),
                             static_cast<int>(lowest));
}

/// A word with a byte for each of four elements, or a nibble for each of eight.
Word BytePlanner::gatherLeaves(TermPlanner &terms,
                               ArrayRef<int64_t> elements) const {
  WordProgram &program = terms.program;
  auto pitch = static_cast<int>(32 / elements.size());
  Word result = program.constant(0);
  ArrayRef<int> ownPlaces = places;
  for (auto [position, shape] : enumerate(function->leaves.front())) {
    SmallVector<BitMove> moves;
    std::map<Word, RowUse> rows;
    int start = 0;
    for (int64_t element : elements) {
      Site site = getSite(format, element);
      const Term &term = *function->leaves[site.index][position].term;
      if (shape.isRank()) {
        Word row = terms.getValue(term.operands[0], site);
        rows.try_emplace(row, RowUse{&term, site})
            .first->second.columns.push_back(
                {static_cast<unsigned>(evaluateIndex(term.index, site.index)),
                 static_cast<unsigned>(start + ownPlaces[0])});
      } else {
        for (unsigned bit = 0; bit < shape.width; ++bit)
          terms.moveBit(term, site, bit, start + ownPlaces[bit], moves);
      }
      start += pitch;
    }
    for (const auto &[row, use] : rows)
      result =
          program.binary(Kind::Or, result, getRanks(terms, use, shape.width));
    result = program.binary(Kind::Or, result, gatherBits(program, moves));
    ownPlaces = ownPlaces.drop_front(shape.width);
  }
  return result;
}

Word BytePlanner::planLinear(TermPlanner &terms,
                             ArrayRef<int64_t> elements) const {
  WordProgram &program = terms.program;
  Word bytes = gatherLeaves(terms, elements);
  bytes = program.withConstant(Kind::Xor, bytes, flipBefore * kEachByte);
  bytes = program.withConstant(Kind::Add, bytes, addend * kEachByte);
  return program.withConstant(Kind::Xor, bytes, flipAfter * kEachByte);
}

std::array<Word, 2> BytePlanner::planNibbles(TermPlanner &terms,
                                             ArrayRef<int64_t> elements) const {
  WordProgram &program = terms.program;
  std::array<uint32_t, 4> table = {};
  uint32_t allBits = 0;
  for (auto [index, value] : enumerate(function->values)) {
    auto byte = static_cast<uint8_t>(value + bias);
    table[index / 4] |= uint32_t{byte} << (index % 4 * 8);
    allBits |= byte;
  }
  using Words = std::array<Word, 2>;
  auto permute = [&](Words low, Words high, Word selectors) {
    return Words{
        program.permute(low[0], high[0], selectors),
        program.permute(low[1], high[1], program.shift(selectors, -16))};
  };
  auto lookUp = [&](size_t half, Word selectors) {
    Word low = program.constant(table[2 * half]);
    Word high = program.constant(table[2 * half + 1]);
    return permute({low, low}, {high, high}, selectors);
  };

  Word nibbles = gatherLeaves(terms, elements);
  if (function->getWidth() < 4)
    return lookUp(0, nibbles);
  if (allBits <= INT8_MAX) {
    // A selector with its top bit set gives the sign of an entry, here zero.
    Words low = lookUp(0, nibbles);
    Words high =
        lookUp(1, program.withConstant(Kind::Xor, nibbles, 8 * kEachNibble));
    return {program.binary(Kind::Add, low[0], high[0]),
            program.binary(Kind::Add, low[1], high[1])};
  }
  Word entries = program.withConstant(Kind::And, nibbles, 7 * kEachNibble);
  Word halves = program.withConstant(Kind::And, program.shift(nibbles, -1),
                                     4 * kEachNibble);
  Words low = lookUp(0, entries);
  Words high = lookUp(1, entries);
  return permute(low, high, program.withConstant(Kind::Or, halves, 0x32103210));
}

Word BytePlanner::planOneByOne(TermPlanner &terms,
                               ArrayRef<int64_t> elements) const {
  WordProgram &program = terms.program;
  SmallVector<BitMove> moves;
  for (auto [position, element] : enumerate(elements)) {
    Word code = terms.getValue(format.code, getSite(format, element));
    if (format.code.isFloat) {
      // The sum's low bits are the integer's.
      code =
          program.binary(Kind::FloatMul, code, program.floatConstant(1 / unit));
      code =
          program.binary(Kind::FloatAdd, code, program.floatConstant(0x1.8p23));
    }
    code = program.withConstant(Kind::Add, code, bias);
    for (int bit = 0; bit < 8; ++bit)
      moves.push_back(
          {{false, code}, bit, static_cast<int>(position * 8) + bit});
  }
  return gatherBits(program, moves);
}

std::array<Word, 2> BytePlanner::plan(TermPlanner &terms,
                                      ArrayRef<int64_t> elements) const {
  if (method == Method::Nibbles)
    return planNibbles(terms, elements);
  auto planWord = [&](ArrayRef<int64_t> four) {
    return method == Method::Linear ? planLinear(terms, four)
                                    : planOneByOne(terms, four);
  };
  return {planWord(elements.take_front(4)), planWord(elements.drop_front(4))};
}

} // namespace bquant
