//===- BitGather.cpp - Moving scattered bits into one word ----------------===//

#include "BitGather.h"

#include "llvm/Support/MathExtras.h"
#include <bit>

using namespace llvm;

namespace bquant {

using Kind = WordOp::Kind;

/// The target bits for each distance `from - to`.
using Distances = std::map<int64_t, uint32_t>;

static Word getWord(WordProgram &program, BitSource source, int64_t index) {
  if (!source.isPlane)
    return source.id;
  return program.add({Kind::Load, static_cast<uint32_t>(index), source.id});
}

/// Whether the bits are one byte of the source, and start in the lowest byte.
static bool isOneByte(int64_t distance, uint32_t mask) {
  int place = std::countr_zero(mask);
  return place < 8 && mask == 0xFFU << place && (distance + place) % 8 == 0;
}

/// A word that has, under `mask`, the bits `distance` further on in `source`.
static Word getWindow(WordProgram &program, BitSource source, int64_t distance,
                      uint32_t mask) {
  int64_t first = (distance + std::countr_zero(mask)) / 32;
  int64_t last = (distance + std::bit_width(mask) - 1) / 32;
  Word low = getWord(program, source, first);
  auto offset = static_cast<int>(distance - first * 32);
  if (first == last)
    return program.shift(low, -offset);
  return program.add({Kind::Funnel,
                      static_cast<uint32_t>(offset),
                      0,
                      {low, getWord(program, source, last)}});
}

/// Sets the bits of `others` under `mask` to those `distance` further on in
/// `source`.
static Word insertBits(WordProgram &program, Word others, BitSource source,
                       int64_t distance, uint32_t mask) {
  // One instruction picks, shifts and merges, and off the busy logic pipe.
  if (isOneByte(distance, mask)) {
    int64_t lowest = distance + std::countr_zero(mask);
    return program.add(
        {Kind::Dot,
         0,
         0,
         {getWord(program, source, lowest / 32),
          program.constant((mask & -mask) << lowest % 32), others}});
  }
  Word window = getWindow(program, source, distance, mask);
  return program.binary(Kind::Or, others,
                        program.withConstant(Kind::And, window, mask));
}

/// The width of a value that is zero above it, if its operation tells.
static unsigned getKnownWidth(const WordProgram &program, BitSource source) {
  if (source.isPlane || program[source.id].kind != Kind::Lookup)
    return 32;
  return program.getViews()[program[source.id].source].entryBytes * 8;
}

static constexpr int64_t kLongestRun = 8;

/// Multiplies a short run of bits by a sum of powers of two, if no carry
/// between the copies reaches a target.
static std::optional<Word> spreadRun(WordProgram &program, BitSource source,
                                     ArrayRef<BitMove> moves, int64_t begin,
                                     int64_t width) {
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
                 : insertBits(program, program.constant(0), source, begin,
                              (1U << width) - 1);
  Word copies = program.withConstant(Kind::Mul, run, factor);
  return program.withConstant(
      Kind::And, program.shift(copies, -static_cast<int>(lift)), mask);
}

static std::optional<Word> spread(WordProgram &program, BitSource source,
                                  ArrayRef<BitMove> moves) {
  auto [lowest, highest] =
      std::ranges::minmax_element(moves, {}, &BitMove::from);
  // A whole byte is quicker to pick, and may serve other words too.
  int64_t byte = lowest->from / 8 * 8;
  if (highest->from < byte + 8 &&
      all_of(
          moves,
          [&](const BitMove &move) { return move.to >= move.from - byte; }))
    if (std::optional<Word> copies = spreadRun(program, source, moves, byte, 8))
      return copies;
  int64_t width = highest->from - lowest->from + 1;
  if (width > kLongestRun)
    return std::nullopt;
  return spreadRun(program, source, moves, lowest->from, width);
}

Word gatherBits(WordProgram &program, ArrayRef<BitMove> moves,
                std::optional<Word> others) {
  std::map<BitSource, SmallVector<BitMove>> bySource;
  for (const BitMove &move : moves)
    bySource[move.source].push_back(move);

  Word result = others.value_or(program.constant(0));
  SmallVector<std::tuple<BitSource, int64_t, uint32_t>> runs;
  for (const auto &[source, own] : bySource) {
    Distances distances;
    for (const BitMove &move : own)
      distances[move.from - move.to] |= 1U << move.to;
    std::optional<Word> copies;
    if (distances.size() > 2)
      copies = spread(program, source, own);
    if (copies)
      result = program.binary(Kind::Or, result, *copies);
    else
      for (auto [distance, mask] : distances)
        runs.emplace_back(source, distance, mask);
  }
  // Bytes go last, since they merge what is there for free.
  for (bool bytes : {false, true})
    for (auto [source, distance, mask] : runs)
      if (isOneByte(distance, mask) == bytes)
        result = insertBits(program, result, source, distance, mask);
  return result;
}

Word gatherBitsLoosely(WordProgram &program, ArrayRef<BitMove> moves) {
  BitSource source = moves.front().source;
  Distances distances;
  for (const BitMove &move : moves) {
    if (move.source != source)
      return gatherBits(program, moves);
    distances[move.from - move.to] |= 1U << move.to;
  }
  if (distances.size() != 2)
    return gatherBits(program, moves);
  auto [near, nearMask] = *distances.begin();
  auto [far, farMask] = *distances.rbegin();
  return program.add(
      {Kind::Choose,
       0,
       0,
       {getWindow(program, source, near, nearMask),
        getWindow(program, source, far, farMask), program.constant(farMask)}});
}

} // namespace bquant
