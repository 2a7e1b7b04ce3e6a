//===- InlineDispatches.cpp - From dispatches back to linalg --------------===//

#include "ContractionBuilder.h"
#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/Supported.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "bquant/Dialect/BQuant/Transforms/Dispatches.h"
#include "bquant/Dialect/Tile/IR/Ops.h"
#include "bquant/Passes.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_INLINEDISPATCHESPASS
#include "bquant/Passes.h.inc"

/// Moves the ops of `region` before its op, and returns what it yields.
static SmallVector<Value> inlineRegion(RewriterBase &rewriter, Region &region,
                                       mlir::ValueRange arguments = {}) {
  Operation *yield = &region.front().back();
  rewriter.inlineBlockBefore(&region.front(), region.getParentOp(), arguments);
  SmallVector<Value> values = yield->getOperands();
  rewriter.eraseOp(yield);
  return values;
}

static void inlineProduct(RewriterBase &rewriter, ProductOp op) {
  Schedules expanded;
  for (auto variant : op.getKernels().getOps<tile::VariantOp>())
    expanded.push_back(variant.getSchedule());
  if (!expanded.empty())
    setSchedules(op, expanded);

  Value input = op.getInput(), ids = op.getIds();
  inlineRegion(rewriter, op.getPrologue());
  Emitter e(rewriter, op.getLoc());
  SmallVector<Value> sums;
  for (auto [weights, argument] : llvm::zip(op.getWeights(), op.getSums())) {
    Value own = ContractionBuilder(e, weights, input, ids).createSums();
    copyProductAttrs(op, own.getDefiningOp());
    sums.push_back(
        rewriter.createOrFold<tensor::CastOp>(e.loc, argument.getType(), own));
  }
  rewriter.replaceOp(op, inlineRegion(rewriter, op.getEpilogue(), sums));
}

void inlineDispatches(func::FuncOp function) {
  if (!isSourceFunction(function) || !hasDispatches(function))
    return;
  IRRewriter rewriter(function.getContext());
  for (Operation &op : llvm::make_early_inc_range(function.getOps())) {
    rewriter.setInsertionPoint(&op);
    if (!isDispatch(&op) || op.getNumResults() == 0)
      continue;
    if (auto product = dyn_cast<ProductOp>(op))
      inlineProduct(rewriter, product);
    else
      rewriter.replaceOp(&op, inlineRegion(rewriter, op.getRegion(0)));
  }
  mergeEqualOps(function);
}

namespace {
struct InlineDispatches : impl::InlineDispatchesPassBase<InlineDispatches> {
  void runOnOperation() override { inlineDispatches(getOperation()); }
};
} // namespace

} // namespace bquant
