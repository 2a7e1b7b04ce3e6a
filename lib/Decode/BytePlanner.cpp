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
                         const CodeFunction *function, bool isSigned,
                         bool permutes)
    : format(format), codes(codes), function(function), permutes(permutes),
      unit(codes.unit) {
  if (!isSigned)
    bias = -std::min<int64_t>(codes.min, 0);
  else
    bias = codes.fitsSignedByte() ? 0 : INT8_MIN - codes.min;
  if (!function)
    return;
  if (matchLinear()) {
    method = Method::Linear;
  } else if (matchSigns()) {
    method = Method::Signs;
  } else if (function->getWidth() <= 4) {
    ArrayRef<Leaf> leaves = function->leaves.front();
    method = permutes                                   ? Method::Nibbles
             : leaves.size() == 1 && leaves[0].isRank() ? Method::Ranks
                                                        : Method::Lookups;
    prepareNibbles(isSigned && permutes);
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
    return true;
  }
  // At the top of the byte, carries out of the highest bit are lost, so a flip
  // may do for the sum. If not, it may for the negative of the code.
  int64_t half = int64_t{1} << width >> 1;
  for (bool negates : {false, true}) {
    int64_t least = negates ? -(lowest + taken) : lowest;
    if (!(bias == 0 || (width == 8 && !negates)) || least < -half ||
        least + taken >= half || (least & taken & (half - 1)) != 0)
      continue;
    for (int &place : places)
      place += 8 - width;
    flipBefore = (negates ? flipBefore ^ taken : flipBefore) << (8 - width);
    flipAfter = static_cast<uint8_t>(least << (8 - width));
    unit = std::ldexp(negates ? -unit : unit, width - 8);
    return true;
  }
  addend = lowest + 0x80;
  flipAfter = 0x80;
  return true;
}

/// Whether a code is a table's value or its negative, and too wide for one
/// `prmt`. The two bytes then have the same sum for every value.
bool BytePlanner::matchSigns() {
  ArrayRef<Leaf> leaves = function->leaves.front();
  if ((function->getWidth() < 4 && permutes) || leaves.size() != 2 ||
      !leaves[0].isRank() || leaves[1].isRank() || leaves[1].width != 1)
    return false;
  size_t ranks = function->values.size() / 2;
  auto getSum = [&](size_t rank) {
    return getByte(rank) + getByte(ranks + rank);
  };
  if (!all_equal(map_range(seq(ranks), getSum)))
    return false;
  for (size_t rank : seq(ranks))
    entries.push_back(getByte(rank));

  return true;
}

