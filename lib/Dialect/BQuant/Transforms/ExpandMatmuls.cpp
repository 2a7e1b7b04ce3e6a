//===- ExpandMatmuls.cpp - From bquant.matmul to linalg -------------------===//

#include "ContractionBuilder.h"
#include "TopK.h"
#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/IR/Ops.h"
#include "bquant/Passes.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_EXPANDMATMULSPASS
#include "bquant/Passes.h.inc"

namespace {
class MatmulExpansion {
public:
  MatmulExpansion(MatmulOp op, OpBuilder &builder)
      : op(op), e(builder, op.getLoc()), f32(builder.getF32Type()),
        ids(op.getIds()), product(e, op.getWeights(), op.getInput(), ids) {}

  Value build();

private:
  /// `tensor`, through an op that needs its sizes to be the weights' first.
  Value tieToWeights(Value tensor);
  Val isGood(Val id);
  Value applyEpilogue(Value sums, Type element);
  Value mixSlots(Value slots);

  MatmulOp op;
  Emitter e;
  Type f32;
  Value ids;
  ContractionBuilder product;
  Value expertCount;
};
} // namespace

Value MatmulExpansion::tieToWeights(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  // The loops of the epilogue tie the rows.
  ArrayRef<int64_t> batches = op.getWeights().getType().getBatchShape();
  if (type.getRank() == 0 ||
      (ShapedType::isStaticShape(batches) &&
       ShapedType::isStaticShape(type.getShape().take_front(batches.size()))))
    return tensor;
  SmallVector<OpFoldResult> sizes;
  for (int64_t dim : llvm::seq(type.getRank()))
    sizes.push_back(product.getSize(product.weights, dim));
  return linalg::CopyOp::create(e.builder, e.loc, tensor,
                                createEmpty(e, sizes, type.getElementType()))
      .getResult(0);
}

Val MatmulExpansion::isGood(Val id) {
  return e.wrap(arith::CmpIOp::create(
      e.builder, e.loc, arith::CmpIPredicate::ult, id.get(), expertCount));
}

Value MatmulExpansion::applyEpilogue(Value sums, Type element) {
  SmallVector<Input> inputs = {{sums, getFirstLoops(product.shape.size())}};
  for (Value scale : {Value(op.getWeightScale()), Value(op.getInputScale())})
    if (scale)
      inputs.push_back(product.spread(tieToWeights(scale)));
  size_t factors = inputs.size();
  if (op.getBias())
    inputs.push_back(product.spread(tieToWeights(op.getBias())));
  // Zero weights are not enough for a bad id: its activations may be NaN.
  bool masks = ids && !op.getMix();
  if (masks)
    inputs.push_back({ids, {0, 1}});
  if (inputs.size() == 1 && element == f32)
    return sums;

  auto body = [&](ArrayRef<Val> in) {
    Val value = in.front();
    for (Val factor : in.slice(1, factors - 1))
      value = value * e.toF32(factor);
    if (op.getBias())
      value = value + e.toF32(in[factors]);
    if (masks)
      value = e.select(isGood(in[inputs.size() - 1]), value, 0);
    return e.convert(value, element);
  };
  return createGeneric(e, inputs, createEmpty(e, product.shape, element),
                       /*reduces=*/false, body);
}

Value MatmulExpansion::mixSlots(Value slots) {
  SmallVector<OpFoldResult> mixed = {product.shape[0], product.shape[2]};
  Value sums = createGeneric(
      e, {{slots, {0, 2, 1}}, {op.getMix(), {0, 2}}, {ids, {0, 2}}},
      createZeros(e, mixed, e.builder.getF32Type()), /*reduces=*/true,
      [&](ArrayRef<Val> in) {
        Val term = in[0] * e.toF32(in[1]);
        return in[3] + e.select(isGood(in[2]), term, 0);
      });
  Type element = op.getType().getElementType();
  if (element == f32)
    return sums;
  return createGeneric(
      e, {{sums, {0, 1}}}, createEmpty(e, mixed, element), /*reduces=*/false,
      [&](ArrayRef<Val> in) { return e.convert(in[0], element); });
}

Value MatmulExpansion::build() {
  if (ids) {
    OpFoldResult count = product.getSize(product.weights, 0);
    expertCount =
        e.unwrap(e.convert(isa<Value>(count) ? e.wrap(cast<Value>(count))
                                             : Val(*getConstantIntValue(count)),
                           getElementTypeOrSelf(ids)));
  }
  Value sums = product.createSums();
  sums.getDefiningOp()->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  Value result = op.getMix()
                     ? mixSlots(applyEpilogue(sums, f32))
                     : applyEpilogue(sums, op.getType().getElementType());
  if (result.getType() == op.getType())
    return result;
  return tensor::CastOp::create(e.builder, e.loc, op.getType(), result);
}

static LogicalResult expandMatmul(MatmulOp op, PatternRewriter &rewriter) {
  rewriter.replaceOp(op, MatmulExpansion(op, rewriter).build());
  return success();
}

static LogicalResult expandSoftmax(linalg::SoftmaxOp op,
                                   PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return failure();
  rewriter.replaceOp(op, *op.decomposeOperation(rewriter));
  return success();
}

namespace {
struct ExpandMatmuls : impl::ExpandMatmulsPassBase<ExpandMatmuls> {
  void runOnOperation() override {
    if (!isSourceFunction(getOperation()))
      return;
    RewritePatternSet patterns(&getContext());
    patterns.add(expandMatmul).add(expandSoftmax).add(expandTopK);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    mergeEqualOps(getOperation());
  }
};
} // namespace

} // namespace bquant
