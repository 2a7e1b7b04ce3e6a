//===- Partitioner.cpp - Which values go to memory ------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Partitioner.h"

#include "bquant/Dialect/BQuant/IR/Ops.h"

using namespace mlir;

namespace bquant {

int64_t Partitioner::prepare(Value value, bool isReadOnce) {
  constexpr int64_t kMostOps = 256;
  if (isa<QuantizedTensorType>(value.getType())) {
    storeQuantized(value);
    return 0;
  }
  if (stored.contains(value))
    return 0;
  if (prepared.contains({value, isReadOnce}))
    return prepared[{value, isReadOnce}];
  Operation *op = value.getDefiningOp();
  if (!isInProduct(value) && (isReadOnce || !isReduction(op))) {
    int64_t ops = prepareOperands(op, isReadOnce);
    // A scalar is the same for all indices, so it is computed once.
    if (!isa<RankedTensorType>(value.getType()))
      ops = std::min<int64_t>(ops, 1);
    if (ops <= kMostOps)
      return prepared[{value, isReadOnce}] = ops;
  }
  store(value);
  return 0;
}

int64_t Partitioner::prepareOperands(Operation *op, bool isReadOnce) {
  if (std::optional<Contraction> contraction = matchContraction(op)) {
    storeQuantized(contraction->weights);
    store(contraction->input);
    return 1 + (contraction->ids ? prepare(contraction->ids, false) : 0);
  }
  int64_t ops = 1;
  for (const Read &read : getReads(op))
    ops += prepare(read.value, isReadOnce && read.isOnce);
  return ops;
}

void Partitioner::storeViewed(Value value) {
  while (!stored.contains(value) && !isInProduct(value) &&
         isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  store(value);
}

void Partitioner::store(Value value) {
  if (isa<QuantizedTensorType>(value.getType()))
    return storeQuantized(value);
  if (stored.contains(value))
    return;
  if (isInProduct(value))
    return storeProduct(*fusion->getGroup(value));
  prepareOperands(value.getDefiningOp(), true);
  addMap(value);
  stored.insert(value);
}

void Partitioner::storeQuantized(Value value) {
  if (stored.contains(value))
    return;
  Operation *op = value.getDefiningOp();
  if (auto quantize = dyn_cast<QuantizeOp>(op)) {
    prepare(quantize.getInput(), true);
    if (quantize.getScale())
      prepare(quantize.getScale(), false);
  } else {
    store(op->getOperand(0));
  }
  if (isa<SliceOp, BitcastOp>(op))
    addView(op);
  else
    addMap(value);
  stored.insert(value);
}

void Partitioner::storeProduct(const ProductGroup &group) {
  const Contraction &first = group.streams.front();
  for (const Contraction &stream : group.streams)
    storeQuantized(stream.weights);
  if (first.ids)
    storeViewed(first.ids);
  if (fusion->ownsQuantize(group)) {
    auto quantize = first.quantizedInput.getDefiningOp<QuantizeOp>();
    storeViewed(quantize.getInput());
    if (quantize.getScale())
      prepare(quantize.getScale(), false);
  } else if (first.quantizedInput) {
    storeQuantized(first.quantizedInput);
  } else if (fusion->ownsRounding(group)) {
    storeViewed(first.input.getDefiningOp()->getOperand(0));
  } else {
    storeViewed(first.input);
  }
  for (Operation *member : group.members)
    if (!isReduction(member))
      for (const Read &read : getReads(member))
        if (fusion->getGroup(read.value) != &group)
          prepare(read.value, false);
  addProduct(group);
  stored.insert_range(fusion->getOutputs(group));
}

} // namespace bquant
