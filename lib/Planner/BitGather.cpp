//===- BitGather.cpp - Moving scattered bits into one word ----------------===//

#include "BitGather.h"

#include "llvm/Support/MathExtras.h"

#include <bit>

using namespace llvm;

namespace bquant {

using Kind = WordOp::Kind;

/// The target bits for each distance `from - to`.
using Distances = std::map<int64_t, uint32_t>;

/// A word whose bits under `mask` are those `distance` further on in `source`,
/// and whose other bits are zero.
static Word readMasked(WordProgram &program, BitSource source, int64_t distance,
                       uint32_t mask) {
  int64_t first = (distance + std::countr_zero(mask)) / 32;
  int64_t last = (distance + std::bit_width(mask) - 1) / 32;
  auto getWord = [&](int64_t index) {
    if (!source.isPlane)
      return source.id;
    return program.add({Kind::Load, static_cast<uint32_t>(index), source.id});
  };
  auto offset = static_cast<int>(distance - first * 32);
  Word window = first == last ? program.shift(getWord(first), -offset)
                              : program.add({Kind::Funnel,
                                             static_cast<uint32_t>(offset),
                                             0,
                                             {getWord(first), getWord(last)}});
  return program.withConstant(Kind::And, window, mask);
}

/// The width of a value that is zero above it, if its operation tells.
static unsigned getKnownWidth(const WordProgram &program, BitSource source) {
  if (source.isPlane || program[source.id].kind != Kind::Lookup)
    return 32;
  return program.getViews()[program[source.id].source].entryBytes * 8;
}

/// Multiplies a short run of bits by a sum of powers of two, if no carry
/// between the copies reaches a target.
static std::optional<Word> spread(WordProgram &program, BitSource source,
                                  ArrayRef<BitMove> moves) {
  constexpr int64_t kLongestRun = 8;
  auto [lowest, highest] =
      std::ranges::minmax_element(moves, {}, &BitMove::from);
  int64_t begin = lowest->from;
  int64_t width = highest->from - begin + 1;
  if (width > kLongestRun)
    return std::nullopt;

  // A copy cannot move down, so all go up by this much and come back together.
  int64_t lift = 0;
  for (const BitMove &move : moves)
    lift = std::max(lift, move.from - begin - move.to);
  uint32_t factor = 0;
  uint32_t mask = 0;
  std::array<uint32_t, kLongestRun> targets = {};
  for (const BitMove &move : moves) {
    if (move.to + lift > 31)
      return std::nullopt;
    factor |= 1U << (move.to + lift - (move.from - begin));
    mask |= 1U << move.to;
    targets[move.from - begin] |= 1U << move.to;
  }
  std::array<uint32_t, 1 << kLongestRun> wanted = {};
  for (uint32_t run = 1; run < 1U << width; ++run) {
    wanted[run] = wanted[run & (run - 1)] | targets[std::countr_zero(run)];
    if (((run * factor) >> lift & mask) != wanted[run])
      return std::nullopt;
  }

  Word run = begin == 0 && width == getKnownWidth(program, source)
                 ? source.id
                 : readMasked(program, source, begin, (1U << width) - 1);
  Word copies = program.withConstant(Kind::Mul, run, factor);
  return program.withConstant(
      Kind::And, program.shift(copies, -static_cast<int>(lift)), mask);
}

Word gatherBits(WordProgram &program, ArrayRef<BitMove> moves) {
  std::map<BitSource, SmallVector<BitMove>> bySource;
  for (const BitMove &move : moves)
    bySource[move.source].push_back(move);

  Word result = program.constant(0);
  auto merge = [&](Word part) {
    result = program.binary(Kind::Or, result, part);
  };
  for (const auto &[source, own] : bySource) {
    Distances distances;
    for (const BitMove &move : own)
      distances[move.from - move.to] |= 1U << move.to;
    std::optional<Word> copies;
    if (distances.size() > 2)
      copies = spread(program, source, own);
    if (copies) {
      merge(*copies);
      continue;
    }
    for (auto [distance, mask] : distances)
      merge(readMasked(program, source, distance, mask));
  }
  return result;
}

} // namespace bquant
