//===- Functions.cpp - Elementary functions of f32 ------------------------===//

#include "Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"
#include <cmath>
#include <numbers>

using namespace mlir;

namespace bquant {

using std::numbers::ln2, std::numbers::pi;

/// Upstream has good polynomials for these.
static constexpr StringLiteral kApproximated[] = {
    "atan", "erf", "erfc", "exp", "expm1", "log", "log1p", "log2", "tanh"};
/// Those of f64 that a device computes itself.
static constexpr StringLiteral kWideOps[] = {
    "absf",  "ceil",  "clampf",    "copysign", "floor", "fma",  "isfinite",
    "isinf", "isnan", "roundeven", "rsqrt",    "sqrt",  "trunc"};

static Val withSign(Val magnitude, Val sign) {
  return apply<math::CopySignOp>(magnitude, sign);
}

/// The sum of `terms[i] * x^i`.
static Val evaluate(Emitter &e, Val x, ArrayRef<double> terms) {
  Val sum = e.f32(terms.back());
  for (double term : llvm::reverse(terms.drop_back()))
    sum = e.fma(sum, x, e.f32(term));
  return sum;
}

/// Splits a magnitude into quarter turns and an angle within pi / 4 of zero. It
/// multiplies the mantissa by those 64 bits of 2 / pi that matter at its
/// exponent (Payne and Hanek's reduction).
static std::pair<Val, Val> reduceAngle(Emitter &e, Val magnitude) {
  static constexpr std::array<uint64_t, 4> kTwoOverPi = {
      0, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041};
  Val bits = e.asI32(magnitude), first = e.toI64(max((bits >> 23) - 88, 0));
  Val high = e.i64(0), low = e.i64(0);
  for (int64_t word : llvm::seq(3)) {
    Val isOwn = eq(first >> 6, word);
    high = e.select(isOwn, static_cast<int64_t>(kTwoOverPi[word]), high);
    low = e.select(isOwn, static_cast<int64_t>(kTwoOverPi[word + 1]), low);
  }
  Val shift = first & 63, window = high << shift;
  window = window | (low >> 1 >> (shift ^ 63));
  Val turns = window * ((bits & 0x7FFFFF) | 0x800000),
      quarters = (turns + (int64_t{1} << 61)) >> 62;
  Val angle = e.toF32(turns - (quarters << 62)) * e.f32(pi / 2 * 0x1p-62),
      isSmall = magnitude < e.f32(pi / 4);
  angle = e.select(bits >= 0x7F800000, e.f32(NAN), angle);
  return {e.select(isSmall, 0, e.toI32(quarters)),
          e.select(isSmall, magnitude, angle)};
}

static Val takeSine(Emitter &e, Val x, bool isCosine) {
  auto [quarters, angle] = reduceAngle(e, e.abs(x));
  quarters = quarters + isCosine;
  Val square = angle * angle, cube = square * angle;
  Val sine = e.fma(
          evaluate(e, square, {-1. / 6, 1. / 120, -1. / 5040, 1. / 362880}),
          cube, angle),
      cosine =
          evaluate(e, square,
                   {1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800});
  Val bits = e.asI32(e.select(eq(quarters & 1, 0), sine, cosine));
  bits = bits ^ (quarters >> 1 << 31);
  return e.asF32(isCosine ? bits : bits ^ (e.asI32(x) & INT32_MIN));
}

/// `2^(whole + rest)`, where `whole` is exact and may be large.
static Val raiseTwo(Emitter &e, Val whole, Val rest) {
  Val sum = min(max(whole + rest, -252), 252),
      power = apply<math::RoundEvenOp>(sum);
  Val fraction = e.select(e.abs(sum) < 252, whole - power + rest, 0);
  Val result = apply<math::ExpOp>(fraction * e.f32(ln2)),
      exponent = e.toI32(power), half = shiftRightSigned(exponent, 1);
  for (Val part : {half, exponent - half})
    result = result * e.asF32((part + 127) << 23);
  return e.select(ne(whole, whole), whole, result);
}

/// `isOdd` and `isWhole` are those of the exponent.
static Val raise(Emitter &e, Val base, Val exponent, Val isWhole, Val isOdd) {
  // The base is 2^scale times a number near 1, and the exponent's upper half
  // times that scale is exact.
  Val magnitude = e.abs(base),
      scale = shiftRightSigned(e.asI32(magnitude) - 0x3F3504F3, 23);
  Val logarithm =
      apply<math::Log2Op>(e.asF32(e.asI32(magnitude) - (scale << 23)));
  Val upper = e.asF32(e.asI32(exponent) & -4096), steps = e.toF32(scale),
      lower = (exponent - upper) * steps;
  Val result = raiseTwo(e, upper * steps, e.fma(exponent, logarithm, lower));
  Val rough = raiseTwo(e, exponent * apply<math::Log2Op>(magnitude), e.f32(0));
  Val isPlain = magnitude >= e.f32(0x1p-126);
  isPlain = isPlain & (magnitude < e.f32(INFINITY));
  isPlain = isPlain & (e.abs(exponent) < e.f32(0x1p100));
  result = e.select(isPlain, result, rough);
  result = e.select(eq(magnitude, 1), 1, result);
  result = e.select(isOdd, withSign(result, base), result);
  Val isNegative = base < 0;
  isNegative = isNegative & (base > e.f32(-INFINITY));
  result = e.select(isNegative & (isWhole ^ 1), e.f32(NAN), result);
  return e.select(eq(exponent, 0), 1, result);
}

static Val raiseToFloat(Emitter &e, Val base, Val exponent) {
  auto isWhole = [](Val number) {
    return eq(apply<math::FloorOp>(number), number);
  };
  Val whole = isWhole(exponent);
  return raise(e, base, exponent, whole,
               whole & (isWhole(exponent * e.f32(0.5)) ^ 1));
}

static Val takeAngle(Emitter &e, Val y, Val x) {
  Val up = e.abs(y), across = e.abs(x), ratio = up / across;
  ratio = e.select(eq(up, across), e.toF32(up > 0), ratio);
  Val angle = apply<math::AtanOp>(ratio), other = e.f32(pi) - angle;
  return withSign(e.select(e.asI32(x) < 0, other, angle), y);
}

/// `sqrt(1 - x^2)`, without cancellation.
static Val takeOtherSide(Val x) {
  Val below = 1 - x;
  return apply<math::SqrtOp>(below * (x + 1));
}

static Val takeHyperbolic(Emitter &e, Val x, bool isCosine) {
  Val magnitude = e.abs(x), grown = apply<math::ExpM1Op>(magnitude),
      power = grown + 1;
  Val twice = isCosine ? power + 1 / power : grown + grown / power;
  // The square, since the power itself overflows before the result does.
  Val root = apply<math::ExpOp>(magnitude * e.f32(0.5)),
      large = root * e.f32(0.5) * root, small = twice * e.f32(0.5);
  Val result = e.select(magnitude > 80, large, small);
  return isCosine ? result : withSign(result, x);
}

/// `log1p(near)`, unless `x` is so large that `log(2x)` is the same.
static Val takeArea(Emitter &e, Val x, Val near) {
  Val far = apply<math::LogOp>(x) + e.f32(ln2),
      close = apply<math::Log1pOp>(near);
  return e.select(x > 1 << 20, far, close);
}

static Val takeCubeRoot(Emitter &e, Val x) {
  Val magnitude = e.abs(x),
      guess =
          raiseTwo(e, apply<math::Log2Op>(magnitude) * e.f32(1. / 3), e.f32(0));
  Val better = e.fma(magnitude / (guess * guess) - guess, e.f32(1. / 3), guess);
  return withSign(e.select(eq(better, better), better, magnitude), x);
}

static std::optional<Val> expand(Emitter &e, Operation *operation) {
  using Expanded = std::optional<Val>;
  if (operation->getNumOperands() == 0)
    return std::nullopt;
  Val x = e.wrap(operation->getOperand(0)),
      y = e.wrap(operation->getOperands().back());
  return TypeSwitch<Operation *, Expanded>(operation)
      .Case([&](math::SinOp) { return takeSine(e, x, /*isCosine=*/false); })
      .Case([&](math::CosOp) { return takeSine(e, x, /*isCosine=*/true); })
      .Case([&](math::TanOp) {
        Val sine = takeSine(e, x, /*isCosine=*/false);
        return sine / takeSine(e, x, /*isCosine=*/true);
      })
      .Case([&](math::AsinOp) { return takeAngle(e, x, takeOtherSide(x)); })
      .Case([&](math::AcosOp) { return takeAngle(e, takeOtherSide(x), x); })
      .Case([&](math::Atan2Op) { return takeAngle(e, x, y); })
      .Case([&](math::SinhOp) {
        return takeHyperbolic(e, x, /*isCosine=*/false);
      })
      .Case(
          [&](math::CoshOp) { return takeHyperbolic(e, x, /*isCosine=*/true); })
      .Case([&](math::AsinhOp) {
        Val magnitude = e.abs(x), square = x * x;
        return withSign(
            takeArea(e, magnitude,
                     magnitude +
                         square / (apply<math::SqrtOp>(square + 1) + 1)),
            x);
      })
      .Case([&](math::AcoshOp) {
        Val above = x - 1,
            area = takeArea(e, x, above + apply<math::SqrtOp>(above * (x + 1)));
        return e.select(x < 1, e.f32(NAN), area);
      })
      .Case([&](math::AtanhOp) {
        Val magnitude = e.abs(x), twice = magnitude * 2;
        return withSign(
            apply<math::Log1pOp>(twice / (1 - magnitude)) * e.f32(0.5), x);
      })
      .Case([&](math::Exp2Op) { return raiseTwo(e, x, e.f32(0)); })
      .Case([&](math::Log10Op) {
        return apply<math::LogOp>(x) * e.f32(std::numbers::log10e);
      })
      .Case([&](math::CbrtOp) { return takeCubeRoot(e, x); })
      .Case([&](math::PowFOp) { return raiseToFloat(e, x, y); })
      .Case([&](math::FPowIOp) {
        return raise(e, x, e.toF32(y), e.boolean(true), ne(y & 1, 0));
      })
      .Case([&](math::RsqrtOp) { return 1 / apply<math::SqrtOp>(x); })
      .Case([&](math::TruncOp) {
        return withSign(apply<math::FloorOp>(e.abs(x)), x);
      })
      .Default(Expanded());
}

static bool isMath(Operation *op) {
  return isa_and_present<math::MathDialect>(op->getDialect());
}

static void applyToMath(Operation *kernel, RewritePatternSet patterns) {
  SmallVector<Operation *> ops;
  kernel->walk([&](Operation *op) {
    if (isMath(op) && !isa<math::FmaOp, math::AbsFOp>(op))
      ops.push_back(op);
  });
  // What is left over is reported later, by name.
  if (!ops.empty())
    (void)applyOpPatternsGreedily(
        ops, std::move(patterns),
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps));
}

LogicalResult expandFunctions(Operation *kernel) {
  // Norms square and GELU cubes, and these become products.
  RewritePatternSet simple(kernel->getContext());
  populateMathAlgebraicSimplificationPatterns(simple);
  math::populateExpansionPatterns(simple, {"clampf"});
  applyToMath(kernel, std::move(simple));

  WalkResult wide = kernel->walk([](Operation *op) {
    if ((isMath(op) || isa<arith::RemFOp>(op)) &&
        op->getOperand(0).getType().isF64() &&
        !llvm::is_contained(kWideOps, op->getName().stripDialect()))
      return WalkResult(refuseForVulkan(op));
    return WalkResult::advance();
  });
  if (wide.wasInterrupted())
    return failure();

  rewriteEach(kernel, expand);
  RewritePatternSet polynomials(kernel->getContext());
  populateMathPolynomialApproximationPatterns(polynomials, [](StringRef name) {
    return llvm::is_contained(kApproximated, name.split('.').second);
  });
  applyToMath(kernel, std::move(polynomials));
  return success();
}

} // namespace bquant
