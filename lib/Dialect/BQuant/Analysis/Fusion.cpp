//===- Fusion.cpp - Which ops share a product's kernel --------------------===//

#include "bquant/Dialect/BQuant/Analysis/Fusion.h"

#include "bquant/Dialect/BQuant/Analysis/Supported.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace bquant {

Fusion::Fusion(func::FuncOp function, const Shapes &shapes) : shapes(shapes) {
  SmallVector<Operation *> live;
  for (Operation &op : llvm::reverse(function.front())) {
    if (!isa<func::ReturnOp>(op) &&
        llvm::none_of(op.getResults(),
                      [&](Value result) { return readers.contains(result); }))
      continue;
    live.push_back(&op);
    for (const Read &read : getReads(&op))
      readers[read.value].push_back(&op);
  }
  for (Operation *op : llvm::reverse(live))
    place(op);
}

/// Whether any of `ops` needs a value of `group`. All members of a group run
/// together, so what one of them needs they all need.
bool Fusion::dependsOn(SmallVector<Operation *> ops,
                       const ProductGroup &group) const {
  DenseSet<Operation *> seen;
  while (!ops.empty()) {
    Operation *op = ops.pop_back_val();
    if (!op || !seen.insert(op).second)
      continue;
    if (const ProductGroup *other = groupOf.lookup(op)) {
      if (other == &group)
        return true;
      ops.append(other->members);
    }
    for (const Read &read : getReads(op))
      ops.push_back(read.value.getDefiningOp());
  }
  return false;
}

bool Fusion::canMerge(const ProductGroup &first,
                      const ProductGroup &second) const {
  const Contraction &a = first.streams.front(), &b = second.streams.front();
  auto haveOneShape = [&](Value lhs, Value rhs) {
    return llvm::equal(shapes.get(lhs), shapes.get(rhs),
                       std::mem_fn(&Size::isSameAs));
  };
  auto typeA = cast<QuantizedTensorType>(a.weights.getType());
  auto typeB = cast<QuantizedTensorType>(b.weights.getType());
  return first.streams.size() + second.streams.size() <= kMaxStreams &&
         a.input == b.input && a.ids == b.ids &&
         typeA == typeB.withShape(typeA.getShape()) &&
         haveOneShape(a.weights, b.weights) &&
         haveOneShape(a.getResult(), b.getResult()) &&
         llvm::all_of(kProductAttrNames,
                      [&](StringRef name) {
                        return a.op->getAttr(name) == b.op->getAttr(name);
                      }) &&
         !dependsOn(first.members, second) && !dependsOn(second.members, first);
}

void Fusion::place(Operation *op) {
  if (std::optional<Contraction> contraction = matchContraction(op)) {
    // A product repeats its activations over slots, but not over tokens.
    if (contraction->ids &&
        !shapes.get(contraction->input)
             .front()
             .isSameAs(shapes.get(contraction->ids).front())) {
      contraction->input = contraction->repeatedInput;
      contraction->quantizedInput = {};
    }
    groups.push_back({{*contraction}, {op}});
    groupOf[op] = &groups.back();
    return;
  }
  SmallVector<Read> reads = getReads(op);
  SmallVector<ProductGroup *> candidates;
  for (const Read &read : reads) {
    ProductGroup *group = groupOf.lookup(read.value.getDefiningOp());
    if (!group || !read.isInOrder || llvm::is_contained(candidates, group))
      continue;
    auto *sibling = llvm::find_if(candidates, [&](ProductGroup *other) {
      return canMerge(*other, *group);
    });
    if (sibling == candidates.end()) {
      candidates.push_back(group);
      continue;
    }
    (*sibling)->streams.append(group->streams);
    (*sibling)->members.append(group->members);
    for (Operation *member : group->members)
      groupOf[member] = *sibling;
    groups.remove_if([&](const ProductGroup &old) { return &old == group; });
  }

  for (ProductGroup *group : llvm::reverse(candidates)) {
    SmallVector<Operation *> others;
    for (const Read &read : reads)
      if (!read.isInOrder || getGroup(read.value) != group)
        others.push_back(read.value.getDefiningOp());
    if (!dependsOn(others, *group)) {
      group->members.push_back(op);
      groupOf[op] = group;
      return;
    }
  }
}

SmallVector<Value> Fusion::getOutputs(const ProductGroup &group) const {
  SmallVector<Value> outputs;
  for (Operation *member : group.members)
    for (Value value : member->getResults())
      if (llvm::any_of(readers.lookup(value), [&](Operation *reader) {
            return groupOf.lookup(reader) != &group;
          }))
        outputs.push_back(value);
  return outputs;
}

bool Fusion::feedsOnly(Value value, const ProductGroup &group) const {
  return llvm::all_of(readers.lookup(value), [&](Operation *reader) {
    if (isa<DequantizeOp, RepeatOp>(reader))
      return feedsOnly(reader->getResult(0), group);
    return llvm::any_of(group.streams, [&](const Contraction &stream) {
      return stream.op == reader;
    });
  });
}

bool Fusion::ownsQuantize(const ProductGroup &group) const {
  Value input = group.streams.front().quantizedInput;
  auto quantize = input ? input.getDefiningOp<QuantizeOp>() : QuantizeOp();
  return quantize && canQuantizeInProduct(quantize.getType().getFormat()) &&
         feedsOnly(input, group) &&
         llvm::none_of(group.streams, [&](const Contraction &stream) {
           return stream.weights == input;
         });
}

bool Fusion::ownsRounding(const ProductGroup &group) const {
  Value input = group.streams.front().input;
  return input.getDefiningOp<arith::TruncFOp>() && !getGroup(input) &&
         feedsOnly(input, group);
}

} // namespace bquant
