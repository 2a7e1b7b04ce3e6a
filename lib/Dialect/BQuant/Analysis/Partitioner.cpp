//===- Partitioner.cpp - Which values go to memory ------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Partitioner.h"

#include "bquant/Dialect/BQuant/IR/Ops.h"

using namespace mlir;

namespace bquant {

bool Partitioner::isSettled(Value value) const {
  return stored.contains(value) || isInProduct(value) ||
         value.getDefiningOp<tensor::ScatterOp>();
}

RowPlan Partitioner::planMap(ArrayRef<Value> outputs) const {
  if (!fusion)
    return {};
  return RowPlan::forMap(outputs, shapes,
                         [&](Value value) { return isSettled(value); });
}

int64_t Partitioner::prepare(Kernel &kernel, Value value, bool isReadOnce) {
  constexpr int64_t kMostOps = 256;
  if (isa<QuantizedTensorType>(value.getType())) {
    storeQuantized(value);
    return 0;
  }
  if (stored.contains(value))
    return 0;
  if (kernel.prepared.contains({value, isReadOnce}))
    return kernel.prepared[{value, isReadOnce}];
  Operation *op = value.getDefiningOp();
  bool isShared = kernel.plan.shares(op);
  if (!(fusion && isSettled(value)) &&
      (isShared || !isReduction(op) || (isReadOnce && kernel.allowsLoops))) {
    int64_t ops = prepareOperands(kernel, op, isReadOnce || isShared);
    // A scalar is the same for all indices, so it is computed once.
    if (isShared || !isa<RankedTensorType>(value.getType()))
      ops = std::min<int64_t>(ops, 1);
    if (ops <= kMostOps)
      return kernel.prepared[{value, isReadOnce}] = ops;
  }
  store(value);
  return 0;
}

int64_t Partitioner::prepareOperands(Kernel &kernel, Operation *op,
                                     bool isReadOnce) {
  if (std::optional<Contraction> contraction = matchContraction(op)) {
    storeQuantized(contraction->weights);
    store(contraction->input);
    return 1 +
           (contraction->ids ? prepare(kernel, contraction->ids, false) : 0);
  }
  int64_t ops = 1;
  for (const Read &read : getReads(op))
    ops += prepare(kernel, read.value, isReadOnce && read.isOnce);
  return ops;
}

/// All but what it inserts.
void Partitioner::prepareUpdate(Kernel &kernel, Operation *update) {
  store(update->getOperand(1));
  for (Value place : update->getOperands().drop_front(2))
    prepare(kernel, place, false);
  addDestination(update);
}

SmallVector<Value> Partitioner::findByproducts(const RowPlan &plan) const {
  SetVector<Operation *> derived;
  int64_t longest = 0;
  for (const SharedOp &shared : plan.shared) {
    derived.insert(shared.op);
    longest = std::max(longest, shared.elements);
  }
  // Also true for fills and the like, which need no kernel first.
  std::function<bool(const Read &)> isAtHand = [&](const Read &read) {
    Operation *op = read.value.getDefiningOp();
    return stored.contains(read.value) || derived.contains(op) ||
           (!isSettled(read.value) && getReads(op).size() <= 1 &&
            !isReduction(op) && !isa<DequantizeOp>(op) &&
            llvm::all_of(getReads(op), isAtHand));
  };
  auto isShort = [&](Value value) {
    return isa<RankedTensorType>(value.getType()) && !isSettled(value) &&
           divideVolume(getVolume(shapes.get(value)), plan.rows)
                   .value_or(INT64_MAX)
                   .getConstant()
                   .value_or(INT64_MAX) <= longest;
  };
  for (size_t i = 0; i < derived.size(); ++i)
    for (Value value : derived[i]->getResults())
      for (Operation *reader : fusion->getReaders(value))
        if (reader->getNumResults() != 0 && !isInsertion(reader) &&
            !isa<GatherOp, DequantizeOp>(reader) &&
            llvm::all_of(reader->getResults(), isShort) &&
            llvm::all_of(getReads(reader), isAtHand))
          derived.insert(reader);

  SmallVector<Value> values;
  for (Operation *op : derived)
    for (Value value : op->getResults())
      if (!llvm::all_of(fusion->getReaders(value),
                        [&](Operation *it) { return derived.contains(it); }))
        values.push_back(value);
  return values;
}

void Partitioner::storeDense(Value value) {
  constexpr size_t kMostOutputs = 4;
  Operation *op = value.getDefiningOp();
  if (fusion && isUpdate(op)) {
    Kernel places, kernel{planMap(op->getOperand(0))};
    prepare(kernel, op->getOperand(0), true);
    prepareUpdate(places, op);
    addMap(value);
    stored.insert(value);
    return;
  }
  Kernel kernel{planMap(value)};
  prepareOperands(kernel, op, true);
  // Storing an operand may have given this as a byproduct.
  if (stored.contains(value))
    return;
  SmallVector<Value> outputs = {value};
  // A reader can as well compute a row's few statistics again.
  if (RowPlan plan = planMap(value); llvm::any_of(
          plan.shared, [](const SharedOp &it) { return it.elements > 1; }))
    for (Value other : findByproducts(plan)) {
      if (outputs.size() == kMostOutputs || other == value)
        continue;
      outputs.push_back(other);
      RowPlan wider = planMap(outputs);
      if (wider.missed > plan.missed || !isSameVolume(wider.rows, plan.rows))
        outputs.pop_back();
    }
  addMap(outputs);
  stored.insert_range(outputs);
}

void Partitioner::storeViewed(Value value) {
  while (!stored.contains(value) && !isInProduct(value) &&
         isView(value.getDefiningOp())) {
    Kernel places;
    for (Value offset : value.getDefiningOp()->getOperands().drop_front())
      prepare(places, offset, false);
    value = value.getDefiningOp()->getOperand(0);
  }
  store(value);
}

void Partitioner::store(Value value) {
  if (isa<QuantizedTensorType>(value.getType()))
    return storeQuantized(value);
  if (stored.contains(value))
    return;
  if (!isInProduct(value))
    return storeDense(value);
  ArrayRef<ProductGroup *> team = fusion->getGroup(value)->team;
  for (const ProductGroup *group : team)
    prepareProduct(*group);
  for (const ProductGroup *group : team) {
    addProduct(*group);
    stored.insert_range(fusion->getOutputs(*group));
  }
}

void Partitioner::storeQuantized(Value value) {
  if (stored.contains(value))
    return;
  Operation *op = value.getDefiningOp();
  if (auto quantize = dyn_cast<QuantizeOp>(op)) {
    Kernel scale, kernel{planMap(value)};
    if (quantize.getScale())
      prepare(scale, quantize.getScale(), false);
    prepare(kernel, quantize.getInput(), true);
  } else {
    for (Value operand : op->getOperands())
      store(operand);
  }
  if (isa<SliceOp, BitcastOp>(op))
    addView(op);
  else
    addMap(value);
  stored.insert(value);
}

void Partitioner::prepareProduct(const ProductGroup &group) {
  const Contraction &first = group.streams.front();
  for (const Contraction &stream : group.streams)
    storeQuantized(stream.weights);
  if (first.ids)
    storeViewed(first.ids);

  Kernel epilogue;
  Value input = first.quantizedInput ? first.quantizedInput : first.input;
  if (fusion->ownsQuantize(group)) {
    auto quantize = input.getDefiningOp<QuantizeOp>();
    if (quantize.getScale())
      prepare(epilogue, quantize.getScale(), false);
    input = quantize.getInput();
  }
  Kernel prologue{.allowsLoops = false};
  if (isa<RankedTensorType>(input.getType()))
    prologue.plan = RowPlan::forPrologue(
        input, shapes, [&](Value value) { return isSettled(value); });
  prepare(prologue, input, true);

  for (Operation *member : group.members) {
    if (isUpdate(member))
      prepareUpdate(epilogue, member);
    else if (!matchContraction(member))
      for (const Read &read : getReads(member))
        if (fusion->getGroup(read.value) != &group)
          prepare(epilogue, read.value, false);
  }
}

} // namespace bquant
