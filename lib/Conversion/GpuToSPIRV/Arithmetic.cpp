//===- Arithmetic.cpp - The same numbers on any Vulkan device -------------===//

#include "Shader.h"
#include "Steps.h"
#include "bquant/Emit/Numbers.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"
#include <cmath>

using namespace mlir;

namespace bquant {

static constexpr int64_t kSign = INT32_MIN, kHiddenBit = 1 << 23,
                         kInfinity = 0x7F800000;

//===----------------------------------------------------------------------===//
// f16 and bf16
//===----------------------------------------------------------------------===//

static bool isNarrow(Type type) { return type.isF16() || type.isBF16(); }

static Val widen(Emitter &e, Val value) {
  if (!isNarrow(value.getType()))
    return value;
  Val bits = e.zeroExtend(e.bitcast(value, e.builder.getI16Type()),
                          e.builder.getI32Type());
  return value.getType().isF16() ? Shader::widenHalf(e, bits)
                                 : e.asF32(bits << 16);
}

static Val narrow(Emitter &e, Val value, Type type) {
  if (!isNarrow(type))
    return e.convert(value, type);
  value = e.toF32(value);
  Val bits = e.asI32(value), magnitude = bits & ~kSign;
  // 2^16 has the bits of an infinite f16.
  Val rounded =
      type.isF16()
          ? emitEncode(e, Encoding::F16, e.asF32(min(magnitude, 0x47800000)),
                       bits & kSign, 16)
                .bits
          : emitEncode(e, Encoding::BF16, e.asF32(magnitude), bits & kSign, 16)
                .bits;
  return e.bitcast(e.convert(e.select(magnitude > kInfinity, 0x7FFF, rounded),
                             e.builder.getI16Type()),
                   type);
}

static std::optional<Val> computeWidely(Emitter &e, Operation *op) {
  if (!op->hasTrait<OpTrait::Elementwise>() ||
      isa<arith::BitcastOp, arith::SelectOp>(op) ||
      (llvm::none_of(op->getOperandTypes(), isNarrow) &&
       llvm::none_of(op->getResultTypes(), isNarrow)))
    return std::nullopt;
  Vals operands;
  for (Value operand : op->getOperands())
    operands.push_back(widen(e, e.wrap(operand)));
  Type type = op->getResultTypes().front();
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return narrow(e, operands.front(), type);
  Operation *wide = e.builder.create(
      e.loc, op->getName().getIdentifier(), e.unwrapAll(operands),
      isNarrow(type) ? e.builder.getF32Type() : type, op->getAttrs());
  return narrow(e, e.wrap(wide->getResult(0)), type);
}

void widenNarrowFloats(Operation *kernel) {
  rewriteEach(kernel, computeWidely);
  // What is left only moves them.
  Type bits = IntegerType::get(kernel->getContext(), 16);
  auto retype = [&](Value value) {
    if (isNarrow(value.getType()))
      value.setType(bits);
  };
  kernel->walk([&](Block *block) {
    llvm::for_each(block->getArguments(), retype);
    for (Operation &op : *block) {
      if (auto constant = dyn_cast<arith::ConstantOp>(op);
          constant && isNarrow(constant.getType()))
        constant.setValueAttr(IntegerAttr::get(
            bits,
            cast<FloatAttr>(constant.getValue()).getValue().bitcastToAPInt()));
      llvm::for_each(op.getResults(), retype);
    }
  });
  rewriteEach(kernel, [&](Emitter &e, Operation *op) -> std::optional<Val> {
    if (isa<arith::BitcastOp>(op) &&
        op->getOperand(0).getType() == op->getResult(0).getType())
      return e.wrap(op->getOperand(0));
    return std::nullopt;
  });
}

//===----------------------------------------------------------------------===//
// Quotients and roots
//===----------------------------------------------------------------------===//

namespace {
/// The magnitude of a normal f32 is `mantissa * 2^(exponent - 150)`.
struct Parts {
  Parts(Emitter &e, Val number)
      : bits(e.asI32(number)), exponent(bits >> 23 & 0xFF),
        mantissa((bits & (kHiddenBit - 1)) | kHiddenBit) {}

  Val isNormal() const {
    Val isAbove = exponent > 0;
    return isAbove & (exponent < 0xFF);
  }

