//===- Dataflow.cpp - What the ops on tensors read ------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace bquant {

bool isReshape(Operation *op) {
  return isa<tensor::CastOp, tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
      op);
}

bool isView(Operation *op) {
  return isReshape(op) || isa<tensor::ExtractSliceOp>(op);
}

bool isReduction(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured && structured.getNumReductionLoops() > 0;
}

bool isInsertion(Operation *op) {
  return isa_and_present<tensor::InsertSliceOp, tensor::ScatterOp>(op);
}

static SmallVector<Read> getLinalgReads(linalg::LinalgOp op) {
  SmallVector<Read> reads;
  bool reduces = isReduction(op);
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    bool isAccumulator = reduces && op.isDpsInit(operand);
    if (!isAccumulator && !op.payloadUsesValueFromOperand(operand))
      continue;
    AffineMap map = op.getMatchingIndexingMap(operand);
    bool followsResults = llvm::all_of(op->getResults(), [&](OpResult result) {
      return op.getIndexingMapMatchingResult(result) == map;
    });
    reads.push_back({operand->get(), followsResults && !reduces,
                     followsResults || map.isPermutation()});
  }
  for (Operation &inner : *op.getBlock())
    for (Read read : getReads(&inner))
      if (read.value.getParentBlock() != op.getBlock())
        reads.push_back({read.value});
  return reads;
}

SmallVector<Read> getReads(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return getLinalgReads(structured);
  if (isa<tensor::DimOp, tensor::EmptyOp>(op))
    return {};
  if (isReshape(op))
    return {{op->getOperand(0), true, true}};
  SmallVector<Read> reads;
  for (Value operand : op->getOperands()) {
    bool isInOrder = op->hasTrait<OpTrait::Elementwise>() &&
                     isa<RankedTensorType>(operand.getType());
    reads.push_back(
        {operand, isInOrder,
         isInOrder || isa<tensor::ExtractSliceOp, tensor::InsertSliceOp,
                          tensor::ConcatOp, tensor::PadOp>(op)});
  }
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    if (Value padding = pad.getConstantPaddingValue();
        padding && padding.getParentBlock() != pad.getBody())
      reads.push_back({padding});
  return reads;
}

static bool keepsLinalgDim(linalg::LinalgOp op, Value value, unsigned dim,
                           bool isUnit) {
  for (OpOperand &use : value.getUses()) {
    if (use.getOwner()->getParentOp() == op)
      return false;
    if (use.getOwner() != op || isUnit)
      continue;
    for (OpResult result : op->getResults())
      if (op.getMatchingIndexingMap(&use).getResult(dim) !=
          op.getIndexingMapMatchingResult(result).getResult(dim))
        return false;
  }
  return true;
}

unsigned countKeptDims(Operation *op, Value operand, const Shapes &shapes) {
  const Shape &from = shapes.get(operand);
  auto keeps = [&](unsigned dim) {
    for (Value result : op->getResults())
      if (!isa<RankedTensorType>(result.getType()) ||
          dim >= shapes.get(result).size() ||
          !shapes.get(result)[dim].isSameAs(from[dim]))
        return false;
    if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      return keepsLinalgDim(structured, operand, dim,
                            from[dim].getConstant() == 1);
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
      return !slice.getDroppedDims()[dim] &&
             slice.getStaticOffsets()[dim] == 0 &&
             slice.getStaticStrides()[dim] == 1;
    if (auto concat = dyn_cast<tensor::ConcatOp>(op))
      return dim != concat.getDim();
    return isa<tensor::PadOp>(op);
  };
  unsigned count = 0;
  while (count < from.size() && keeps(count))
    ++count;
  return count;
}

void eraseUnusedOps(Operation *function) {
  for (Block &block : function->getRegion(0))
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
      if (isOpTriviallyDead(&op))
        op.erase();
}

} // namespace bquant
