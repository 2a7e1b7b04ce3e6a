//===- WordProgram.h - Straight-line code on 32-bit words -------*- C++ -*-===//

#ifndef BQUANT_DECODE_WORDPROGRAM_H
#define BQUANT_DECODE_WORDPROGRAM_H

#include "bquant/Format/Format.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVector.h"
#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace bquant {

/// The position of an operation in its program, and so its result.
using Word = uint32_t;

struct WordOp {
  enum class Kind : uint8_t {
    /// `immediate`.
    Constant,
    /// Word number `immediate` of plane `source`, little-endian.
    Load,
    /// The byte at which this lane's copy of a word of a table starts.
    OwnCopy,
    /// The entry of view `source` that starts at the operand's byte.
    Lookup,
    /// By `immediate` bits.
    ShiftLeft,
    ShiftRight,
    /// The low word of `second:first >> immediate`.
    Funnel,
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    /// The four bytes of `second:first` that the low nibbles of the third pick.
    /// A nibble with its top bit set gives that byte's sign in all bits.
    Permute,
    /// The second where the third has ones, and the first elsewhere.
    Choose,
    /// The third operand, plus the products of the others' unsigned bytes.
    Dot,
    /// The low `immediate` bits, read as the encoding `source`.
    Decode,
    /// From a signed integer. From here on, results are the bits of an f32.
    ToFloat,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatMulAdd,
    /// These are in shared slices only. The first two give the one numbered
    /// `immediate`.
    Parameter,
    Input,
    /// A funnel by the third operand.
    Slide,
  };

  Kind kind = Kind::Constant;
  uint32_t immediate = 0;
  uint32_t source = 0;
  std::array<Word, 3> operands = {};

  llvm::ArrayRef<Word> getOperands() const;
  auto operator<=>(const WordOp &) const = default;
};

/// Some columns of a format's table, one entry to a row.
struct TableView {
  struct Column {
    unsigned index = 0;
    /// Where it starts in an entry.
    unsigned bit = 0;
    auto operator<=>(const Column &) const = default;
  };

  unsigned table = 0;
  /// If not empty, what stands for each of the table's distinct values.
  std::vector<uint8_t> byRank;
  unsigned entryBytes = 4;
  std::vector<Column> columns;
  /// Each entry is stored this often in a row, so that lanes read other banks.
  unsigned copies = 1;
  /// If not zero, a row is two of the table's, of so many bits each, and its
  /// entry their values as bf16.
  unsigned pairBits = 0;

  /// If not empty, the view has these entries, and none of a table.
  std::vector<uint32_t> entries;

  int64_t getRows(const Format &format) const {
    if (!entries.empty())
      return std::ssize(entries);
    return pairBits ? int64_t{1} << 2 * pairBits : format.tables[table].rows;
  }
  auto operator<=>(const TableView &) const = default;
};

/// Operations in an order of evaluation. Equal ones are shared.
class WordProgram {
public:
  Word add(const WordOp &op);
  Word constant(uint32_t bits) { return add({WordOp::Kind::Constant, bits}); }
  Word floatConstant(double value);
  /// Leaves out an operation whose right operand is its identity.
  Word binary(WordOp::Kind kind, Word lhs, Word rhs);
  Word withConstant(WordOp::Kind kind, Word lhs, uint32_t rhs) {
    return binary(kind, lhs, constant(rhs));
  }
  /// To the right if `bits` is negative.
  Word shift(Word word, int bits);
  Word permute(Word low, Word high, Word selector) {
    return add({WordOp::Kind::Permute, 0, 0, {low, high, selector}});
  }
  Word lookup(const TableView &view, Word byte);

  const WordOp &operator[](Word word) const { return ops[word]; }
  size_t size() const { return ops.size(); }
  std::optional<uint32_t> getConstant(Word word) const;
  llvm::ArrayRef<TableView> getViews() const { return views; }

  /// The operations that `results` need, in order.
  std::vector<Word> getNeeded(llvm::ArrayRef<Word> results) const;
  /// About how many GPU instructions `results` take, beyond their loads.
  unsigned countInstructions(llvm::ArrayRef<Word> results) const;

private:
  std::vector<WordOp> ops;
  std::map<WordOp, Word> known;
  std::vector<TableView> views;
};

} // namespace bquant

#endif // BQUANT_DECODE_WORDPROGRAM_H
