//===- Emitter.cpp - Scalar code, written as C++ expressions --------------===//

#include "bquant/Emit/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace bquant {

std::optional<int64_t> Val::getConstant() const {
  if (!value)
    return literal;
  APInt bits;
  if (!matchPattern(value, m_ConstantInt(&bits)))
    return std::nullopt;
  return bits.getBitWidth() == 1 ? bits.getZExtValue() : bits.getSExtValue();
}

static bool isFloat(Type type) {
  return isa<FloatType>(getElementTypeOrSelf(type));
}

/// The type that `values` have in common, or null if all are literals.
static Type getCommonType(ArrayRef<Val> values) {
  Type type;
  for (Val value : values)
    if (value.get() && (!type || value.getType().isInteger(64)))
      type = value.getType();
  return type;
}

/// Brings two operands, of which one is no literal, to one type.
static Emitter &unify(Val &lhs, Val &rhs) {
  Emitter &e = *(lhs.get() ? lhs : rhs).getEmitter();
  Type type = getCommonType({lhs, rhs});
  lhs = e.convert(lhs, type);
  rhs = e.convert(rhs, type);
  return e;
}

template <typename IntOp, typename FloatOp = IntOp, typename Fold>
static Val binary(Val lhs, Val rhs, Fold fold) {
  if (!lhs.get() && !rhs.get())
    return fold(*lhs.getConstant(), *rhs.getConstant());
  Emitter &e = unify(lhs, rhs);
  if (isFloat(lhs.getType()))
    return e.wrap(e.builder.createOrFold<FloatOp>(e.loc, lhs.get(), rhs.get()));
  return e.wrap(e.builder.createOrFold<IntOp>(e.loc, lhs.get(), rhs.get()));
}

template <typename Fold>
static Val compare(Val lhs, Val rhs, arith::CmpIPredicate onIntegers,
                   arith::CmpFPredicate onFloats, Fold fold) {
  if (!lhs.get() && !rhs.get())
    return fold(*lhs.getConstant(), *rhs.getConstant());
  Emitter &e = unify(lhs, rhs);
  if (isFloat(lhs.getType()))
    return e.wrap(e.builder.createOrFold<arith::CmpFOp>(e.loc, onFloats,
                                                        lhs.get(), rhs.get()));
  return e.wrap(e.builder.createOrFold<arith::CmpIOp>(e.loc, onIntegers,
                                                      lhs.get(), rhs.get()));
}

/// Folders look for a constant on the right only.
template <typename IntOp, typename FloatOp = IntOp, typename Fold>
static Val commutative(Val lhs, Val rhs, Fold fold) {
  if (lhs.getConstant())
    std::swap(lhs, rhs);
  return binary<IntOp, FloatOp>(lhs, rhs, fold);
}

Val operator+(Val lhs, Val rhs) {
  return commutative<arith::AddIOp, arith::AddFOp>(lhs, rhs, std::plus());
}
Val operator-(Val lhs, Val rhs) {
  return binary<arith::SubIOp, arith::SubFOp>(lhs, rhs, std::minus());
}
Val operator*(Val lhs, Val rhs) {
  return commutative<arith::MulIOp, arith::MulFOp>(lhs, rhs, std::multiplies());
}
Val operator/(Val lhs, Val rhs) {
  return binary<arith::DivUIOp, arith::DivFOp>(lhs, rhs, std::divides());
}
Val operator%(Val lhs, Val rhs) {
  return binary<arith::RemUIOp>(lhs, rhs, std::modulus());
}
Val operator&(Val lhs, Val rhs) {
  return commutative<arith::AndIOp>(lhs, rhs, std::bit_and());
}
Val operator|(Val lhs, Val rhs) {
  return commutative<arith::OrIOp>(lhs, rhs, std::bit_or());
}
Val operator^(Val lhs, Val rhs) {
  return commutative<arith::XOrIOp>(lhs, rhs, std::bit_xor());
}
Val operator<<(Val lhs, Val rhs) {
  return binary<arith::ShLIOp>(lhs, rhs,
                               [](int64_t a, int64_t b) { return a << b; });
}
Val operator>>(Val lhs, Val rhs) {
  return binary<arith::ShRUIOp>(lhs, rhs,
                                [](int64_t a, int64_t b) { return a >> b; });
}
Val shiftRightSigned(Val lhs, Val rhs) {
  return binary<arith::ShRSIOp>(lhs, rhs,
                                [](int64_t a, int64_t b) { return a >> b; });
}
Val min(Val lhs, Val rhs) {
  return commutative<arith::MinSIOp, arith::MinNumFOp>(
      lhs, rhs, [](int64_t a, int64_t b) { return std::min(a, b); });
}
Val max(Val lhs, Val rhs) {
  return commutative<arith::MaxSIOp, arith::MaxNumFOp>(
      lhs, rhs, [](int64_t a, int64_t b) { return std::max(a, b); });
}
Val operator<(Val lhs, Val rhs) {
  return compare(lhs, rhs, arith::CmpIPredicate::slt, arith::CmpFPredicate::OLT,
                 std::less());
}
Val operator<=(Val lhs, Val rhs) {
  return compare(lhs, rhs, arith::CmpIPredicate::sle, arith::CmpFPredicate::OLE,
                 std::less_equal());
}
Val operator>(Val lhs, Val rhs) { return rhs < lhs; }
Val operator>=(Val lhs, Val rhs) { return rhs <= lhs; }
Val eq(Val lhs, Val rhs) {
  return compare(lhs, rhs, arith::CmpIPredicate::eq, arith::CmpFPredicate::OEQ,
                 std::equal_to());
}
Val ne(Val lhs, Val rhs) {
  return compare(lhs, rhs, arith::CmpIPredicate::ne, arith::CmpFPredicate::UNE,
                 std::not_equal_to());
}

