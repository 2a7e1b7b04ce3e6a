//===- ProductAccess.cpp - A product's prologue and epilogue --------------===//

#include "bquant/Conversion/MapToLoops/ProductAccess.h"

#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"

using namespace mlir;

namespace bquant {

ProductAccess::ProductAccess(KernelBuilder &kernel, const Product &product)
    : kernel(kernel), e(kernel.getEmitter()), addressing(kernel),
      product(product), op(product.op), shapes(product.placement.shapes),
      storage(product.placement.storage),
      shape(shapes.get(op.getSums().front())),
      matrixShape(ArrayRef(shapes.get(op.getWeights().front())).drop_back(2)) {}

Vals ProductAccess::locate(Val batch, Val column) {
  Vals indices = addressing.unflatten(e.toI32(batch), product.getBatchShape());
  if (!op.getIds())
    indices.push_back(column);
  return indices;
}

Vals ProductAccess::locateInput(Val batch, Val column) {
  return addressing.unrepeat(locate(batch, column), shape,
                             ArrayRef(shapes.get(op.getInput())).drop_back());
}

Val ProductAccess::getMatrix(Val batch) {
  Vals indices = locate(batch, 0);
  if (!op.getIds())
    return addressing.flatten(addressing.unrepeat(indices, shape, matrixShape),
                              matrixShape);
  Val id = e.toI64(evaluate().get(op.getIds(), indices));
  return e.select(addressing.isWithin(id, matrixShape.front()), id, -1);
}

Val ProductAccess::getMatrixOffset(unsigned stream, unsigned plane,
                                   Val matrix) {
  return addressing.getOffset(
      storage.quantized.at(op.getWeights()[stream]).planes[plane],
      addressing.unflatten(e.toI32(matrix), matrixShape));
}

Vals ProductAccess::loadActivations(Val batch, Val column, Val k,
                                    unsigned count) {
  Vals indices = locateInput(batch, column);
  indices.push_back(k);
  QuantizeOp quantize = product.getOwnQuantize();
  Vals values = evaluate().getRun(
      quantize ? quantize.getInput() : op.getInput(), indices, count);
  for (Val &value : values)
    value = e.toF32(value);
  return values;
}

std::optional<Val> ProductAccess::loadQuantizationScale() {
  QuantizeOp quantize = product.getOwnQuantize();
  if (!quantize || !quantize.getScale())
    return std::nullopt;
  return e.toF32(evaluate().get(quantize.getScale(), {}));
}

Val ProductAccess::getActivationOffset(unsigned plane, Val batch) {
  Vals indices = locateInput(batch, 0);
  indices.pop_back();
  return addressing.getOffset(storage.quantized.at(op.getInput()).planes[plane],
                              indices);
}

Val ProductAccess::getActivationRow(Val batch, Val column) {
  const QuantizedArray &input = storage.quantized.at(op.getInput());
  return e.toI32(locateInput(batch, column).back()) * input.rowStep +
         input.firstRow;
}

void ProductAccess::finish(ArrayRef<Element> elements) {
  // All loads come first, so that a result may overwrite a residual, and so
  // that their latencies overlap.
  SmallVector<std::tuple<const GlobalArray *, Vals, Val>> stores;
  for (const Element &element : elements) {
    Vals indices = locate(element.batch, element.column);
    indices.push_back(element.row);
    auto getIndices = [&](Value value) {
      return addressing.reshape(indices, shape, shapes.get(value));
    };
    Evaluator evaluator = evaluate();
    for (auto [sums, sum] : llvm::zip_equal(op.getSums(), element.sums))
      evaluator.bind(sums, sum);
    for (Operation &inner : op.getEpilogue().getOps())
      if (llvm::any_of(getReads(&inner), [&](const Read &read) {
            return evaluator.isBound(read.value);
          }))
        for (Value value : inner.getResults())
          evaluator.bind(value, evaluator.get(value, getIndices(value)));
    for (auto [value, array] : llvm::zip_equal(
             op.getOutputs(), product.placement.getDestinations(op)))
      stores.emplace_back(&array, getIndices(value), evaluator.get(value, {}));
  }
  for (const auto &[array, indices, value] : stores)
    addressing.store(*array, indices, value);
}

void ProductAccess::finishMissing(Val batch, Val row) {
  finish(Element{batch, 0, row, Vals(product.weights.size(), e.f32(0))});
}

} // namespace bquant
