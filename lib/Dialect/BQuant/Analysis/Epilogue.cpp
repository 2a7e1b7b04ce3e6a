//===- Epilogue.cpp - Which sums an epilogue needs together ---------------===//

#include "bquant/Dialect/BQuant/Analysis/Epilogue.h"

#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace bquant {

bool mixesSlots(Operation *operation, Value sums, ReachOf getReach,
                const Shapes &shapes) {
  constexpr int64_t kMostSlots = 16;
  auto op = dyn_cast<linalg::LinalgOp>(operation);
  const Shape &shape = shapes.get(sums);
  int64_t slots = shape[1].getConstant().value_or(0);
  if (!op || op.getNumLoops() != 3 || op.getNumReductionLoops() != 1 ||
      op->getNumResults() != 1 || slots < 1 || slots > kMostSlots)
    return false;
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  AffineMap result = op.getIndexingMapMatchingResult(op->getResult(0));
  AffineMap bySlot = result.insertResult(
      getAffineDimExpr(reduced.front(), op.getContext()), 1);
  auto isBySlot = [&](OpOperand &use) {
    return !op->isAncestor(use.getOwner()) ||
           (use.getOwner() == op && op.getMatchingIndexingMap(&use) == bySlot);
  };
  return llvm::all_of(getReads(op), [&](const Read &read) {
    Reach reach = getReach(read.value);
    return reach == Reach::None ||
           (reach == Reach::Aligned &&
            llvm::all_of(read.value.getUses(), isBySlot) &&
            llvm::equal(shapes.get(read.value), shape,
                        std::mem_fn(&Size::isSameAs)));
  });
}

namespace {
/// Follows single elements back to the aligned values that they read. Slices,
/// concatenations and indexing maps say the same thing in too many ways for a
/// pattern, and a row is short enough to try all of it.
class PairFinder {
public:
  PairFinder(ReachOf getReach, const Shapes &shapes)
      : getReach(getReach), shapes(shapes) {}

  std::optional<int64_t> run(Operation *op, Value sums);

private:
  /// A read of the sums, through any other ops.
  struct Edge {
    Value value;
    /// Of the result and of `value`, past the dimensions that are kept. Both
    /// are empty for a read in order.
    SmallVector<int64_t> to, from;
  };
  using Positions = SmallVectorImpl<int64_t>;

  bool addEdges(Operation *op);
  /// The indices in `edge.value` that the result's `indices` read.
  SmallVector<SmallVector<int64_t>> follow(Operation *op, const Edge &edge,
                                           ArrayRef<int64_t> indices) const;
  void trace(Operation *op, int64_t position, Positions &found);

  ReachOf getReach;
  const Shapes &shapes;
  DenseMap<Operation *, SmallVector<Edge, 2>> edges;
  /// Every op treats each of so many equal pieces alike, and on its own.
  Size pieces;
  int64_t budget = 1 << 22;
};
} // namespace

static bool appendStatic(ArrayRef<Size> shape,
                         SmallVectorImpl<int64_t> &sizes) {
  for (const Size &size : shape)
    sizes.push_back(size.getConstant().value_or(0));
  return !llvm::is_contained(sizes, 0);
}

bool PairFinder::addEdges(Operation *op) {
  constexpr size_t kMostOps = 16;
  if (!edges.try_emplace(op).second)
    return true;
  if (edges.size() > kMostOps || op->getNumResults() != 1 || isReduction(op))
    return false;
  for (const Read &read : getReads(op)) {
    Reach reach = getReach(read.value);
    if (reach == Reach::None)
      continue;
    if (reach == Reach::Mixed ||
        (reach == Reach::Loose && !addEdges(read.value.getDefiningOp())))
      return false;
    Edge edge{read.value};
    if (!read.isInOrder) {
      auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
      bool isTraceable =
          slice ? slice.getOffsets().empty() && slice.getStrides().empty()
                : isa<linalg::LinalgOp, tensor::ConcatOp>(op);
      if (!isTraceable ||
          llvm::any_of(read.value.getUsers(),
                       [&](Operation *it) { return op->isProperAncestor(it); }))
        return false;
      ArrayRef<Size> shape = shapes.get(read.value);
      unsigned kept = countKeptDims(op, read.value, shapes);
      Size volume = getVolume(shape.take_front(kept));
      if (divideVolume(pieces, volume))
        pieces = volume;
      if (!divideVolume(volume, pieces) ||
          !appendStatic(shape.drop_front(kept), edge.from) ||
          !appendStatic(ArrayRef(shapes.get(op->getResult(0))).drop_front(kept),
                        edge.to))
        return false;
      // A dimension that is not kept must not follow one that is.
      if (auto structured = dyn_cast<linalg::LinalgOp>(op))
        for (OpOperand *operand : structured.getOpOperandsMatchingBBargs())
          for (unsigned dim :
               llvm::seq(operand->get() == read.value ? kept : 0))
            if (structured.getMatchingIndexingMap(operand)
                    .getSliceMap(kept, edge.from.size())
                    .isFunctionOfDim(
                        structured
                            .getIndexingMapMatchingResult(op->getResult(0))
                            .getDimPosition(dim)))
              return false;
    }
    edges[op].push_back(edge);
  }
  return true;
}

