//===- SizeOps.cpp - Sizes as ops and attributes --------------------------===//

#include "SizeOps.h"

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

static std::optional<Kind> getBinaryKind(Operation *operation) {
  auto is = [](Kind kind) { return [kind](auto) { return kind; }; };
  return TypeSwitch<Operation *, std::optional<Kind>>(operation)
      .Case<arith::AddIOp>(is(Kind::Add))
      .Case<arith::SubIOp>(is(Kind::Sub))
      .Case<arith::MulIOp>(is(Kind::Mul))
      .Case<arith::DivSIOp, arith::DivUIOp>(is(Kind::Div))
      .Case<arith::RemSIOp, arith::RemUIOp>(is(Kind::Rem))
      .Case<arith::MinSIOp, arith::MinUIOp>(is(Kind::Min))
      .Case<arith::MaxSIOp, arith::MaxUIOp>(is(Kind::Max))
      .Case([](arith::CmpIOp op) -> std::optional<Kind> {
        if (op.getPredicate() == arith::CmpIPredicate::eq)
          return Kind::Equal;
        if (op.getPredicate() == arith::CmpIPredicate::sle)
          return Kind::AtMost;
        return std::nullopt;
      })
      .Default([](auto) { return std::nullopt; });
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
  std::optional<Kind> kind = op ? getBinaryKind(op) : std::nullopt;
  if (!kind)
    return readLeaf(value);
  std::optional<Size> lhs = readSize(op->getOperand(0), budget, readLeaf);
  std::optional<Size> rhs = readSize(op->getOperand(1), budget, readLeaf);
  if (!lhs || !rhs)
    return std::nullopt;
  return Size::binary(*kind, *lhs, *rhs);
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
