//===- TotalOps.cpp - A result for every input of an arith op -------------===//

#include "TotalOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include <cmath>

using namespace mlir;

namespace bquant {

using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace {

class TotalOp {
public:
  TotalOp(Emitter &e, Operation *op, TypeRange types)
      : e(e), op(op), types(types) {}

  Vals copy(ArrayRef<Val> operands) {
    OperationState state(op->getLoc(), op->getName());
    for (Val operand : operands)
      state.addOperands(operand.get());
    state.addTypes(types);
    state.addAttributes(op->getAttrDictionary().getValue());
    return llvm::map_to_vector(e.builder.create(state)->getResults(),
                               [&](Value result) { return e.wrap(result); });
  }
  Val divide(Val lhs, Val rhs);
  Val shift(Val value, Val amount);
  Val saturate(Val value);

private:
  unsigned getWidth() const {
    return types[0].isIndex() ? 64 : types[0].getIntOrFloatBitWidth();
  }
  Val integer(const APInt &value) {
    return e.wrap(arith::ConstantOp::create(e.builder, e.loc,
                                            IntegerAttr::get(types[0], value)));
  }
  Val integer(uint64_t value) { return integer(APInt(getWidth(), value)); }
  Val compare(CmpIPredicate predicate, Val lhs, Val rhs) {
    return e.wrap(e.builder.createOrFold<arith::CmpIOp>(e.loc, predicate,
                                                        lhs.get(), rhs.get()));
  }

  Emitter &e;
  Operation *op;
  TypeRange types;
};

} // namespace

Val TotalOp::divide(Val lhs, Val rhs) {
  bool isSigned = !isa<arith::DivUIOp, arith::CeilDivUIOp, arith::RemUIOp>(op);
  bool isRemainder = isa<arith::RemSIOp, arith::RemUIOp>(op);
  Val isZero = compare(CmpIPredicate::eq, rhs, integer(0));
  Val negates = isSigned ? compare(CmpIPredicate::eq, rhs,
                                   integer(APInt::getAllOnes(getWidth())))
                         : e.boolean(false);
  Val result = copy({lhs, e.select(isZero | negates, integer(1), rhs)}).front();
  if (isRemainder)
    return e.select(isZero, lhs, result);
  return e.select(isZero, integer(0),
                  e.select(negates, integer(0) - lhs, result));
}

Val TotalOp::shift(Val value, Val amount) {
  Val last = integer(getWidth() - 1);
  Val fits = compare(CmpIPredicate::ule, amount, last);
  Val result = copy({value, e.select(fits, amount, last)}).front();
  // Not a select of zero: LLVM would make that one PTX shift, which reads only
  // 32 bits of the amount.
  return copy({result, e.select(fits, integer(0), integer(1))}).front();
}

Val TotalOp::saturate(Val value) {
  bool isSigned = isa<arith::FPToSIOp>(op);
  unsigned width = getWidth();
  // An f16 cannot hold the bounds.
  if (!value.getType().isF64())
    value = e.toF32(value);
  auto holds = [&](CmpFPredicate predicate, double bound) {
    return e.wrap(
        arith::CmpFOp::create(e.builder, e.loc, predicate, value.get(),
                              e.floatConstant(value.getType(), bound).get()));
  };
  double end = std::ldexp(1, static_cast<int>(width - isSigned));
  Val result = e.select(holds(CmpFPredicate::OGE, end),
                        integer(isSigned ? APInt::getSignedMaxValue(width)
                                         : APInt::getMaxValue(width)),
                        copy(value).front());
  if (isSigned)
    result = e.select(holds(CmpFPredicate::OLE, -end),
                      integer(APInt::getSignedMinValue(width)), result);
  return e.select(holds(isSigned ? CmpFPredicate::UNO : CmpFPredicate::ULE, 0),
                  integer(0), result);
}

Vals emitTotalOp(Emitter &e, Operation *op, ArrayRef<Val> operands,
                 TypeRange types) {
  TotalOp total(e, op, types);
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::CeilDivSIOp,
          arith::CeilDivUIOp, arith::FloorDivSIOp, arith::RemSIOp,
          arith::RemUIOp>(op))
    return {total.divide(operands[0], operands[1])};
  if (isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op))
    return {total.shift(operands[0], operands[1])};
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return {total.saturate(operands[0])};
  return total.copy(operands);
}

} // namespace bquant
