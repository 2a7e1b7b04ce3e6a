//===- DrawBlocks.cpp - Random blocks of any format -----------------------===//
//
// A block starts as random bytes. The fields behind a scale, an offset or a
// float code are then drawn again until it is finite and small enough. Drawing
// the whole block again would hardly ever end when it holds several floats.
//
//===----------------------------------------------------------------------===//

#include "Draw.h"

#include "llvm/ADT/STLExtras.h"

#include <atomic>
#include <cmath>
#include <random>

using namespace llvm;

namespace bquant {

/// The magnitude that values stay within, where the format allows it.
static constexpr double kCeiling = 2;
/// Blocks reach this share of the ceiling, so that each counts in a sum.
static constexpr double kFloorShare = 1.0 / 32;
static constexpr int kAttempts = 1024;

namespace {

/// A scale, offset or code, and the magnitudes that it is held to.
struct Bound {
  const Term *term = nullptr;
  /// The indices that it takes in a block.
  int64_t count = 0;
  double floor = 0, ceiling = 0;
  /// Whether only whole numbers from zero up will do.
  bool wantsCounts = false;
};

class BlockDrawer {
public:
  BlockDrawer(const Format &format, uint64_t seed)
      : format(format), random(seed) {
    for (const Plane &plane : format.planes)
      pointers.push_back(
          bytes.emplace_back(divideCeil(format.getBlockBits(plane), 8)).data());
  }

  /// Bounds for `term` as near to `wanted` as its likely values allow.
  Bound survey(const Term &term, int64_t count, double wanted);
  /// Keeps the bits of `mask` in each byte.
  void drawBytes(uint8_t mask);
  /// Returns false if the bound is out of reach.
  bool enforce(const Bound &bound);
  void copyTo(BlockPool &pool, int64_t block) const;
  uint64_t getRedraws() const { return redraws; }

private:
  void redraw(const Term &term, int64_t index);
  double evaluate(const Term &term, int64_t index) const {
    return evaluateTerm(format, term, index, pointers);
  }

