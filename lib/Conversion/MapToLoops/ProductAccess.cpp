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

SmallVector<Vals> ProductAccess::locateMembers(ArrayRef<Val> leading, Val row) {
  Vals indices(leading);
  indices.push_back(row);
  SmallVector<Vals> members;
  if (int64_t distance = product.epilogue.pairDistance) {
    for (int64_t side : {0, 1}) {
      indices.back() = (row / distance * 2 + side) * distance + row % distance;
      members.push_back(indices);
    }
  }
  for (int64_t slot : llvm::seq(product.epilogue.mixedSlots)) {
    indices[1] = slot;
    members.push_back(indices);
  }
  return members.empty() ? SmallVector<Vals>{indices} : members;
}

void ProductAccess::runEpilogue(Evaluator &evaluator, const Element &element,
                                ArrayRef<Val> leading,
                                SmallVectorImpl<Store> &stores) {
  const Epilogue &epilogue = product.epilogue;
  SmallVector<Vals> members = locateMembers(leading, element.row);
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
  for (Value value : llvm::make_first_range(computed))
    evaluator.unbind(value);
}

void ProductAccess::finishRuns(ArrayRef<Element> elements, int64_t run) {
  // All loads come first, so that their latencies overlap.
  std::vector<std::vector<SmallVector<Store, 2>>> all;
  for (const Element &element : elements) {
    Evaluator evaluator = evaluate();
    // The sums of one row are at hand at a time.
    for (Value value : llvm::make_first_range(product.epilogue.reaches))
      evaluator.takeSingly(value);
    Vals leading = locate(element.batch, element.column);
    size_t each = element.sums.size() / run;
    all.emplace_back();
    for (auto [i, row] :
         llvm::enumerate(evaluator.declareRun(element.row, run)))
      runEpilogue(evaluator,
                  {element.batch, element.column, row,
                   Vals(ArrayRef(element.sums).slice(i * each, each))},
                  leading, all.back().emplace_back());
  }
  for (const auto &rows : all)
    for (auto [i, first] : llvm::enumerate(rows.front()))
      e.when(first.place.exists, [&, i = i, &first = first] {
        addressing.store(*first.array, first.place.indices,
                         llvm::map_to_vector(rows, [&](const auto &own) {
                           return own[i].value;
                         }));
      });
}

void ProductAccess::finish(ArrayRef<Element> elements) {
  finishRuns(elements, 1);
}

void ProductAccess::finishMissing(Val batch, Val row) {
  finish(Element{batch, 0, row, Vals(product.weights.size(), e.f32(0))});
}

} // namespace bquant
