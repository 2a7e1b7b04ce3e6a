//===- NormalizeContractions.cpp - From anyone's linalg to ours -----------===//

#include "ContractionBuilder.h"
#include "bquant/Dialect/BQuant/Analysis/Contraction.h"
#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/Analysis/Factors.h"
#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/Supported.h"
#include "bquant/Dialect/BQuant/IR/Ops.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "bquant/Passes.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_NORMALIZECONTRACTIONSPASS
#include "bquant/Passes.h.inc"

namespace {
class Normalization {
public:
  Normalization(linalg::LinalgOp op, const Factors &factors, OpBuilder &builder)
      : op(op), factors(factors), e(builder, op.getLoc()) {}

  Value build();

private:
  OpFoldResult getSize(const LoopedTensor &tensor, int loop);
  LoopedTensor dropUnits(const LoopedTensor &tensor);
  Value copy(const LoopedTensor &tensor, const Loops &loops);
  /// `tensor`, indexed by `loops`: a view where that will do, or else a copy.
  Value arrange(const LoopedTensor &tensor, const Loops &loops);
  Value getWeights();
  Value getInput();
  Value accumulate(Value sums);

  linalg::LinalgOp op;
  const Factors &factors;
  Emitter e;
};
} // namespace

static Loops withoutUnits(Loops loops) {
  llvm::erase(loops, kNoLoop);
  return loops;
}

/// Groups each unit dimension with a neighbour.
static SmallVector<ReassociationIndices> groupUnits(const Loops &loops) {
  SmallVector<ReassociationIndices> groups(withoutUnits(loops).size());
  size_t seen = 0;
  for (auto [dim, loop] : llvm::enumerate(loops))
    if (!groups.empty()) {
      groups[std::min(seen, groups.size() - 1)].push_back(dim);
      seen += loop != kNoLoop;
    }
  return groups;
}

OpFoldResult Normalization::getSize(const LoopedTensor &tensor, int loop) {
  if (loop == kNoLoop)
    return e.builder.getIndexAttr(1);
  // Activations are broadcast over the batches that only the weights have.
  const LoopedTensor &owner =
      llvm::is_contained(tensor.loops, loop) ? tensor : factors.weights;
  return tensor::getMixedSize(e.builder, e.loc, owner.value,
                              llvm::find(owner.loops, loop) -
                                  owner.loops.begin());
}

LoopedTensor Normalization::dropUnits(const LoopedTensor &tensor) {
  if (!llvm::is_contained(tensor.loops, kNoLoop))
    return tensor;
  return {tensor::CollapseShapeOp::create(e.builder, e.loc, tensor.value,
                                          groupUnits(tensor.loops)),
          withoutUnits(tensor.loops)};
}

Value Normalization::copy(const LoopedTensor &tensor, const Loops &loops) {
  LoopedTensor source = dropUnits(tensor);
  Input input{source.value};
  for (int loop : source.loops)
    input.loops.push_back(llvm::find(loops, loop) - loops.begin());
  Value init = createEmpty(
      e,
      llvm::map_to_vector(loops, [&](int it) { return getSize(tensor, it); }),
      getElementTypeOrSelf(tensor.value));
  return createGeneric(e, input, init, /*reduces=*/false,
                       [](ArrayRef<Val> in) { return in.front(); });
}

Value Normalization::arrange(const LoopedTensor &tensor, const Loops &loops) {
  if (tensor.loops == loops)
    return tensor.value;
  if (withoutUnits(tensor.loops) != withoutUnits(loops))
    return copy(tensor, loops);
  Value flat = dropUnits(tensor).value;
  if (!llvm::is_contained(loops, kNoLoop))
    return flat;
  SmallVector<OpFoldResult> sizes =
      llvm::map_to_vector(loops, [&](int it) { return getSize(tensor, it); });
  auto type = RankedTensorType::get(decomposeMixedValues(sizes).first,
                                    getElementTypeOrSelf(flat));
  return tensor::ExpandShapeOp::create(e.builder, e.loc, type, flat,
                                       groupUnits(loops), sizes);
}

Value Normalization::getWeights() {
  if (auto dequantize = factors.weights.value.getDefiningOp<DequantizeOp>();
      dequantize && !dequantize.getRows())
    return dequantize.getSource();
  Value dense = arrange(factors.weights, factors.weightLoops);
  if (!hasContiguousRows(dense))
    dense = copy(factors.weights, factors.weightLoops);
  return BitcastOp::create(e.builder, e.loc, dense);
}

Value Normalization::getInput() {
  Value input = arrange(factors.input, factors.inputLoops);
  auto dequantize = input.getDefiningOp<DequantizeOp>();
  return dequantize && dequantize->getNumOperands() == 1
             ? dequantize.getSource()
             : input;
}

/// Adds what the op starts from, and rounds to its type.
Value Normalization::accumulate(Value sums) {
  Value init = op.getDpsInits().front(), start = init;
  if (auto fill = init.getDefiningOp<linalg::FillOp>())
    start = fill.getInputs().front();
  bool isZero = matchPattern(start, m_AnyZeroFloat());
  // Even zeros tie dynamic sizes.
  if (isZero && sums.getType() == init.getType() &&
      cast<ShapedType>(init.getType()).hasStaticShape())
    return sums;
  return createGeneric(e, {{sums, getFirstLoops(factors.resultLoops.size())}},
                       init, /*reduces=*/false, [&](ArrayRef<Val> in) {
                         return e.convert(isZero ? in[0]
                                                 : in[0] + e.toF32(in[1]),
                                          in[1].getType());
                       });
}

Value Normalization::build() {
  Value weights = getWeights();
  ContractionBuilder product(e, weights, getInput(), /*ids=*/{},
                             Batches::Equal);
  Value sums = product.createSums();
  copyProductAttrs(op, sums.getDefiningOp());

  // A scale is the same along a row, so it can follow the sum.
  auto dequantize = factors.weights.value.getDefiningOp<DequantizeOp>();
  if (dequantize && dequantize.getSource() == weights && dequantize.getScale())
    sums = createGeneric(e,
                         {{sums, getFirstLoops(product.shape.size())},
                          product.spread(dequantize.getScale())},
                         createEmpty(e, product.shape, e.builder.getF32Type()),
                         /*reduces=*/false, [&](ArrayRef<Val> in) {
                           return in[0] * e.toF32(in[1]);
                         });
  return accumulate(arrange({sums, factors.sumLoops}, factors.resultLoops));
}

namespace {
struct NormalizeContraction : OpInterfaceRewritePattern<linalg::LinalgOp> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(linalg::LinalgOp op,
                                PatternRewriter &rewriter) const override {
    if (!isa<func::FuncOp>(op->getParentOp()) || !isContraction(op) ||
        matchContraction(op))
      return failure();
    llvm::Expected<Factors> factors = findFactors(op);
    if (!factors)
      return rewriter.notifyMatchFailure(op, toString(factors.takeError()));
    rewriter.replaceOp(op, Normalization(op, *factors, rewriter).build());
    return success();
  }
};

struct NormalizeContractions
    : impl::NormalizeContractionsPassBase<NormalizeContractions> {
  void runOnOperation() override {
    if (!isSourceFunction(getOperation()))
      return;
    RewritePatternSet patterns(&getContext());
    patterns.add<NormalizeContraction>(&getContext());
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    eraseUnusedOps(getOperation());
  }
};
} // namespace

} // namespace bquant