  const Format &format;
  std::mt19937_64 random;
  std::vector<std::vector<uint8_t>> bytes;
  std::vector<const uint8_t *> pointers;
  uint64_t redraws = 0;
};

} // namespace

void BlockDrawer::drawBytes(uint8_t mask) {
  for (std::vector<uint8_t> &plane : bytes)
    for (uint8_t &byte : plane)
      byte = random() & mask;
}

void BlockDrawer::redraw(const Term &term, int64_t index) {
  if (term.kind == Term::Kind::Piecewise) {
    bool isBelow =
        static_cast<double>(evaluateIndex(term.index, index)) < term.value;
    return redraw(term.operands[isBelow ? 0 : 1], index);
  }
  for (const Term &operand : term.operands)
    redraw(operand, index);
  if (term.kind != Term::Kind::Field)
    return;
  ++redraws;
  int64_t first = evaluateIndex(term.index, index);
  uint64_t flips = (random() & maskTrailingOnes<uint64_t>(term.width))
                   << (first % 8);
  for (uint8_t *byte = &bytes[term.source][first / 8]; flips; flips >>= 8)
    *byte++ ^= flips;
}

Bound BlockDrawer::survey(const Term &term, int64_t count, double wanted) {
  std::vector<double> seen;
  for (int64_t i = 0; i < 256; ++i) {
    redraw(term, i % count);
    double magnitude = std::abs(evaluate(term, i % count));
    if (std::isfinite(magnitude) && magnitude > 0)
      seen.push_back(magnitude);
  }
  if (seen.empty())
    return {&term, count, 0, wanted};
  sort(seen);
  double ceiling = std::max(wanted, seen[seen.size() / 8]);
  return {&term, count, std::min(ceiling, seen.back()) * kFloorShare, ceiling};
}

bool BlockDrawer::enforce(const Bound &bound) {
  const Term &term = *bound.term;
  auto isAllowed = [&](double value) {
    return std::abs(value) <= bound.ceiling &&
           (!bound.wantsCounts ||
            (!std::signbit(value) && value == std::floor(value)));
  };
  // Indices may share a field, so a pass that changes one needs another.
  for (int pass = 0; pass < kAttempts; ++pass) {
    double peak = 0;
    bool isSettled = true;
    for (int64_t index = 0; index < bound.count; ++index) {
      double value = evaluate(term, index);
      for (int tries = 0; !isAllowed(value); ++tries) {
        if (tries == kAttempts)
          return false;
        redraw(term, index);
        value = evaluate(term, index);
        isSettled = bound.count == 1;
      }
      peak = std::max(peak, std::abs(value));
    }
    if (isSettled && (peak >= bound.floor || pass > kAttempts / 2))
      return true;
    if (isSettled)
      redraw(term, static_cast<int64_t>(random() % bound.count));
  }
  return false;
}

void BlockDrawer::copyTo(BlockPool &pool, int64_t block) const {
  for (auto [plane, all] : zip(bytes, pool))
    copy(plane, all.begin() + block * std::ssize(plane));
}

/// The bits that decide a term's value at one index.
static unsigned countBits(const Term &term) {
  unsigned bits = term.kind == Term::Kind::Field ? term.width : 0;
  for (const Term &operand : term.operands)
    bits += countBits(operand);
  return bits;
}

static bool decodesFloat(const Term &term, unsigned leastWidth) {
  return (term.kind == Term::Kind::Decode && term.isFloat &&
          term.width >= leastWidth) ||
         any_of(term.operands, [&](const Term &operand) {
           return decodesFloat(operand, leastWidth);
         });
}

Expected<BlockPool> drawBlocks(const Format &format, int64_t blocks,
                               Distribution distribution, uint64_t seed) {
  BlockDrawer surveyor(format, seed);
  bool isContest = distribution == Distribution::Contest;
  int64_t groups = format.block / format.group;
  ValueRange range = getRange(format, format.code);
  double largestCode = std::max(-range.min, range.max);

  // Narrow codes take every finite value; only 8-bit floats have others.
  SmallVector<Bound> bounds;
  if (decodesFloat(format.code, 16) && !isContest) {
    bounds.push_back(surveyor.survey(format.code, format.block, kCeiling));
    largestCode = bounds.back().ceiling;
  } else if (decodesFloat(format.code, 8)) {
    bounds.push_back({&format.code, format.block, 0, largestCode});
  }
  if (format.scale && isContest && countBits(*format.scale) <= 8) {
    bounds.push_back({&*format.scale, groups, 0, 2, /*wantsCounts=*/true});
  } else if (format.scale) {
    bounds.push_back(surveyor.survey(*format.scale, groups,
                                     kCeiling / std::max(largestCode, 1e-30)));
  }
  if (format.offset)
    bounds.push_back(surveyor.survey(*format.offset, groups, kCeiling / 2));

  BlockPool pool;
  for (const Plane &plane : format.planes)
    pool.emplace_back(blocks * divideCeil(format.getBlockBits(plane), 8));
  std::atomic<bool> failed = false;
  forEachPiece(blocks, 64, [&](int64_t begin, int64_t end) {
    BlockDrawer drawer(format, seed + begin + 1);
    for (int64_t block = begin; block < end && !failed; ++block) {
      drawer.drawBytes(isContest ? 3 : 0xff);
      // Terms may share a field too.
      bool isSettled = false;
      for (int pass = 0; pass < kAttempts && !isSettled && !failed; ++pass) {
        uint64_t before = drawer.getRedraws();
        for (const Bound &bound : bounds)
          if (!drawer.enforce(bound))
            failed = true;
        isSettled = bounds.size() < 2 || drawer.getRedraws() == before;
      }
      if (!isSettled)
        failed = true;
      drawer.copyTo(pool, block);
    }
  });
  if (failed)
    return createStringError("cannot draw blocks with small finite values in "
                             "this format; give their bytes with --input");
  return pool;
}

} // namespace bquant
