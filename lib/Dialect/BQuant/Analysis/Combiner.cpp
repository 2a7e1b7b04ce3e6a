//===- Combiner.cpp - How parts of a reduction are joined -----------------===//

#include "bquant/Dialect/BQuant/Analysis/Combiner.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace bquant {

static DenseSet<Value> findCarried(linalg::LinalgOp op) {
  DenseSet<Value> carried(llvm::from_range, op.getRegionOutputArgs());
  for (Operation &inner : op.getBlock()->without_terminator())
    if (llvm::any_of(inner.getOperands(),
                     [&](Value it) { return carried.contains(it); }))
      carried.insert_range(inner.getResults());
  return carried;
}

static bool isExtremum(Operation *op) {
  return isa<arith::MaximumFOp, arith::MaxNumFOp, arith::MaxSIOp,
             arith::MaxUIOp, arith::MinimumFOp, arith::MinNumFOp,
             arith::MinSIOp, arith::MinUIOp>(op);
}

static TypedAttr getNeutral(Operation *op, Value accumulator) {
  Type type = accumulator.getType();
  // Adding it keeps the sign of any zero.
  if (isa<arith::AddFOp>(op) ||
      (isa<math::FmaOp>(op) && op->getOperand(2) == accumulator))
    return FloatAttr::get(type, -0.0);
  bool isAssociative =
      isExtremum(op) || isa<arith::MulFOp, arith::AddIOp, arith::MulIOp,
                            arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op);
  return isAssociative && !type.isIndex()
             ? arith::getNeutralElement(op).value_or(TypedAttr())
             : TypedAttr();
}

/// The accumulator that a comparison holds an element against, if the winner
/// leaves just that element in it.
static std::optional<unsigned> findKey(linalg::LinalgOp op,
                                       Operation *comparison,
                                       const DenseSet<Value> &carried) {
  if (!isa_and_present<arith::CmpFOp, arith::CmpIOp>(comparison))
    return std::nullopt;
  for (auto [position, accumulator] :
       llvm::enumerate(op.getRegionOutputArgs())) {
    Value element =
        comparison->getOperand(comparison->getOperand(0) == accumulator);
    Operation *next =
        op.getBlock()->getTerminator()->getOperand(position).getDefiningOp();
    if (llvm::is_contained(comparison->getOperands(), accumulator) &&
        !carried.contains(element) &&
        llvm::is_contained(next->getOperands(), element) &&
        (isExtremum(next) || isa<arith::SelectOp>(next)))
      return position;
  }
  return std::nullopt;
}

std::optional<Combiner> Combiner::match(linalg::LinalgOp op) {
  DenseSet<Value> carried = findCarried(op);
  auto countCarried = [&](mlir::ValueRange values) {
    return llvm::count_if(values,
                          [&](Value it) { return carried.contains(it); });
  };
  Combiner combiner;
  for (auto [accumulator, yielded] :
       llvm::zip(op.getRegionOutputArgs(),
                 op.getBlock()->getTerminator()->getOperands())) {
    Operation *next = yielded.getDefiningOp();
    auto select = dyn_cast_if_present<arith::SelectOp>(next);
    if (!next)
      return std::nullopt;
    mlir::ValueRange inputs = next->getOperands().drop_front(select ? 1 : 0);
    if (!llvm::is_contained(inputs, accumulator) || countCarried(inputs) != 1)
      return std::nullopt;
    Fold &fold = combiner.folds.emplace_back();
    if (!select) {
      fold = {next, getNeutral(next, accumulator)};
      if (!fold.neutral)
        return std::nullopt;
      continue;
    }
    bool winsIf = select.getFalseValue() == accumulator;
    if (combiner.condition && (combiner.condition != select.getCondition() ||
                               combiner.winsIf != winsIf))
      return std::nullopt;
    combiner.condition = select.getCondition();
    combiner.winsIf = winsIf;
  }
  if (carried.contains(combiner.condition) &&
      !(combiner.key =
            findKey(op, combiner.condition.getDefiningOp(), carried)))
    return std::nullopt;
  return combiner;
}

} // namespace bquant
