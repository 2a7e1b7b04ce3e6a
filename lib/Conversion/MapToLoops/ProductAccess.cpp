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
      storage.quantized
          .at(op.getWeights()[product.epilogue.pairDistance ? 0 : stream])
          .planes[plane],
      addressing.unflatten(e.toI32(matrix), matrixShape));
}

Val ProductAccess::getInputRow(Val batch, Val column) {
  return addressing.flatten(locateInput(batch, column),
                            shapes.get(op.getInput()));
}

Vals ProductAccess::loadActivations(Val batch, Val column, Val k,
                                    unsigned count,
                                    function_ref<void(Evaluator &)> bind) {
  Vals indices = locateInput(batch, column);
  indices.push_back(k);
  Evaluator evaluator = evaluate();
  bind(evaluator);
  Vals values = evaluator.getRun(product.getDenseInput(), indices, count);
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

SmallVector<Vals> ProductAccess::locateMembers(const Element &element) {
  Vals indices = locate(element.batch, element.column);
  indices.push_back(element.row);
  SmallVector<Vals> members;
  if (int64_t distance = product.epilogue.pairDistance) {
    for (int64_t side : {0, 1}) {
      indices.back() = (element.row / distance * 2 + side) * distance +
                       element.row % distance;
      members.push_back(indices);
    }
  }
  for (int64_t slot : llvm::seq(product.epilogue.mixedSlots)) {
    indices[1] = slot;
    members.push_back(indices);
  }
  return members.empty() ? SmallVector<Vals>{indices} : members;
}

void ProductAccess::runEpilogue(const Element &element,
                                SmallVectorImpl<Store> &stores) {
  const Epilogue &epilogue = product.epilogue;
  SmallVector<Vals> members = locateMembers(element);
  auto getPlaces = [&](Value value) -> SmallVector<Vals> {
    if (epilogue.reaches.at(value) == Reach::Mixed)
      return {addressing.reshape({members[0][0], element.row},
                                 {shape[0], shape[2]}, shapes.get(value))};
    return llvm::map_to_vector(members, [&](ArrayRef<Val> at) {
      return addressing.reshape(at, shape, shapes.get(value));
    });
  };

  // The member that an op which reads in order is being computed for.
  std::optional<size_t> current;
  Evaluator evaluator = evaluate();
  DenseMap<Value, Vals> computed;
  auto keep = [&](Value value, const Vals &elements) {
    computed[value] = elements;
    evaluator.bind(value, [&, value, elements](ArrayRef<Val> at) {
      if (elements.size() == 1 || current)
        return elements[elements.size() == 1 ? 0 : *current];
      Val member = epilogue.mixedSlots
                       ? at[1]
                       : addressing.flatten(at, shapes.get(value)) /
                             epilogue.pairDistance % 2;
      Val picked = elements.front();
      for (int64_t other : llvm::seq<int64_t>(1, std::ssize(elements)))
        picked = e.select(eq(member, other), elements[other], picked);
      return picked;
    });
  };
  for (auto [stream, sums] : llvm::enumerate(op.getSums()))
    keep(sums,
         llvm::map_to_vector(
             llvm::seq(members.size()), [&, stream = stream](size_t member) {
               return element.sums[member * op.getSums().size() + stream];
             }));

  for (Operation &inner : op.getEpilogue().getOps())
    for (Value value : inner.getResults()) {
      if (!llvm::is_contained({Reach::Aligned, Reach::Mixed},
                              epilogue.reaches.lookup(value)))
        continue;
      bool isInOrder = llvm::all_of(getReads(&inner), [&](const Read &read) {
        return !epilogue.reaches.contains(read.value) ||
               (read.isInOrder && computed.contains(read.value));
      });
      Vals elements;
      for (const Vals &at : getPlaces(value)) {
        current = isInOrder ? std::optional(elements.size()) : std::nullopt;
        elements.push_back(evaluator.get(value, at));
      }
      keep(value, elements);
    }

  for (auto [output, array] : llvm::zip_equal(
           op.getOutputs(), product.placement.getDestinations(op))) {
    Value written = product.placement.getWritten(output);
    for (auto [at, value] :
         llvm::zip_equal(getPlaces(written), computed.at(written)))
      stores.push_back({&array,
                        written == output ? Evaluator::Place{at}
                                          : evaluator.locateInserted(
                                                output.getDefiningOp(), at),
                        value});
  }
}

void ProductAccess::finish(ArrayRef<Element> elements) {
  // All loads come first, so that their latencies overlap.
  SmallVector<Store> stores;
  for (const Element &element : elements)
    runEpilogue(element, stores);
  for (const Store &store : stores)
    e.when(store.place.exists, [&] {
      addressing.store(*store.array, store.place.indices, store.value);
    });
}

void ProductAccess::finishMissing(Val batch, Val row) {
  finish(Element{batch, 0, row, Vals(product.weights.size(), e.f32(0))});
}

} // namespace bquant