void BytePlanner::prepareNibbles(bool isSigned) {
  places = to_vector<8>(seq<int>(static_cast<int>(function->getWidth())));
  ArrayRef<int64_t> values = function->values;
  // Entries without a top bit decode faster. Codes that are doubled need none
  // until the shift, if only the upper ones are negative.
  upperShift = isSigned && values.size() == 16 && codes.min < 0 &&
               codes.min >= -64 && codes.max < 64 &&
               *min_element(values.take_front(8)) >= 0;
  unit = std::ldexp(unit, -upperShift);
  for (size_t input : seq(values.size()))
    entries.push_back(upperShift == 0 ? getByte(input)
                      : input < 8     ? 2 * values[input]
                                      : values[input] & 0x7F);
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

/// Reads the row through a view that has each of `byRank` where it is wanted.
static Word readRow(TermPlanner &terms, RowUse use, ArrayRef<uint8_t> byRank) {
  unsigned lowest = use.columns.front().bit;
  for (TableView::Column &column : use.columns)
    column.bit -= lowest;
  unsigned bytes = PowerOf2Ceil(divideCeil(
      use.columns.back().bit + std::bit_width(*max_element(byRank) | 1U), 8));
  TableView view = {use.lookup->source, byRank, bytes, use.columns};
  return terms.program.shift(terms.getEntry(*use.lookup, use.site, view),
                             static_cast<int>(lowest));
}

/// Adds one leaf to a word that has a byte for each of four elements, or a
/// nibble for each of eight.
Word BytePlanner::gatherLeaf(TermPlanner &terms, ArrayRef<int64_t> elements,
                             size_t leaf, ArrayRef<int> ownPlaces,
                             ArrayRef<uint8_t> byRank, Word others) const {
  SmallVector<BitMove> moves;
  std::map<Word, RowUse> rows;
  int start = 0;
  for (int64_t element : elements) {
    Site site = getSite(format, element);
    const Leaf &own = function->leaves[site.index][leaf];
    if (own.isRank()) {
      Word row = terms.getValue(own.term->operands[0], site);
      rows.try_emplace(row, RowUse{own.term, site})
          .first->second.columns.push_back(
              {static_cast<unsigned>(
                   evaluateIndex(own.term->index, site.index)),
               static_cast<unsigned>(start + ownPlaces[0])});
    } else {
      for (unsigned bit = 0; bit < own.width; ++bit)
        terms.moveBit(*own.term, site, bit, start + ownPlaces[bit], moves);
    }
    start += static_cast<int>(32 / elements.size());
  }
  for (const auto &[row, use] : rows)
    others =
        terms.program.binary(Kind::Or, others, readRow(terms, use, byRank));
  return gatherBits(terms.program, moves, others);
}

Word BytePlanner::gatherLeaves(TermPlanner &terms,
                               ArrayRef<int64_t> elements) const {
  Word result = terms.program.constant(0);
  ArrayRef<int> ownPlaces = places;
  for (auto [leaf, shape] : enumerate(function->leaves.front())) {
    result = gatherLeaf(terms, elements, leaf, ownPlaces,
                        to_vector_of<uint8_t>(seq(1U << shape.width)), result);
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

Word BytePlanner::planSigns(TermPlanner &terms,
                            ArrayRef<int64_t> elements) const {
  WordProgram &program = terms.program;
  Word signs = gatherLeaf(terms, elements, 1, {permutes ? 7 : 0}, {},
                          program.constant(0));
  // `prmt` fills each byte with its top bit, so the others may be anything.
  if (permutes && program[signs].kind == Kind::And)
    signs = program[signs].operands[0];
  Word masks = permutes
                   ? program.permute(signs, signs, program.constant(0xBA98))
                   : program.withConstant(Kind::Mul, signs, 0xFF);

  Word bytes =
      gatherLeaf(terms, elements, 0, {0}, entries, program.constant(0));
  uint32_t sum = getByte(0) + getByte(entries.size());
  auto getChange = [&](uint8_t byte) { return byte ^ (sum - byte); };
  Word changes =
      all_equal(map_range(entries, getChange))
          ? program.constant(getChange(entries[0]) * kEachByte)
          : program.binary(Kind::Xor, bytes,
                           program.binary(Kind::Sub,
                                          program.constant(sum * kEachByte),
                                          bytes));
  return program.binary(Kind::Xor, bytes,
                        program.binary(Kind::And, masks, changes));
}

std::array<Word, 2> BytePlanner::planNibbles(TermPlanner &terms,
                                             ArrayRef<int64_t> elements) const {
  WordProgram &program = terms.program;
  std::array<uint32_t, 4> table = {};
  for (auto [index, byte] : enumerate(entries))
    table[index / 4] |= uint32_t{byte} << (index % 4 * 8);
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
  if (*max_element(entries) <= INT8_MAX) {
    // A selector with its top bit set gives the sign of an entry, here zero.
    Words low = lookUp(0, nibbles);
    Words high =
        lookUp(1, program.withConstant(Kind::Xor, nibbles, 8 * kEachNibble));
    return {
        program.binary(Kind::Add, low[0], program.shift(high[0], upperShift)),
        program.binary(Kind::Add, low[1], program.shift(high[1], upperShift))};
  }
  Word inHalf = program.withConstant(Kind::And, nibbles, 7 * kEachNibble);
  Word halves = program.withConstant(Kind::And, program.shift(nibbles, -1),
                                     4 * kEachNibble);
  Words low = lookUp(0, inHalf);
  Words high = lookUp(1, inHalf);
  return permute(low, high, program.withConstant(Kind::Or, halves, 0x32103210));
}

/// The nibbles of eight codes are gathered into a word. Each of its bytes then
/// names an entry that holds two codes, so four lookups serve all.
std::array<Word, 2> BytePlanner::planLookups(TermPlanner &terms,
                                             ArrayRef<int64_t> elements) const {
  WordProgram &program = terms.program;
  TableView view;
  for (size_t pair : seq<size_t>(16 * entries.size()))
    view.entries.push_back(entries[pair % 16 % entries.size()] |
                           entries[pair / 16] << 8);
  Word copy = terms.chooseCopy(view), nibbles = gatherLeaves(terms, elements);
  int place = std::countr_zero(view.entryBytes * view.copies);
  auto lookUp = [&](int byte) {
    SmallVector<BitMove> moves;
    for (int bit : seq(8))
      moves.push_back({{false, nibbles}, 8 * byte + bit, place + bit});
    return program.lookup(view, gatherBits(program, moves, copy));
  };
  auto join = [&](int byte) {
    Word low = lookUp(byte);
    return program.binary(Kind::Add, low, program.shift(lookUp(byte + 1), 16));
  };
  return {join(0), join(2)};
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
  if (method == Method::Lookups)
    return planLookups(terms, elements);
  auto planWord = [&](ArrayRef<int64_t> four) {
    if (method == Method::Ranks)
      return gatherLeaf(terms, four, 0, {0}, entries,
                        terms.program.constant(0));
    if (method == Method::Signs)
      return planSigns(terms, four);
    return method == Method::Linear ? planLinear(terms, four)
                                    : planOneByOne(terms, four);
  };
  return {planWord(elements.take_front(4)), planWord(elements.drop_front(4))};
}

} // namespace bquant