Ptr Ptr::operator+(Val bytes) const {
  if (std::optional<int64_t> constant = bytes.getConstant())
    return {buffer, offset, displacement + *constant};
  return {buffer, offset + bytes, displacement};
}

Value Emitter::unwrap(Val value) {
  return (value.get() ? value : toI32(value)).get();
}

Val Emitter::constant(Type type, int64_t value) {
  if (isFloat(type))
    return floatConstant(type, static_cast<double>(value));
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  APInt bits = APInt(64, value).trunc(width);
  return wrap(
      arith::ConstantOp::create(builder, loc, IntegerAttr::get(type, bits)));
}

Val Emitter::floatConstant(Type type, double value) {
  TypedAttr attr = builder.getFloatAttr(getElementTypeOrSelf(type), value);
  if (auto vector = dyn_cast<VectorType>(type))
    attr = DenseElementsAttr::get(vector, Attribute(attr));
  return wrap(arith::ConstantOp::create(builder, loc, attr));
}

Val Emitter::convert(Val value, Type type) {
  if (!value.get())
    return constant(type, *value.getConstant());
  Type from = value.getType();
  if (from == type)
    return value;
  auto cast = [&]<typename Op>() {
    return wrap(builder.createOrFold<Op>(loc, type, value.get()));
  };
  if (from.isInteger(1))
    return select(value, constant(type, 1), constant(type, 0));
  if (from.isIndex() || type.isIndex())
    return cast.operator()<arith::IndexCastOp>();
  if (isFloat(from) != isFloat(type))
    return isFloat(type) ? cast.operator()<arith::SIToFPOp>()
                         : cast.operator()<arith::FPToSIOp>();
  unsigned fromWidth = getElementTypeOrSelf(from).getIntOrFloatBitWidth();
  unsigned width = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  if (!isFloat(type))
    return width > fromWidth ? cast.operator()<arith::ExtSIOp>()
                             : cast.operator()<arith::TruncIOp>();
  if (width == fromWidth)
    return convert(toF32(value), type);
  return width > fromWidth ? cast.operator()<arith::ExtFOp>()
                           : cast.operator()<arith::TruncFOp>();
}

Val Emitter::zeroExtend(Val value, Type type) {
  if (!value.get() || value.getType() == type)
    return convert(value, type);
  return wrap(builder.createOrFold<arith::ExtUIOp>(loc, type, value.get()));
}

Val Emitter::bitcast(Val value, Type type) {
  Value source = unwrap(value);
  if (source.getType() == type)
    return wrap(source);
  if (!isa<VectorType>(type) && !isa<VectorType>(source.getType()))
    return wrap(builder.createOrFold<arith::BitcastOp>(loc, type, source));
  if (!isa<VectorType>(source.getType()))
    return bitcast(makeVector(wrap(source)), type);
  if (!isa<VectorType>(type))
    return getElements(bitcast(value, VectorType::get(1, type))).front();
  return wrap(vector::BitCastOp::create(builder, loc, type, source));
}

Val Emitter::select(Val condition, Val ifTrue, Val ifFalse) {
  Type type = getCommonType({ifTrue, ifFalse});
  if (!type)
    type = builder.getI32Type();
  if (std::optional<int64_t> known = condition.getConstant())
    return convert(*known ? ifTrue : ifFalse, type);
  Value first = convert(ifTrue, type).get();
  Value second = convert(ifFalse, type).get();
  return wrap(builder.createOrFold<arith::SelectOp>(loc, condition.get(), first,
                                                    second));
}

Val Emitter::fma(Val a, Val b, Val c) {
  return wrap(math::FmaOp::create(builder, loc, a.get(), b.get(), c.get()));
}

Val Emitter::abs(Val value) {
  return wrap(math::AbsFOp::create(builder, loc, value.get()));
}

/// Whether `expr` cannot be negative while its dimensions are not.
static bool isNonNegative(AffineExpr expr) {
  bool negative = false;
  expr.walk([&](AffineExpr part) {
    if (auto constant = dyn_cast<AffineConstantExpr>(part))
      negative |= constant.getValue() < 0;
  });
  return !negative;
}

