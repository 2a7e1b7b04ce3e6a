//===- SizeOps.cpp - Sizes as ops and attributes --------------------------===//

#include "bquant/Dialect/BQuant/Analysis/SizeOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace bquant {

using Kind = Size::Kind;

static constexpr std::pair<Kind, StringLiteral> kSpellings[] = {
    {Kind::Add, "+"},   {Kind::Sub, "-"},    {Kind::Mul, "*"},
    {Kind::Div, "/"},   {Kind::Rem, "%"},    {Kind::Min, "min"},
    {Kind::Max, "max"}, {Kind::Equal, "=="}, {Kind::AtMost, "<="}};

StringRef getSpelling(Kind kind) {
  return llvm::find_if(kSpellings,
                       [&](auto entry) { return entry.first == kind; })
      ->second;
}

Value SizeWriter::writeBinary(Kind kind, Value lhs, Value rhs) {
  switch (kind) {
  case Kind::Add:
    return arith::AddIOp::create(builder, loc, lhs, rhs);
  case Kind::Sub:
    return arith::SubIOp::create(builder, loc, lhs, rhs);
  case Kind::Mul:
    return arith::MulIOp::create(builder, loc, lhs, rhs);
  case Kind::Div:
    return arith::DivSIOp::create(builder, loc, lhs, rhs);
  case Kind::Rem:
    return arith::RemSIOp::create(builder, loc, lhs, rhs);
  case Kind::Min:
    return arith::MinSIOp::create(builder, loc, lhs, rhs);
  case Kind::Max:
    return arith::MaxSIOp::create(builder, loc, lhs, rhs);
  default:
    auto predicate = kind == Kind::Equal ? arith::CmpIPredicate::eq
                                         : arith::CmpIPredicate::sle;
    return arith::IndexCastUIOp::create(
        builder, loc, builder.getIndexType(),
        arith::CmpIOp::create(builder, loc, predicate, lhs, rhs));
  }
}

Value SizeWriter::write(const Size &size) {
  if (size.getKind() == Kind::Symbol)
    return symbols[size.getValue()];
  if (size.getKind() == Kind::SmCount)
    return smCount;
  if (size.getKind() == Kind::Constant) {
    Value &constant = constants[size.getValue()];
    if (!constant)
      constant = arith::ConstantIndexOp::create(builder, loc, size.getValue());
    return constant;
  }
  Value lhs = write(size.getLhs());
  Value rhs = write(size.getRhs());
  Value &value = written[{size.getKind(), lhs, rhs}];
  if (!value)
    value = writeBinary(size.getKind(), lhs, rhs);
  return value;
}

Value SizeWriter::writeCondition(const Size &size) {
  bool isComparison =
      size.getKind() == Kind::Equal || size.getKind() == Kind::AtMost;
  return builder.createOrFold<arith::IndexCastUIOp>(
      loc, builder.getI1Type(), write(isComparison ? size : min(size, 1)));
}

using Combiner = Size (*)(const Size &, const Size &);

static Combiner getComparison(arith::CmpIPredicate predicate) {
  using Operand = const Size &;
  switch (predicate) {
  case arith::CmpIPredicate::eq:
    return equal;
  case arith::CmpIPredicate::ne:
    return [](Operand lhs, Operand rhs) { return 1 - equal(lhs, rhs); };
  case arith::CmpIPredicate::sle:
    return atMost;
  case arith::CmpIPredicate::sge:
    return [](Operand lhs, Operand rhs) { return atMost(rhs, lhs); };
  case arith::CmpIPredicate::slt:
    return [](Operand lhs, Operand rhs) { return 1 - atMost(rhs, lhs); };
  case arith::CmpIPredicate::sgt:
    return [](Operand lhs, Operand rhs) { return 1 - atMost(lhs, rhs); };
  default:
    return nullptr;
  }
}

/// Null if sizes have no such operation.
static Combiner getCombiner(Operation *operation) {
  auto is = [](Combiner combiner) { return [=](auto) { return combiner; }; };
  auto onConditions = [](Combiner combiner) {
    return
        [=](auto op) { return op.getType().isInteger(1) ? combiner : nullptr; };
  };
  return TypeSwitch<Operation *, Combiner>(operation)
      .Case<arith::AddIOp>(is(operator+))
      .Case<arith::SubIOp>(is(operator-))
      .Case<arith::MulIOp>(is(operator*))
      .Case<arith::DivSIOp, arith::DivUIOp>(is(operator/))
      .Case<arith::RemSIOp, arith::RemUIOp>(is(operator%))
      .Case<arith::MinSIOp, arith::MinUIOp>(is(min))
      .Case<arith::MaxSIOp, arith::MaxUIOp>(is(max))
      .Case<arith::AndIOp>(onConditions(min))
      .Case<arith::OrIOp>(onConditions(max))
      .Case([](arith::CmpIOp op) { return getComparison(op.getPredicate()); })
      .Default(is(nullptr));
}

std::optional<Size>
readSize(Value value, int64_t &budget,
         function_ref<std::optional<Size>(Value)> readLeaf) {
  if (--budget < 0)
    return std::nullopt;
  APInt bits;
  if (matchPattern(value, m_ConstantInt(&bits)))
    return bits.getBitWidth() == 1 ? bits.isOne() : bits.trySExtValue();
  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return readSize(op->getOperand(0), budget, readLeaf);
  Combiner combine = op ? getCombiner(op) : nullptr;
  if (!combine)
    return readLeaf(value);
  std::optional<Size> lhs = readSize(op->getOperand(0), budget, readLeaf);
  std::optional<Size> rhs = readSize(op->getOperand(1), budget, readLeaf);
  if (!lhs || !rhs)
    return std::nullopt;
  return combine(*lhs, *rhs);
}

Attribute getSizeAttr(Builder &builder, const Size &size,
                      ArrayRef<std::string> names) {
  if (size.getKind() == Kind::Constant)
    return builder.getI64IntegerAttr(size.getValue());
  if (size.getKind() == Kind::Symbol)
    return builder.getStringAttr(names[size.getValue()]);
  return builder.getArrayAttr(
      {getSizeAttr(builder, size.getLhs(), names),
       builder.getStringAttr(getSpelling(size.getKind())),
       getSizeAttr(builder, size.getRhs(), names)});
}

std::optional<Size> readSizeAttr(Attribute attribute,
                                 ArrayRef<std::string> names) {
  if (auto integer = dyn_cast_if_present<IntegerAttr>(attribute))
    return integer.getValue().trySExtValue();
  if (auto name = dyn_cast_if_present<StringAttr>(attribute)) {
    const std::string *found = llvm::find(names, name.getValue());
    if (found != names.end())
      return Size::symbol(found - names.begin());
  }
  auto parts = dyn_cast_if_present<ArrayAttr>(attribute);
  if (!parts || parts.size() != 3)
    return std::nullopt;
  std::optional<Size> lhs = readSizeAttr(parts[0], names);
  std::optional<Size> rhs = readSizeAttr(parts[2], names);
  for (auto [kind, spelling] : kSpellings)
    if (lhs && rhs && parts[1] == StringAttr::get(parts.getContext(), spelling))
      return Size::binary(kind, *lhs, *rhs);
  return std::nullopt;
}

} // namespace bquant
