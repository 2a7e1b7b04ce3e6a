//===- ContractionBuilder.cpp - Writes the canonical linalg ---------------===//

#include "ContractionBuilder.h"

#include "bquant/Dialect/BQuant/IR/Ops.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace bquant {

SmallVector<unsigned> getFirstLoops(size_t count) {
  return llvm::to_vector(llvm::seq<unsigned>(count));
}

Value createGeneric(Emitter &e, ArrayRef<Input> inputs, Value init,
                    bool reduces, function_ref<Val(ArrayRef<Val>)> body) {
  size_t rank = getTensorShape(init.getType()).size();
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  if (reduces)
    iterators.push_back(utils::IteratorType::reduction);

  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  auto addMap = [&](ArrayRef<unsigned> loops) {
    maps.push_back(AffineMap::getMultiDimMapWithTargets(iterators.size(), loops,
                                                        init.getContext()));
  };
  for (const Input &input : inputs) {
    tensors.push_back(input.tensor);
    addMap(input.loops);
  }
  addMap(getFirstLoops(rank));

  auto buildBody = [&](OpBuilder &, Location, mlir::ValueRange arguments) {
    linalg::YieldOp::create(e.builder, e.loc, body(e.wrapAll(arguments)).get());
  };
  return linalg::GenericOp::create(e.builder, e.loc, init.getType(), tensors,
                                   init, maps, iterators, buildBody)
      .getResult(0);
}

Value createEmpty(Emitter &e, ArrayRef<OpFoldResult> sizes, Type element) {
  return tensor::EmptyOp::create(e.builder, e.loc, sizes, element);
}

Value createZeros(Emitter &e, ArrayRef<OpFoldResult> sizes, Type element) {
  Value empty = createEmpty(e, sizes, element);
  return e.create<linalg::FillOp>(e.constant(element, 0).get(), empty).result();
}

Value decode(OpBuilder &builder, Location loc, Value tensor) {
  auto type = dyn_cast<QuantizedTensorType>(tensor.getType());
  if (!type)
    return tensor;
  return DequantizeOp::create(
      builder, loc,
      RankedTensorType::get(type.getShape(), builder.getF32Type()), tensor,
      /*scale=*/Value(), /*rows=*/Value());
}

ContractionBuilder::ContractionBuilder(Emitter &e, Value quantizedWeights,
                                       Value input, Value ids, Batches batches)
    : e(e), builder(e.builder), loc(e.loc), ids(ids), batches(batches),
      matrixRank(std::ssize(getTensorShape(quantizedWeights.getType())) - 2) {
  weights = decode(builder, loc, quantizedWeights);
  this->input = decode(builder, loc, input);
  shape = tensor::getMixedSizes(builder, loc, ids ? ids : this->input);
  if (!ids)
    shape.pop_back();
  shape.push_back(getSize(weights, matrixRank));
}

OpFoldResult ContractionBuilder::getSize(Value tensor, int64_t dim) {
  return tensor::getMixedSize(builder, loc, tensor, dim);
}

Value ContractionBuilder::repeat(Value tensor, ArrayRef<OpFoldResult> leading) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<int64_t> repeated(type.getShape());
  for (auto [size, wanted] : llvm::zip(repeated, leading))
    size = getConstantIntValue(wanted).value_or(ShapedType::kDynamic);
  if (type.getShape() == ArrayRef(repeated) &&
      llvm::all_of(leading, llvm::IsaPred<Attribute>))
    return tensor;
  SmallVector<Value> sizes =
      getValueOrCreateConstantIndexOp(builder, loc, leading);
  return RepeatOp::create(builder, loc, type.clone(repeated), tensor, sizes);
}

Input ContractionBuilder::spread(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (type.getRank() == 0)
    return {tensor};
  Input input{tensor, getFirstLoops(ids ? 2 : matrixRank)};
  if (ids) {
    SmallVector<int64_t> gathered(getTensorShape(ids.getType()));
    llvm::append_range(gathered, type.getShape().drop_front());
    input.tensor =
        GatherOp::create(builder, loc, type.clone(gathered), tensor, ids);
  } else if (batches == Batches::Repeated) {
    input.tensor = repeat(tensor, ArrayRef(shape).take_front(matrixRank));
  }
  // The rows, and then K.
  for (int64_t dim : llvm::seq(type.getRank() - matrixRank))
    input.loops.push_back(shape.size() - 1 + dim);
  return input;
}

Input ContractionBuilder::getActivations() {
  size_t rank = getTensorShape(input.getType()).size();
  if (ids && rank == 3 && getSize(input, 1) != shape[1])
    input = repeat(input, {getSize(input, 0), shape[1]});
  Input activations{input, getFirstLoops(rank - 1)};
  activations.loops.push_back(shape.size());
  return activations;
}

Value ContractionBuilder::createSums() {
  SmallVector<Input> factors = {getActivations(), spread(weights)};
  return createGeneric(
      e, factors, createZeros(e, shape, builder.getF32Type()), /*reduces=*/true,
      [&](ArrayRef<Val> in) { return in[2] + e.toF32(in[0]) * in[1]; });
}

void mergeEqualOps(Operation *function) {
  IRRewriter rewriter(function->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
}

} // namespace bquant
