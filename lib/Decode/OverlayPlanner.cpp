//===- OverlayPlanner.cpp - Small floats, as pairs of halves --------------===//
//
// A small float's bits, put in the lowest of a half's exponent and the highest
// of its fraction, are its value over a large power of two.
//
//===----------------------------------------------------------------------===//

#include "OverlayPlanner.h"

#include "bquant/Decode/Precision.h"
#include "bquant/Format/Encodings.h"
#include <cmath>

using namespace llvm;

namespace bquant {

std::optional<Encoding> findOverlay(const Term &code,
                                    const PlanRequest &request) {
  if (code.kind != Term::Kind::Decode)
    return std::nullopt;
  switch (code.encoding) {
  case Encoding::E2M1:
    return request.keepsE2M1 ? std::nullopt : request.halves;
  case Encoding::E2M3:
  case Encoding::E3M2:
    return request.halves.value_or(Encoding::F16);
  // Its infinities and NaNs need an exponent of the same width.
  case Encoding::E5M2:
    return Encoding::F16;
  default:
    return std::nullopt;
  }
}

static std::vector<Word> planWords(TermPlanner &terms,
                                   const HalfOverlay &overlay,
                                   const ElementOrder &order, int64_t count) {
  const Format &format = terms.format;
  WordProgram &program = terms.program;
  auto width = static_cast<int>(format.code.width);
  auto movePair = [&](int64_t first, int lowered,
                      SmallVectorImpl<BitMove> &moves) {
    for (int half : {0, 1}) {
      int64_t element = order.getElement(first + half);
      for (int bit : seq(width))
        terms.moveBit(
            format.code.operands[0],
            {element / format.block, element % format.block}, bit,
            16 * half + (bit == width - 1 ? 15 : overlay.shift + bit) - lowered,
            moves);
    }
  };
  uint32_t mask =
      (0x8000 | maskTrailingOnes<uint32_t>(width - 1) << overlay.shift) *
      0x10001;
  // If a second pair fits the gaps of the first, both share their shifts.
  bool interleaves = overlay.shift >= width && (mask & mask >> width) == 0;
  std::vector<Word> words;
  for (int64_t first = 0; first < count; first += interleaves ? 4 : 2) {
    SmallVector<BitMove> moves;
    movePair(first, 0, moves);
    if (!interleaves) {
      words.push_back(gatherBits(program, moves));
      continue;
    }
    movePair(first + 2, width, moves);
    Word both = gatherBitsLoosely(program, moves);
    for (int lift : {0, width})
      words.push_back(program.withConstant(WordOp::Kind::And,
                                           program.shift(both, lift), mask));
  }
  return words;
}

/// Tries every choice of the two bits that vary within two words.
static ElementOrder chooseOrder(const Format &format,
                                const HalfOverlay &overlay, int64_t segment) {
  auto getCost = [&](const ElementOrder &order) {
    WordProgram program;
    TermPlanner terms(format, program);
    return program.countInstructions(planWords(terms, overlay, order, segment));
  };
  ElementOrder order = {to_vector<5>(seq(Log2_64(segment)))};
  std::pair best(order, getCost(order));
  do {
    if (!is_sorted(drop_begin(order.bits, 2)))
      continue;
    for (unsigned flips : {0U, 1U << order.bits[1]}) {
      order.flips = flips;
      if (unsigned cost = getCost(order); cost < best.second)
        best = {order, cost};
    }
  } while (std::next_permutation(order.bits.begin(), order.bits.end()));
  return best.first;
}

/// The power of two that scales must leave to the sums, if they are to take
/// over the rest of `factor`. Empty if weights or sums would lose by it.
static std::optional<double> findSumFactor(const Format &format, Encoding half,
                                           double factor) {
  constexpr int kMostBits = 12;
  if (!format.scale)
    return std::nullopt;
  int bits = std::ilogb(getPrecision(format, *format.scale).largest) +
             std::ilogb(factor) + 1 - std::ilogb(getLargest(half, 16));
  double less = std::ldexp(1.0, -std::max(bits, 0));
  if (bits > kMostBits ||
      !(getPrecision(format) * Precision{1, less, less}).fits(half))
    return std::nullopt;
  return 1 / less;
}

double planOverlay(TermPlanner &terms, const PlanRequest &request,
                   Encoding half, const DecodePlan *like, DecodePlan &plan) {
  const Format &format = terms.format;
  HalfOverlay overlay(format.code.encoding, half);
  plan.kind = half == Encoding::F16 ? CodeKind::F16Pair : CodeKind::BF16Pair;
  plan.order = like ? like->order : chooseOrder(format, overlay, plan.segment);
  plan.codes = planWords(terms, overlay, plan.order, request.period);
  std::optional<double> rest = findSumFactor(format, half, overlay.factor);
  if (!request.scalesHalves || request.halves != half || !rest) {
    plan.halfFactor = overlay.factor;
    return 1;
  }
  plan.sumFactor = *rest;
  return overlay.factor / *rest;
}

} // namespace bquant
