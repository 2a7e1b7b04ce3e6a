//===- Fusion.cpp - Which ops share a product's kernel --------------------===//

#include "bquant/Dialect/BQuant/Analysis/Fusion.h"

#include "bquant/Dialect/BQuant/Analysis/Supported.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace bquant {

/// Past this, a product's share of a small card would be no SM at all.
static constexpr size_t kLargestTeam = 8;

Value ProductGroup::getSource() const {
  const Contraction &first = streams.front();
  Value input = first.quantizedInput ? first.quantizedInput : first.input;
  return isa_and_present<QuantizeOp, arith::TruncFOp>(input.getDefiningOp())
             ? input.getDefiningOp()->getOperand(0)
             : input;
}

bool isUpdate(Operation *op) {
  auto slice = dyn_cast_if_present<tensor::InsertSliceOp>(op);
  return slice ? isa<BlockArgument>(slice.getDest()) ||
                     isUpdate(slice.getDest().getDefiningOp())
               : isInsertion(op);
}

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
  formTeams();
}

/// Whether any of `ops` needs a value of `group`. All members of a team run
/// together, so what one of them needs they all need.
bool Fusion::dependsOn(SmallVector<Operation *> ops,
                       const ProductGroup &group) const {
  DenseSet<Operation *> seen;
  while (!ops.empty()) {
    Operation *op = ops.pop_back_val();
    if (!op || !seen.insert(op).second)
      continue;
    if (const ProductGroup *other = groupOf.lookup(op)) {
      if (llvm::is_contained(other->team, &group))
        return true;
      for (const ProductGroup *mate : other->team)
        ops.append(mate->members);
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
         !first.pairDistance && !second.pairDistance &&
         first.mixesSlots == second.mixesSlots && a.input == b.input &&
         a.ids == b.ids && typeA == typeB.withShape(typeA.getShape()) &&
         haveOneShape(a.weights, b.weights) &&
         haveOneShape(a.getResult(), b.getResult()) &&
         llvm::all_of(kProductAttrNames,
                      [&](StringRef name) {
                        return a.op->getAttr(name) == b.op->getAttr(name);
                      }) &&
         !dependsOn(first.members, second) && !dependsOn(second.members, first);
}

bool Fusion::canRunBeside(const ProductGroup &first,
                          const ProductGroup &second) const {
  const Contraction &a = first.streams.front(), &b = second.streams.front();
  return first.getSource() == second.getSource() && !a.ids && !b.ids &&
         llvm::all_of(ArrayRef{kBatchInvariantAttrName, kMaxColumnsAttrName},
                      [&](StringRef name) {
                        return a.op->getAttr(name) == b.op->getAttr(name);
                      }) &&
         !dependsOn(first.members, second) && !dependsOn(second.members, first);
}

void Fusion::formTeams() {
  for (ProductGroup &group : groups)
    for (ProductGroup &earlier : groups) {
      if (&earlier == &group)
        break;
      if (earlier.team.size() == kLargestTeam ||
          !llvm::all_of(earlier.team, [&](ProductGroup *mate) {
            return canRunBeside(*mate, group);
          }))
        continue;
      group.team.insert(group.team.begin(), earlier.team.begin(),
                        earlier.team.end());
      for (ProductGroup *mate : llvm::drop_end(group.team))
        mate->team = group.team;
      break;
    }
}

Reach Fusion::getReach(Value value, const ProductGroup &group) const {
  Operation *op = value.getDefiningOp();
  return groupOf.lookup(op) == &group ? reaches.lookup(op)
         : loose.lookup(op) == &group ? Reach::Loose
                                      : Reach::None;
}

bool Fusion::join(Operation *op, ProductGroup &group, Reach reach) {
  SetVector<Operation *> added;
  added.insert(op);
  SmallVector<Operation *> others;
  for (size_t i = 0; i < added.size(); ++i)
    for (const Read &read : getReads(added[i])) {
      Reach own = getReach(read.value, group);
      if (own == Reach::None)
        others.push_back(read.value.getDefiningOp());
      else if (own == Reach::Loose)
        added.insert(read.value.getDefiningOp());
    }
  for (Operation *between : llvm::drop_begin(added))
    if (!llvm::all_of(readers.lookup(between->getResult(0)),
                      [&](Operation *it) { return added.contains(it); }))
      return false;
  if (dependsOn(others, group))
    return false;
  SmallVector<Operation *> ordered = added.takeVector();
  llvm::sort(ordered, std::mem_fn(&Operation::isBeforeInBlock));
  for (Operation *member : ordered) {
    group.members.push_back(member);
    groupOf[member] = &group;
    loose.erase(member);
  }
  reaches[op] = reach;
  return true;
}

/// A schedule that was written for one stream may not hold two.
static bool leavesTilesOpen(Operation *contraction) {
  return llvm::all_of(getSchedules(contraction), [](const Schedule &schedule) {
    return schedule.tileRows == 0 && schedule.tileDepth == 0 &&
           schedule.stages == 0;
  });
}

bool Fusion::tryToJoin(Operation *op, ProductGroup &group) {
  auto getOwnReach = [&](Value value) { return getReach(value, group); };
  bool updates = isUpdate(op);
  Reach reach = Reach::None;
  for (auto [position, read] : llvm::enumerate(getReads(op)))
    if (Reach own = getOwnReach(read.value); own != Reach::None)
      reach = std::max(reach, read.isInOrder || (updates && position == 0)
                                  ? own
                                  : Reach::Loose);
  if (reach != Reach::Loose)
    return join(op, group, updates ? Reach::None : reach);

  const Contraction &first = group.streams.front();
  if (first.ids && !group.pairDistance &&
      mixesSlots(op, first.getResult(), getOwnReach, shapes)) {
    bool hasJoined = join(op, group, Reach::Mixed);
    group.mixesSlots |= hasJoined;
    return hasJoined;
  }
  if (group.streams.size() > 1 || group.mixesSlots ||
      !leavesTilesOpen(first.op))
    return false;
  int64_t distance =
      findPairDistance(op, first.getResult(), getOwnReach, shapes).value_or(0);
  if (!distance || (group.pairDistance && distance != group.pairDistance) ||
      !join(op, group, Reach::Aligned))
    return false;
  group.pairDistance = distance;
  return true;
}

SmallVector<ProductGroup *> Fusion::findCandidates(Operation *op) {
  SmallVector<ProductGroup *> candidates;
  for (const Read &read : getReads(op)) {
    Operation *source = read.value.getDefiningOp();
    ProductGroup *group = reaches.lookup(source) == Reach::None
                              ? loose.lookup(source)
                              : groupOf.lookup(source);
    if (!group || llvm::is_contained(candidates, group))
      continue;
    auto *sibling = llvm::find_if(candidates, [&](ProductGroup *other) {
      return read.isInOrder && groupOf.contains(source) &&
             canMerge(*other, *group);
    });
    if (sibling == candidates.end()) {
      candidates.push_back(group);
      continue;
    }
    (*sibling)->streams.append(group->streams);
    (*sibling)->members.append(group->members);
    for (auto *owners : {&groupOf, &loose})
      for (ProductGroup *&owner : llvm::make_second_range(*owners))
        owner = owner == group ? *sibling : owner;
    groups.remove_if([&](const ProductGroup &old) { return &old == group; });
  }
  return candidates;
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
    groups.back().team = {&groups.back()};
    reaches[op] = Reach::Aligned;
    return;
  }
  if (isa<func::ReturnOp>(op))
    return;
  SmallVector<ProductGroup *> candidates = findCandidates(op);
  // The latest comes first, since an earlier one would have to wait for it.
  llvm::sort(candidates, [](ProductGroup *lhs, ProductGroup *rhs) {
    return rhs->members.front()->isBeforeInBlock(lhs->members.front());
  });
  for (ProductGroup *group : candidates) {
    auto isMate = [&](ProductGroup *other) {
      return other != group && canRunBeside(*other, *group);
    };
    if (llvm::none_of(candidates, isMate) && tryToJoin(op, *group))
      return;
  }
  if (candidates.size() == 1 && op->getNumResults() == 1 && !isReduction(op) &&
      isa<RankedTensorType>(op->getResultTypes().front()))
    loose[op] = candidates.front();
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

bool Fusion::feedsOnlyProducts(Value value) const {
  return llvm::all_of(readers.lookup(value), [&](Operation *reader) {
    if (isa<DequantizeOp, RepeatOp>(reader))
      return feedsOnlyProducts(reader->getResult(0));
    return groupOf.contains(reader) && matchContraction(reader).has_value();
  });
}

bool Fusion::ownsQuantize(const ProductGroup &group) const {
  Value input = group.streams.front().quantizedInput;
  auto quantize = input ? input.getDefiningOp<QuantizeOp>() : QuantizeOp();
  return quantize && canQuantizeInProduct(quantize.getType().getFormat()) &&
         feedsOnlyProducts(input) &&
         llvm::all_of(groups, [&](const ProductGroup &other) {
           return llvm::all_of(other.streams, [&](const Contraction &stream) {
             return stream.weights != input;
           });
         });
}

} // namespace bquant