SmallVector<SmallVector<int64_t>>
PairFinder::follow(Operation *op, const Edge &edge,
                   ArrayRef<int64_t> indices) const {
  SmallVector<SmallVector<int64_t>> all;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    SmallVector<int64_t> loops =
        inversePermutation(
            structured.getIndexingMapMatchingResult(op->getResult(0)))
            .compose(indices);
    for (OpOperand *operand : structured.getOpOperandsMatchingBBargs())
      if (operand->get() == edge.value &&
          structured.payloadUsesValueFromOperand(operand))
        all.emplace_back(
            structured.getMatchingIndexingMap(operand).compose(loops));
  } else if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    SmallVector<int64_t> &at = all.emplace_back(slice.getStaticOffsets());
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    for (auto [dim, step] : llvm::enumerate(slice.getStaticStrides()))
      at[dim] += dropped[dim] ? 0 : step * indices.consume_front();
  } else {
    uint64_t dim = cast<tensor::ConcatOp>(op).getDim();
    SmallVector<int64_t> at(indices);
    for (Value input : op->getOperands()) {
      if (input == edge.value)
        all.push_back(at);
      at[dim] -= shapes.get(input)[dim].getValue();
    }
  }
  return all;
}

void PairFinder::trace(Operation *op, int64_t position, Positions &found) {
  for (const Edge &edge : edges.at(op)) {
    auto visit = [&](int64_t source) {
      if (getReach(edge.value) == Reach::Aligned)
        found.push_back(source);
      else if (--budget > 0)
        trace(edge.value.getDefiningOp(), source, found);
    };
    if (edge.from.empty() && edge.to.empty()) {
      visit(position);
      continue;
    }
    int64_t length = llvm::product_of(edge.to);
    SmallVector<int64_t> indices(
        shapes.get(op->getResult(0)).size() - edge.to.size(), 0);
    if (!edge.to.empty())
      indices.append(
          delinearize(position % length, computeSuffixProduct(edge.to)));
    for (ArrayRef<int64_t> at : follow(op, edge, indices)) {
      int64_t source = position / length;
      bool isInside = true;
      for (auto [index, size] :
           llvm::zip(at.take_back(edge.from.size()), edge.from)) {
        isInside &= index >= 0 && index < size;
        source = source * size + index;
      }
      if (isInside)
        visit(source);
    }
  }
}

std::optional<int64_t> PairFinder::run(Operation *op, Value sums) {
  constexpr int64_t kLongestPiece = 1 << 16;
  Size volume = pieces = getVolume(shapes.get(sums));
  if (op->getNumResults() != 1 ||
      !isa<RankedTensorType>(op->getResultTypes().front()) ||
      !isSameVolume(getVolume(shapes.get(op->getResult(0))), volume) ||
      !addEdges(op))
    return std::nullopt;
  int64_t
      length =
          divideVolume(volume, pieces).value_or(0).getConstant().value_or(0),
      distance = 0;
  if (length == 0 || length > kLongestPiece)
    return std::nullopt;
  for (int64_t position : llvm::seq(length)) {
    SmallVector<int64_t> found;
    trace(op, position, found);
    for (int64_t other : found) {
      if (other == position)
        continue;
      distance = distance ? distance : std::abs(other - position);
      if (other != position + (position / distance % 2 ? -distance : distance))
        return std::nullopt;
    }
  }
  int64_t rows = shapes.get(sums).back().getConstant().value_or(1);
  if (budget <= 0 ||
      (distance && (length % (2 * distance) || rows % (2 * distance))))
    return std::nullopt;
  return distance;
}

std::optional<int64_t> findPairDistance(Operation *op, Value sums,
                                        ReachOf getReach,
                                        const Shapes &shapes) {
  return PairFinder(getReach, shapes).run(op, sums);
}

FailureOr<Epilogue> Epilogue::get(ProductOp product, const Shapes &shapes) {
  Epilogue epilogue;
  Value sums = product.getSums().front();
  for (Value own : product.getSums())
    epilogue.reaches[own] = Reach::Aligned;
  auto getReach = [&](Value value) { return epilogue.reaches.lookup(value); };

  auto classify = [&](Operation *op) {
    Reach reach = Reach::None;
    for (const Read &read : getReads(op))
      if (Reach own = getReach(read.value); own != Reach::None)
        reach = std::max(reach, read.isInOrder ? own : Reach::Loose);
    if (reach != Reach::Loose)
      return reach;
    if (product.getIds() && !epilogue.pairDistance &&
        mixesSlots(op, sums, getReach, shapes)) {
      epilogue.mixedSlots = shapes.get(sums)[1].getValue();
      return Reach::Mixed;
    }
    std::optional<int64_t> distance =
        findPairDistance(op, sums, getReach, shapes);
    if (!distance || product.getSums().size() > 1 || epilogue.mixedSlots ||
        (*distance && epilogue.pairDistance &&
         *distance != epilogue.pairDistance))
      return Reach::Loose;
    epilogue.pairDistance = std::max(epilogue.pairDistance, *distance);
    return Reach::Aligned;
  };
  for (Operation &op : product.getEpilogue().front().without_terminator())
    if (Reach reach = classify(&op); reach != Reach::None)
      for (Value result : op.getResults())
        epilogue.reaches[result] = reach;

  for (Value output : product.getOutputs()) {
    Operation *op = output.getDefiningOp();
    bool isPlacedFreely =
        isInsertion(op) &&
        llvm::all_of(op->getOperands().drop_front(),
                     [&](Value it) { return getReach(it) == Reach::None; });
    Reach reach = getReach(isPlacedFreely ? op->getOperand(0) : output);
    if (reach == Reach::None)
      return product.emitOpError("yields a value that does not read the sums");
    if (reach == Reach::Loose)
      return op->emitOpError("is yielded by an epilogue, so its element n may "
                             "read only element n of the "
                             "sums, a pair of rows or the slots of a token");
  }
  return epilogue;
}

} // namespace bquant
