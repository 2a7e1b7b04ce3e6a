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

void eraseUnusedOps(Operation *function) {
  for (Block &block : function->getRegion(0))
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
      if (isOpTriviallyDead(&op))
        op.erase();
}

} // namespace bquant
