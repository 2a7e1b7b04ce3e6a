//===- ConvertToLinalg.cpp - Products as contractions ---------------------===//

#include "bquant/Emit/Emitter.h"
#include "bquant/IR/Ops.h"
#include "bquant/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_CONVERTBQUANTTOLINALGPASS
#include "bquant/Transforms/Passes.h.inc"

namespace {

/// An input of a `linalg.generic`, and the loops that index it.
struct Input {
  Value tensor;
  SmallVector<unsigned> loops;
};

class MatmulConverter {
public:
  MatmulConverter(MatmulOp op, OpBuilder &builder)
      : op(op), builder(builder), loc(op.getLoc()), e(builder, loc),
        f32(builder.getF32Type()), ids(op.getIds()),
        matrixRank(op.getWeights().getType().getRank() - 2) {}

  Value convert();

private:
  Value decode(Value tensor);
  OpFoldResult getSize(Value tensor, int64_t dim) {
    return tensor::getMixedSize(builder, loc, tensor, dim);
  }
  Value repeat(Value tensor, ArrayRef<OpFoldResult> leading);
  /// `tensor`, through an op that needs its sizes to be the weights' first.
  Value tieToWeights(Value tensor);
  /// For a tensor with W's batch dimensions, an entry for each of the result's.
  Input spread(Value tensor);
  Input getActivations(Value input);

  /// Its loops are the dimensions of `sizes`, then a reduction if `reduces`.
  /// `body` gets the inputs' elements, then the sum so far.
  Value createGeneric(ArrayRef<Input> inputs, ArrayRef<OpFoldResult> sizes,
                      Type element, bool reduces,
                      function_ref<Val(ArrayRef<Val>)> body);
  Val isGood(Val id);
  Value applyEpilogue(Value sums, Type element);
  Value mixSlots(Value slots);

  MatmulOp op;
  OpBuilder &builder;
  Location loc;
  Emitter e;
  Type f32;
  Value ids;
  int64_t matrixRank;
  /// Decoded.
  Value weights;
  /// Of the contraction's result.
  SmallVector<OpFoldResult> shape;
  Value expertCount;
};

} // namespace

static SmallVector<unsigned> getFirstLoops(size_t count) {
  return llvm::to_vector(llvm::seq<unsigned>(count));
}

Value MatmulConverter::decode(Value tensor) {
  auto type = dyn_cast<QuantizedTensorType>(tensor.getType());
  if (!type)
    return tensor;
  return DequantizeOp::create(builder, loc,
                              RankedTensorType::get(type.getShape(), f32),
                              tensor, /*scale=*/Value(), /*rows=*/Value());
}

Value MatmulConverter::repeat(Value tensor, ArrayRef<OpFoldResult> leading) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<int64_t> repeated(type.getShape());
  SmallVector<Value> sizes;
  for (auto [size, wanted] : llvm::zip(repeated, leading))
    size = getConstantIntValue(wanted).value_or(ShapedType::kDynamic);
  if (type.getShape() == ArrayRef(repeated) &&
      llvm::all_of(leading, llvm::IsaPred<Attribute>))
    return tensor;
  for (OpFoldResult size : leading)
    sizes.push_back(isa<Value>(size)
                        ? cast<Value>(size)
                        : arith::ConstantIndexOp::create(
                              builder, loc, *getConstantIntValue(size)));
  return RepeatOp::create(builder, loc, type.clone(repeated), tensor, sizes);
}

Value MatmulConverter::tieToWeights(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  // The loops of the epilogue tie the rows.
  ArrayRef<int64_t> batches = op.getWeights().getType().getBatchShape();
  if (type.getRank() == 0 ||
      (ShapedType::isStaticShape(batches) &&
       ShapedType::isStaticShape(type.getShape().take_front(matrixRank))))
    return tensor;
  SmallVector<OpFoldResult> sizes;
  for (int64_t dim : llvm::seq(type.getRank()))
    sizes.push_back(getSize(weights, dim));
  Value init =
      tensor::EmptyOp::create(builder, loc, sizes, type.getElementType());
  return linalg::CopyOp::create(builder, loc, tensor, init).getResult(0);
}

Input MatmulConverter::spread(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.getRank() == 0)
    return {tensor};
  Input input{tensor, getFirstLoops(ids ? 2 : matrixRank)};
  if (ids) {
    SmallVector<int64_t> gathered(getTensorShape(ids.getType()));
    llvm::append_range(gathered, type.getShape().drop_front());
    input.tensor =
        GatherOp::create(builder, loc, type.clone(gathered), tensor, ids);
  } else {
    input.tensor = repeat(tensor, ArrayRef(shape).take_front(matrixRank));
  }
  // The rows, and then K.
  for (int64_t dim : llvm::seq(type.getRank() - matrixRank))
    input.loops.push_back(shape.size() - 1 + dim);
  return input;
}

Input MatmulConverter::getActivations(Value input) {
  size_t rank = getTensorShape(input.getType()).size();
  if (ids && rank == 3 && getSize(input, 1) != shape[1])
    input = repeat(input, {getSize(input, 0), shape[1]});
  Input activations{input, getFirstLoops(rank - 1)};
  activations.loops.push_back(shape.size());
  return activations;
}