  Val bits, exponent, mantissa;
};
} // namespace

/// An estimate of a mantissa, less this, lies below it.
static constexpr int64_t kMargin = 8;

// The device's estimate is within a few units, so the remainder is small. Its
// low 32 bits, which wrapping products give, are then all of it.

static Val divide(Emitter &e, Val dividend, Val divisor) {
  Parts a(e, dividend), b(e, divisor);
  Val isLess = e.toI32(a.mantissa < b.mantissa), top = a.mantissa << isLess;
  Val reciprocal = 1 / e.toF32(b.mantissa);
  Val low = e.toI32(e.toF32(top) * (reciprocal * kHiddenBit)) - kMargin;
  Val shifted = top << 23, rest = shifted - low * b.mantissa;
  Val step = e.toI32(e.toF32(rest) * reciprocal),
      twice = (rest - step * b.mantissa) * 2;
  Val mantissa = low + step;
  mantissa = mantissa + e.toI32(twice > b.mantissa);

  Val exponent = a.exponent - b.exponent - isLess + 126;
  Val magnitude =
      e.select(exponent >= 254, kInfinity, (exponent << 23) + mantissa);
  Val exact = e.asF32(magnitude | ((a.bits ^ b.bits) & kSign));
  Val isNormal = a.isNormal();
  isNormal = isNormal & b.isNormal();
  isNormal = isNormal & (exponent >= 0);
  return e.select(isNormal, exact, dividend / divisor);
}

static Val takeRoot(Emitter &e, Val number) {
  Parts a(e, number);
  Val square = a.mantissa << ((a.exponent & 1) ^ 1), shifted = square << 23;
  Val low =
      e.toI32(apply<math::SqrtOp>(e.toF32(square) * kHiddenBit)) - kMargin;
  Val rest = e.toF32(shifted - low * low);
  Val mantissa = low + e.toI32(rest / e.toF32(low * 2));
  mantissa = mantissa + e.toI32(shifted - mantissa * mantissa > mantissa);
  Val exact = e.asF32(((a.exponent + 125) >> 1 << 23) + mantissa),
      isNormal = a.isNormal();
  isNormal = isNormal & (a.bits > 0);
  return e.select(isNormal, exact, apply<math::SqrtOp>(number));
}

/// By long division, a bit at a time.
static Val takeRemainder(Emitter &e, Val dividend, Val divisor) {
  Parts a(e, dividend), b(e, divisor);
  for (Parts *own : {&a, &b}) {
    own->mantissa = e.select(eq(own->exponent, 0), own->mantissa - kHiddenBit,
                             own->mantissa);
    own->exponent = max(own->exponent, 1);
  }
  Val modulus = max(b.mantissa, 1), first = a.mantissa % modulus;
  Val rest =
      e.loop(b.exponent, a.exponent, 1, first, [&](Val, ArrayRef<Val> before) {
         return Vals{before.front() * 2 % modulus};
       }).front();
  Val fraction = e.toF32(rest) * e.f32(0x1p-23);
  Val magnitude = e.asI32(fraction * e.asF32(b.exponent << 23)),
      result = e.asF32(magnitude | (a.bits & kSign));
  result = e.select(a.exponent < b.exponent, dividend, result);
  Val isDefined = a.exponent < 0xFF;
  isDefined = isDefined & (e.abs(divisor) > 0);
  return e.select(isDefined, result, e.f32(NAN));
}

//===----------------------------------------------------------------------===//
// Extremes and comparisons
//===----------------------------------------------------------------------===//

/// Whether the sign is clear, so that the bits compare as the numbers do, with
/// NaN above all.
static bool isMagnitude(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::BitcastOp, arith::MaxSIOp>(op))
    return isMagnitude(op->getOperand(0));
  return isa_and_present<math::AbsFOp>(op);
}

/// `maximumf` or `minimumf`, for which -0 is less than 0.
static Val takeExtreme(Emitter &e, Val a, Val b, bool isMax) {
  Type type = a.getType(),
       bits = e.builder.getIntegerType(type.getIntOrFloatBitWidth());
  Val first = e.bitcast(a, bits), second = e.bitcast(b, bits);
  if (isMax && isMagnitude(a.get()) && isMagnitude(b.get()))
    return e.bitcast(max(first, second), type);
  Val wins = isMax ? a > b : a < b;
  Val winner = e.select(wins | ne(a, a), a, b),
      either = e.bitcast(isMax ? first & second : first | second, type);
  return e.select(eq(a, b), either, winner);
}

/// `maxnumf` or `minnumf`.
static Val takeNumber(Emitter &e, Val a, Val b, bool isMax) {
  Val wins = isMax ? a > b : a < b;
  return e.select(wins | ne(b, b), a, b);
}

/// Compares a widened integer with a constant as it was. That is faster, and
/// Mesa 22 gets the wide comparison wrong.
static std::optional<Val> compareNarrowly(Emitter &e, arith::CmpIOp op) {
  SmallVector<Value, 2> operands(op->getOperands());
  bool isFirst = !getConstantIntValue(operands[0]);
  Operation *cast = operands[!isFirst].getDefiningOp();
  std::optional<int64_t> constant = getConstantIntValue(operands[isFirst]);
  if (!constant || !isa_and_present<arith::ExtSIOp, arith::IndexCastOp>(cast))
    return std::nullopt;
  Value source = cast->getOperand(0);
  if (!source.getType().isInteger() ||
      cast->getResult(0).getType().isInteger(32) ||
      !llvm::isIntN(source.getType().getIntOrFloatBitWidth(), *constant))
    return std::nullopt;
  operands[!isFirst] = source;
  operands[isFirst] = e.constant(source.getType(), *constant).get();
  return e.wrap(
      e.create<arith::CmpIOp>(op.getPredicate(), operands[0], operands[1]));
}

void expandArithmetic(Operation *kernel) {
  using Expanded = std::optional<Val>;
  rewriteEach(kernel, [](Emitter &e, Operation *operation) -> Expanded {
    Vals in = e.wrapAll(operation->getOperands());
    bool isF32 = !in.empty() && in.front().getType().isF32();
    return TypeSwitch<Operation *, Expanded>(operation)
        .Case([&](arith::DivFOp) {
          return isF32 ? divide(e, in[0], in[1]) : Expanded();
        })
        .Case([&](math::SqrtOp) {
          return isF32 ? takeRoot(e, in[0]) : Expanded();
        })
        .Case([&](arith::RemFOp) { return takeRemainder(e, in[0], in[1]); })
        .Case<arith::MaximumFOp, arith::MinimumFOp>([&](auto op) {
          return takeExtreme(e, in[0], in[1], isa<arith::MaximumFOp>(op));
        })
        .Case<arith::MaxNumFOp, arith::MinNumFOp>([&](auto op) {
          return takeNumber(e, in[0], in[1], isa<arith::MaxNumFOp>(op));
        })
        .Case([&](arith::CmpIOp op) { return compareNarrowly(e, op); })
        .Default(Expanded());
  });
}

} // namespace bquant