Val Emitter::affine(AffineExpr expr, ArrayRef<Val> dims) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  auto operation = cast<AffineBinaryOpExpr>(expr);
  Val lhs = affine(operation.getLHS(), dims);
  Val rhs = affine(operation.getRHS(), dims);
  if (expr.getKind() == AffineExprKind::Add)
    return lhs + rhs;
  if (expr.getKind() == AffineExprKind::Mul)
    return lhs * rhs;
  if (expr.getKind() == AffineExprKind::CeilDiv)
    lhs = lhs + (rhs - 1);
  bool isModulo = expr.getKind() == AffineExprKind::Mod;
  if (isNonNegative(operation.getLHS()))
    return isModulo ? lhs % rhs : lhs / rhs;
  Val quotient = binary<arith::FloorDivSIOp>(
      lhs, rhs, llvm::divideFloorSigned<int64_t, int64_t>);
  return isModulo ? lhs - quotient * rhs : quotient;
}

SmallVector<Value> Emitter::unwrapAll(ArrayRef<Val> values) {
  return llvm::map_to_vector(values, [&](Val value) { return unwrap(value); });
}

Vals Emitter::wrapAll(ValueRange values) {
  Vals wrapped;
  for (Value value : values)
    wrapped.push_back(wrap(value));
  return wrapped;
}

Val Emitter::makeVector(ArrayRef<Val> elements) {
  SmallVector<Value> values = unwrapAll(elements);
  auto type = VectorType::get(std::ssize(values), values.front().getType());
  return wrap(vector::FromElementsOp::create(builder, loc, type, values));
}

Vals Emitter::getElements(Val vector) {
  Vals elements;
  for (int64_t i : llvm::seq(cast<VectorType>(vector.getType()).getDimSize(0)))
    elements.push_back(
        wrap(vector::ExtractOp::create(builder, loc, vector.get(), i)));
  return elements;
}

Value Emitter::getIndex(Ptr address) {
  return (convert(address.offset, builder.getIndexType()) +
          address.displacement)
      .get();
}

static VectorType getBytesType(Type type) {
  int64_t bits = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  if (auto vector = dyn_cast<VectorType>(type))
    bits *= vector.getNumElements();
  return VectorType::get(bits / 8, IntegerType::get(type.getContext(), 8));
}

Val Emitter::load(Type type, Ptr address, int64_t alignment) {
  auto bytes = vector::LoadOp::create(builder, loc, getBytesType(type),
                                      address.buffer, getIndex(address));
  bytes.setAlignment(alignment);
  return bitcast(wrap(bytes), type);
}

void Emitter::store(Val value, Ptr address, int64_t alignment) {
  Value bytes = bitcast(value, getBytesType(unwrap(value).getType())).get();
  vector::StoreOp::create(builder, loc, bytes, address.buffer,
                          getIndex(address))
      .setAlignment(alignment);
}

Vals Emitter::loadWords(Ptr address, int64_t count) {
  Type word = builder.getI32Type();
  if (count == 1)
    return {load(word, address, 4)};
  return getElements(load(VectorType::get(count, word), address, 4 * count));
}

void Emitter::storeWords(ArrayRef<Val> words, Ptr address) {
  store(words.size() == 1 ? words.front() : makeVector(words), address,
        4 * std::ssize(words));
}

void Emitter::when(Val condition, function_ref<void()> body) {
  if (std::optional<int64_t> known = condition.getConstant()) {
    if (*known)
      body();
    return;
  }
  auto branch = scf::IfOp::create(builder, loc, condition.get(),
                                  /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(branch.thenYield());
  body();
}

Vals Emitter::choose(Val condition, function_ref<Vals()> ifTrue,
                     function_ref<Vals()> ifFalse) {
  if (std::optional<int64_t> known = condition.getConstant())
    return *known ? ifTrue() : ifFalse();
  auto yield = [&](function_ref<Vals()> body) {
    return [this, body](OpBuilder &, Location) {
      scf::YieldOp::create(builder, loc, unwrapAll(body()));
    };
  };
  return wrapAll(scf::IfOp::create(builder, loc, condition.get(), yield(ifTrue),
                                   yield(ifFalse))
                     .getResults());
}

Vals Emitter::loop(Val begin, Val end, Val step, ArrayRef<Val> state,
                   function_ref<Vals(Val, ArrayRef<Val>)> body) {
  Type type = getCommonType({begin, end, step});
  if (!type)
    type = builder.getI32Type();
  SmallVector<Value> bounds = {convert(begin, type).get(),
                               convert(end, type).get(),
                               convert(step, type).get()};
  auto buildBody = [&](OpBuilder &, Location, Value index, ValueRange carried) {
    Vals next = body(wrap(index), wrapAll(carried));
    scf::YieldOp::create(builder, loc, unwrapAll(next));
  };
  return wrapAll(scf::ForOp::create(builder, loc, bounds[0], bounds[1],
                                    bounds[2], unwrapAll(state), buildBody)
                     .getResults());
}

void Emitter::loop(Val begin, Val end, Val step, function_ref<void(Val)> body) {
  loop(begin, end, step, {}, [&](Val index, ArrayRef<Val>) {
    body(index);
    return Vals();
  });
}

} // namespace bquant