Value MatmulConverter::createGeneric(ArrayRef<Input> inputs,
                                     ArrayRef<OpFoldResult> sizes, Type element,
                                     bool reduces,
                                     function_ref<Val(ArrayRef<Val>)> body) {
  Value init = tensor::EmptyOp::create(builder, loc, sizes, element);
  SmallVector<utils::IteratorType> iterators(sizes.size(),
                                             utils::IteratorType::parallel);
  if (reduces) {
    iterators.push_back(utils::IteratorType::reduction);
    init = linalg::FillOp::create(builder, loc, e.f32(0).get(), init).result();
  }
  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  auto addMap = [&](ArrayRef<unsigned> loops) {
    maps.push_back(AffineMap::getMultiDimMapWithTargets(iterators.size(), loops,
                                                        builder.getContext()));
  };
  for (const Input &input : inputs) {
    tensors.push_back(input.tensor);
    addMap(input.loops);
  }
  addMap(getFirstLoops(sizes.size()));
  auto buildBody = [&](OpBuilder &, Location, mlir::ValueRange arguments) {
    Vals elements;
    for (Value argument : arguments)
      elements.push_back(e.wrap(argument));
    linalg::YieldOp::create(builder, loc, body(elements).get());
  };
  return linalg::GenericOp::create(builder, loc, init.getType(), tensors, init,
                                   maps, iterators, buildBody)
      .getResult(0);
}

Val MatmulConverter::isGood(Val id) {
  return e.wrap(arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ult,
                                      id.get(), expertCount));
}

Value MatmulConverter::applyEpilogue(Value sums, Type element) {
  SmallVector<Input> inputs = {{sums, getFirstLoops(shape.size())}};
  for (Value scale : {Value(op.getWeightScale()), Value(op.getInputScale())})
    if (scale)
      inputs.push_back(spread(tieToWeights(scale)));
  size_t factors = inputs.size();
  if (op.getBias())
    inputs.push_back(spread(tieToWeights(op.getBias())));
  // Zero weights are not enough for a bad id: its activations may be NaN.
  bool masks = ids && !op.getMix();
  if (masks)
    inputs.push_back({ids, {0, 1}});
  if (inputs.size() == 1 && element == f32)
    return sums;
  return createGeneric(inputs, shape, element, false, [&](ArrayRef<Val> in) {
    Val value = in.front();
    for (Val factor : in.slice(1, factors - 1))
      value = value * e.toF32(factor);
    if (op.getBias())
      value = value + e.toF32(in[factors]);
    if (masks)
      value = e.select(isGood(in[inputs.size() - 1]), value, 0);
    return e.convert(value, element);
  });
}

Value MatmulConverter::mixSlots(Value slots) {
  SmallVector<OpFoldResult> mixed = {shape[0], shape[2]};
  Value sums =
      createGeneric({{slots, {0, 2, 1}}, {op.getMix(), {0, 2}}, {ids, {0, 2}}},
                    mixed, f32, true, [&](ArrayRef<Val> in) {
                      Val term = in[0] * e.toF32(in[1]);
                      return in[3] + e.select(isGood(in[2]), term, 0);
                    });
  Type element = op.getType().getElementType();
  if (element == f32)
    return sums;
  return createGeneric(
      {{sums, {0, 1}}}, mixed, element, false,
      [&](ArrayRef<Val> in) { return e.convert(in[0], element); });
}

Value MatmulConverter::convert() {
  weights = decode(op.getWeights());
  Value input = decode(op.getInput());
  if (ids) {
    shape = tensor::getMixedSizes(builder, loc, ids);
    OpFoldResult count = getSize(weights, 0);
    expertCount =
        e.unwrap(e.toI32(isa<Value>(count) ? e.wrap(cast<Value>(count))
                                           : Val(*getConstantIntValue(count))));
  } else {
    for (int64_t dim : llvm::seq(op.getType().getRank() - 1))
      shape.push_back(getSize(input, dim));
  }
  shape.push_back(getSize(weights, matrixRank));

  Value sums = createGeneric(
      {getActivations(input), spread(weights)}, shape, f32, true,
      [&](ArrayRef<Val> in) { return in[2] + e.toF32(in[0]) * in[1]; });
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    sums.getDefiningOp()->setDiscardableAttr(attribute.getName(),
                                             attribute.getValue());
  Value result = op.getMix()
                     ? mixSlots(applyEpilogue(sums, f32))
                     : applyEpilogue(sums, op.getType().getElementType());
  if (result.getType() == op.getType())
    return result;
  return tensor::CastOp::create(builder, loc, op.getType(), result);
}

namespace {

struct ConvertToLinalg : impl::ConvertBQuantToLinalgPassBase<ConvertToLinalg> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](Operation *op) {
      rewriter.setInsertionPoint(op);
      if (auto matmul = dyn_cast<MatmulOp>(op))
        rewriter.replaceOp(op, MatmulConverter(matmul, rewriter).convert());
      else if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op);
               softmax && softmax.hasPureTensorSemantics())
        rewriter.replaceOp(op, *softmax.decomposeOperation(rewriter));
    });
    // Products share a kernel or a `quantize` only through equal values.
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, getOperation());
  }
};

} // namespace

} // namespace bquant
