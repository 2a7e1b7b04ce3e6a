//===- BytePlanner.h - Integer codes, four to a word ------------*- C++ -*-===//

#ifndef BQUANT_LIB_DECODE_BYTEPLANNER_H
#define BQUANT_LIB_DECODE_BYTEPLANNER_H

#include "CodeFunction.h"
#include "TermPlanner.h"
#include "bquant/Decode/Precision.h"

namespace bquant {

/// Decodes eight codes at a time, by the cheapest of four methods: moving the
/// bits of a linear code to their places in a byte, choosing between a table's
/// bytes and their negatives, looking up nibbles with `prmt`, or computing each
/// code on its own. Without `prmt`, a codebook's view holds the bytes
/// themselves, and other small codes are looked up in memory, a byte of them at
/// a time.
class BytePlanner {
public:
  static constexpr int64_t kBatch = 8;

  /// `function` may be null.
  BytePlanner(const Format &format, const IntegerCodes &codes,
              const CodeFunction *function, bool isSigned, bool permutes);

  bool isWordParallel() const { return method != Method::OneByOne; }
  /// A code is `unit * (byte - bias)`.
  double getUnit() const { return unit; }
  int64_t getBias() const { return bias; }
  int64_t getLargestByte() const { return codes.max + bias; }

  /// The two words for these elements of a period.
  std::array<Word, 2> plan(TermPlanner &terms,
                           llvm::ArrayRef<int64_t> elements) const;

private:
  enum class Method : uint8_t {
    Linear,
    Signs,
    Nibbles,
    Ranks,
    Lookups,
    OneByOne
  };

  uint8_t getByte(size_t input) const { return function->values[input] + bias; }
  bool matchLinear();
  bool matchSigns();
  void prepareNibbles(bool isSigned);
  Word gatherLeaf(TermPlanner &terms, llvm::ArrayRef<int64_t> elements,
                  size_t leaf, llvm::ArrayRef<int> ownPlaces,
                  llvm::ArrayRef<uint8_t> byRank, Word others) const;
  Word gatherLeaves(TermPlanner &terms, llvm::ArrayRef<int64_t> elements) const;
  Word planLinear(TermPlanner &terms, llvm::ArrayRef<int64_t> elements) const;
  Word planSigns(TermPlanner &terms, llvm::ArrayRef<int64_t> elements) const;
  std::array<Word, 2> planNibbles(TermPlanner &terms,
                                  llvm::ArrayRef<int64_t> elements) const;
  std::array<Word, 2> planLookups(TermPlanner &terms,
                                  llvm::ArrayRef<int64_t> elements) const;
  Word planOneByOne(TermPlanner &terms, llvm::ArrayRef<int64_t> elements) const;

  const Format &format;
  IntegerCodes codes;
  const CodeFunction *function;
  bool permutes;
  Method method = Method::OneByOne;
  double unit;
  int64_t bias;
  /// For each input bit of the function, its place in a byte or a nibble.
  llvm::SmallVector<int, 8> places;
  /// A linear code's byte is `((bits ^ flipBefore) + addend) ^ flipAfter`.
  uint32_t flipBefore = 0, addend = 0, flipAfter = 0;
  /// What nibbles look up, or the bytes of a table's ranks with a clear sign.
  llvm::SmallVector<uint8_t, 16> entries;
  /// The upper eight entries are shifted this far after they are looked up.
  int upperShift = 0;
};

} // namespace bquant

#endif // BQUANT_LIB_DECODE_BYTEPLANNER_H
