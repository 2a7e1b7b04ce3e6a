//===- ScalePlanner.cpp - Scales and offsets as f32 -----------------------===//
//
// A scale of two levels is a block's float times a small integer. Put at the
// top of a fraction, that integer needs no conversion: one multiply-add, whose
// constants the whole block shares, gives the scale.
//
//===----------------------------------------------------------------------===//

#include "ScalePlanner.h"

#include "bquant/Decode/Precision.h"

using namespace llvm;

namespace bquant {

using Kind = WordOp::Kind;

static constexpr int kFractionBits = 23;

namespace {

/// `slope * (bits ^ flips) + base`, or just `base` without bits.
struct Line {
  const Term *bits = nullptr;
  uint32_t flips = 0;
  double slope = 0, base = 0;
};

/// A term as a product.
struct Factors {
  double constant = 1;
  SmallVector<Line, 1> lines;
  SmallVector<const Term *, 1> others;
};

} // namespace

static std::optional<Line> matchLine(const Term &whole, int64_t index) {
  const Term &term = resolve(whole, index);
  if (term.kind == Term::Kind::Constant)
    return Line{.base = term.value};
  if (term.isFloat)
    return std::nullopt;
  if (term.kind == Term::Kind::Field || term.kind == Term::Kind::Concat)
    return term.width <= 8 ? std::optional(Line{&term, 0, 1, 0}) : std::nullopt;
  if (term.kind == Term::Kind::Decode) {
    std::optional<Line> line = matchLine(term.operands[0], index);
    if (!line || line->bits != &term.operands[0])
      return std::nullopt;
    line->flips = 1U << (term.width - 1);
    line->base = -static_cast<double>(line->flips);
    return line;
  }
  if (!is_contained({Term::Kind::Add, Term::Kind::Sub, Term::Kind::Mul},
                    term.kind))
    return std::nullopt;
  std::optional<Line> lhs = matchLine(term.operands[0], index),
                      rhs = matchLine(term.operands[1], index);
  if (!lhs || !rhs || (lhs->bits && rhs->bits))
    return std::nullopt;
  Line line = lhs->bits ? *lhs : *rhs;
  if (term.kind == Term::Kind::Mul) {
    line.slope = lhs->slope * rhs->base + rhs->slope * lhs->base;
    line.base = lhs->base * rhs->base;
  } else {
    double sign = term.kind == Term::Kind::Sub ? -1 : 1;
    line.slope = lhs->slope + sign * rhs->slope;
    line.base = lhs->base + sign * rhs->base;
  }
  return line;
}

static void factor(const Term &whole, int64_t index, Factors &factors) {
  const Term &term = resolve(whole, index);
  if (std::optional<Line> line = matchLine(term, index)) {
    if (line->bits)
      factors.lines.push_back(*line);
    else
      factors.constant *= line->base;
  } else if (term.isFloat && term.kind == Term::Kind::Mul) {
    for (const Term &operand : term.operands)
      factor(operand, index, factors);
  } else if (term.isFloat && term.kind == Term::Kind::Sub &&
             term.operands[0].kind == Term::Kind::Constant &&
             term.operands[0].value == 0) {
    factors.constant *= -1;
    factor(term.operands[1], index, factors);
  } else {
    factors.others.push_back(&term);
  }
}

/// Empty unless the term has two levels, and nothing is rounded either way.
static std::optional<Word> planTwoLevels(TermPlanner &terms, const Term &term,
                                         Site site, double unit) {
  Factors factors = {unit};
  factor(term, site.index, factors);
  if (factors.lines.size() != 1 || factors.others.size() != 1)
    return std::nullopt;
  const Line &line = factors.lines.front();
  const Term &shared = *factors.others.front();
  auto width = static_cast<int>(line.bits->width);
  double slope = factors.constant * line.slope;
  double base = factors.constant * line.base - std::ldexp(slope, width);
  auto isExact = [&](const Term &part, double constant) {
    Precision own = getExactPrecision(constant);
    Precision product = getPrecision(terms.format, part) * own;
    return own.fits(Encoding::F32) && product.fits(Encoding::F32) &&
           std::max(own.largest, product.largest) <= 0x1p127;
  };
  if (!isExact(term, 1) || !isExact(term, unit) || !isExact(shared, slope) ||
      !isExact(shared, base))
    return std::nullopt;

  WordProgram &program = terms.program;
  SmallVector<BitMove> moves;
  int place = kFractionBits - width;
  for (int bit : seq(width))
    terms.moveBit(*line.bits, site, bit, place + bit, moves);
  auto power = std::bit_cast<uint32_t>(std::ldexp(1.0F, width));
  Word number =
      line.flips == 0
          ? gatherBits(program, moves, program.constant(power))
          : program.withConstant(Kind::Xor, gatherBits(program, moves),
                                 power | line.flips << place);
  auto times = [&](double constant) {
    return program.binary(Kind::FloatMul, terms.getFloat(shared, site),
                          program.floatConstant(constant));
  };
  return program.add(
      {Kind::FloatMulAdd, 0, 0, {number, times(slope), times(base)}});
}

Word planScale(TermPlanner &terms, const Term &term, Site site, double unit) {
  if (std::optional<Word> scale = planTwoLevels(terms, term, site, unit))
    return *scale;
  return terms.program.binary(Kind::FloatMul, terms.getFloat(term, site),
                              terms.program.floatConstant(unit));
}

} // namespace bquant
