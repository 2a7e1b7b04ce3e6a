//===- FusedProduct.cpp - A group of ops as a product ---------------------===//

#include "FusedProduct.h"

#include "Evaluator.h"
#include "bquant/IR/Ops.h"

using namespace mlir;

namespace bquant {

/// The `quantize` that the product does itself, or null.
static QuantizeOp getOwnQuantize(const Contraction &contraction,
                                 const Storage &storage) {
  Value input = contraction.quantizedInput;
  return input && !storage.quantized.contains(input)
             ? input.getDefiningOp<QuantizeOp>()
             : QuantizeOp();
}

/// The result's dimensions that `Product::batches` covers.
static ArrayRef<Size> getBatchShape(const Contraction &contraction,
                                    const Shapes &shapes) {
  return ArrayRef(shapes.get(contraction.getResult()))
      .drop_back(contraction.ids ? 1 : 2);
}

namespace {

class FusedAccess : public ProductAccess {
public:
  FusedAccess(KernelBuilder &kernel, const ProductGroup &group,
              const Shapes &shapes, const Storage &storage,
              ArrayRef<std::pair<Value, GlobalArray>> outputs)
      : kernel(kernel), e(kernel.getEmitter()), addressing(kernel),
        group(group), first(group.streams.front()), shapes(shapes),
        storage(storage), outputs(outputs),
        shape(shapes.get(first.getResult())),
        matrixShape(ArrayRef(shapes.get(first.weights)).drop_back(2)),
        quantize(getOwnQuantize(first, storage)) {}

  Val getMatrix(Val batch) override {
    Vals indices = locate(batch, 0);
    if (!first.ids)
      return addressing.flatten(
          addressing.unrepeat(indices, shape, matrixShape), matrixShape);
    Val id = e.toI64(evaluate().get(first.ids, indices));
    return e.select(addressing.isWithin(id, matrixShape.front()), id, -1);
  }

  Val getMatrixOffset(unsigned stream, unsigned plane, Val matrix) override {
    const QuantizedArray &weights =
        storage.quantized.at(group.streams[stream].weights);
    return addressing.getOffset(
        weights.planes[plane],
        addressing.unflatten(e.toI32(matrix), matrixShape));
  }

  Vals loadActivations(Val batch, Val column, Val k, unsigned count) override {
    Vals indices = locateInput(batch, column);
    indices.push_back(k);
    Vals values = evaluate().getRun(
        quantize ? quantize.getInput() : first.input, indices, count);
    for (Val &value : values)
      value = e.toF32(value);
    return values;
  }

  std::optional<Val> loadQuantizationScale() override {
    if (!quantize || !quantize.getScale())
      return std::nullopt;
    return e.toF32(evaluate().get(quantize.getScale(), {}));
  }

  Val getActivationOffset(unsigned plane, Val batch) override {
    Vals indices = locateInput(batch, 0);
    indices.pop_back();
    return addressing.getOffset(
        storage.quantized.at(first.quantizedInput).planes[plane], indices);
  }

  Val getActivationRow(Val batch, Val column) override {
    const QuantizedArray &input = storage.quantized.at(first.quantizedInput);
    return e.toI32(locateInput(batch, column).back()) * input.rowStep +
           input.firstRow;
  }

  void finish(ArrayRef<Element> elements) override {
    // All loads come first, so that a result may overwrite a residual, and so
    // that their latencies overlap.
    SmallVector<std::tuple<const GlobalArray *, Vals, Val>> stores;
    for (const Element &element : elements) {
      Vals indices = locate(element.batch, element.column);
      indices.push_back(element.row);
      Evaluator evaluator = evaluate();
      for (auto [stream, sum] : llvm::zip_equal(group.streams, element.sums))
        evaluator.bind(stream.getResult(), sum);
      auto getIndices = [&](Value value) {
        return addressing.reshape(indices, shape, shapes.get(value));
      };
      for (Operation *member : group.members)
        for (Value value : member->getResults())
          evaluator.bind(value, evaluator.get(value, getIndices(value)));
      for (const auto &[value, array] : outputs)
        stores.emplace_back(&array, getIndices(value),
                            evaluator.get(value, {}));
    }
    for (const auto &[array, indices, value] : stores)
      addressing.store(*array, indices, value);
  }

  void finishMissing(Val batch, Val row) override {
    finish(Element{batch, 0, row, Vals(group.streams.size(), e.f32(0))});
  }

private:
  /// A fresh one for each request, since those come from anywhere in the body.
  Evaluator evaluate() { return {kernel, shapes, storage}; }

  /// The result's indices, but for the row.
  Vals locate(Val batch, Val column) {
    Vals indices =
        addressing.unflatten(e.toI32(batch), getBatchShape(first, shapes));
    if (!first.ids)
      indices.push_back(column);
    return indices;
  }

  /// The activations' indices, but for k.
  Vals locateInput(Val batch, Val column) {
    return addressing.unrepeat(locate(batch, column), shape,
                               ArrayRef(shapes.get(first.input)).drop_back());
  }

  KernelBuilder &kernel;
  Emitter &e;
  Addressing addressing;
  const ProductGroup &group;
  const Contraction &first;
  const Shapes &shapes;
  const Storage &storage;
  ArrayRef<std::pair<Value, GlobalArray>> outputs;
  ArrayRef<Size> shape, matrixShape;
  QuantizeOp quantize;
};

} // namespace

static StoredMatrices describeMatrices(const QuantizedArray &array) {
  StoredMatrices matrices{
      &array.type.getFormat(), {}, array.firstRow, array.rowStep};
  for (auto [i, plane] : llvm::enumerate(array.planes))
    matrices.planes.push_back(
        {plane.memory, array.type.getLayout(i), plane.strides.end()[-2],
         plane.getStrideDivisor(plane.shape.size() - 2), plane.getBytes()});
  return matrices;
}

Product describeProduct(const ProductGroup &group, const Shapes &shapes,
                        const Storage &storage,
                        ArrayRef<std::pair<Value, GlobalArray>> outputs) {
  const Contraction &first = group.streams.front();
  const Shape &shape = shapes.get(first.getResult());
  const Shape &weightShape = shapes.get(first.weights);
  const Size &inputDepth = shapes.get(first.input).back();

  Product product;
  product.contraction = first.op;
  product.batches = getVolume(getBatchShape(first, shapes));
  product.columns = first.ids ? 1 : shape.end()[-2];
  product.rows = shape.back();
  product.depth = inputDepth.getConstant()
                      ? inputDepth
                      : shapes.exposeBlocks(weightShape.back());
  for (const Contraction &stream : group.streams) {
    const QuantizedArray &weights = storage.quantized.at(stream.weights);
    product.weights.push_back(describeMatrices(weights));
    if (stream.op != first.op)
      product.siblings.push_back(stream.op);
    product.computesWeights |= weights.isComputed;
  }
  if (first.ids)
    product.experts = weightShape.front();

  if (!first.quantizedInput) {
    product.activationType = getElementTypeOrSelf(first.input);
  } else if (QuantizeOp quantize = getOwnQuantize(first, storage)) {
    product.activationType = quantize.getInput().getType().getElementType();
    product.activationFormat = &quantize.getType().getFormat();
  } else {
    product.storedActivations =
        describeMatrices(storage.quantized.at(first.quantizedInput));
    product.activationFormat = product.storedActivations->format;
  }
  product.access = [&, outputs](KernelBuilder &kernel) {
    return std::make_unique<FusedAccess>(kernel, group, shapes, storage,
                                         outputs);
  };
  return product;
}

} // namespace bquant
