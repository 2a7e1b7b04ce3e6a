//===- DecodePlan.h - How a thread decodes a run of elements ----*- C++ -*-===//
//
// Every bit position is known at compile time, and a dot product does not care
// about order. So the planner reorders the elements that share their scales
// until four codes at a time come out of a few operations on whole words.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_DECODE_DECODEPLAN_H
#define BQUANT_DECODE_DECODEPLAN_H

#include "bquant/Decode/WordProgram.h"
#include "bquant/Format/Format.h"

namespace bquant {

/// What each word of a plan's codes holds.
enum class CodeKind : uint8_t {
  /// Four int8.
  SignedBytes,
  /// Four unsigned bytes, each its code plus the plan's bias.
  BiasedBytes,
  E2M1Nibbles,
  E4M3Bytes,
  F16Pair,
  BF16Pair,
  Float,
};

/// A reordering within a segment that permutes and flips the bits of an index.
struct ElementOrder {
  /// For each bit of a position, the bit of the element that it stands for.
  llvm::SmallVector<unsigned, 5> bits;
  /// The element's bits that are inverted.
  unsigned flips = 0;

  int64_t getElement(int64_t position) const;
  int64_t getPosition(int64_t element) const;
};

struct PlanRequest {
  /// The elements to plan: whole blocks, and whole segments.
  int64_t period = 0;
  /// 8, 16 or 32. A segment is at most this long.
  int64_t longestSegment = 32;
  /// For integer codes; empty for whichever takes fewer instructions.
  std::optional<CodeKind> bytes;
  /// Whether e2m1 codes stay as they are, for an instruction to convert.
  bool keepsE2M1 = false;
  /// For views whose lanes would collide in the banks; a power of two.
  unsigned tableCopies = 1;
  /// Whether codes from a small table of floats may be rounded to bf16.
  bool roundsTable = false;
  /// Whether one instruction picks any four of eight bytes, as `prmt` does.
  bool permutesBytes = true;
  /// F16 or BF16, if codes are wanted as pairs of that type, and whether those
  /// are then multiplied by their scales in it.
  std::optional<Encoding> halves;
  bool scalesHalves = false;
  /// Whether arithmetic may flush a subnormal scale to zero.
  bool flushesScales = false;

  auto operator<=>(const PlanRequest &) const = default;
};

struct ViewPlace {
  /// In the plan's data.
  int64_t start = 0, bytes = 0;
  /// Among the views with their copies, which is where lookups go.
  int64_t offset = 0;
};

/// The element at `order.getElement(p)` has the value `scale * code + offset`
/// times `sumFactor`, with the code at position p and the scale and offset of
/// its segment.
struct DecodePlan {
  WordProgram program;
  /// The consecutive elements that share a scale and an offset.
  int64_t segment = 0;
  ElementOrder order;

  CodeKind kind = CodeKind::Float;
  std::vector<Word> codes;
  /// For biased bytes: the bias, and the largest byte.
  int64_t bias = 0;
  int64_t largestByte = 0;
  /// For pairs of halves: what each must be multiplied by to give its code.
  double halfFactor = 1;
  /// What all scales leave out, so that they stay finite.
  double sumFactor = 1;
  /// f32, by segment. Either may be empty.
  std::vector<Word> scales, offsets;
  /// Set if arithmetic could flush a scale: each is yet to be multiplied by
  /// this power of two.
  std::optional<double> pendingUnit;
  /// Then also: each offset is yet to lose its scale times this.
  int64_t pendingExcess = 0;
  /// For biased bytes: i32, by segment, to subtract from its codes, and bounds
  /// on them. Empty unless such bytes were asked for.
  std::vector<Word> zeros;
  ValueRange zeroRange;

  /// The entries of the program's views, once each, and the bytes that they
  /// take with their copies.
  std::vector<uint8_t> tableData;
  int64_t tableBytes = 0;
  std::vector<ViewPlace> views;
  /// Why codes are decoded one by one, if that is slower than it could be.
  std::string fallbackReason;

  int64_t getCodesPerWord() const;
  /// Whether codes are bytes that, like all that is subtracted from them, lie
  /// from 0 to below `limit`.
  bool hasBytesBelow(int64_t limit) const;
  /// The codes, scales, offsets and zeros of `count` positions from `first` on.
  std::vector<Word> getResults(int64_t first, int64_t count) const;
};

/// Whether scales and offsets change seldom enough to be applied by segment.
/// If not, a plan's codes are whole values.
bool hasSegments(const Format &format);
/// Whether a plan's codes are signed or biased bytes.
bool hasByteCodes(const Format &format);
/// Whether `roundsTable` makes a plan look up two codes at a time.
bool hasPairTable(const Format &format);
/// Whether a plan for bf16 does that, without rounding, if it has table copies.
bool hasExactPairs(const Format &format);
/// The elements of a segment in a plan for `format`.
int64_t getSegment(const Format &format, int64_t longestSegment);

/// `like` spares the search for an order: it is a plan for a request that
/// differs at most in its period and table copies.
DecodePlan makePlan(const Format &format, const PlanRequest &request,
                    const DecodePlan *like = nullptr);

} // namespace bquant

#endif // BQUANT_DECODE_DECODEPLAN_H
