//===- RowPlan.cpp - What a block's threads compute together --------------===//

#include "bquant/Dialect/BQuant/Analysis/RowPlan.h"

#include "bquant/Dialect/BQuant/Analysis/Contraction.h"
#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/IR/Types.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include <numeric>

using namespace mlir;

namespace bquant {

static constexpr int64_t kWarpLanes = 32;

namespace {
/// How much one row may share.
struct Limits {
  int64_t elements, bytes;
};

/// How the outputs come to read an op.
struct Demand {
  bool keepsRows = true, isOnce = true;
  /// Whether a shared op reads an element several times.
  bool isReread = false;
};

class RowPlanner {
public:
  RowPlanner(ArrayRef<Value> outputs, const Shapes &shapes,
             RowPlan::IsStored isStored)
      : shapes(shapes), isStored(isStored) {
    for (Value output : outputs)
      collect(output);
  }

  SmallVector<Size> findRowCounts() const;
  RowPlan plan(const Size &rows, Limits limits) const;

private:
  void collect(Value value);
  bool keepsRows(Operation *op, const Read &read, const Size &rows) const;
  Size getTerms(linalg::LinalgOp op) const;
  bool isWorthSpreading(linalg::LinalgOp op) const;
  std::optional<SharedOp> describe(Operation *op, const Size &rows) const;

  const Shapes &shapes;
  RowPlan::IsStored isStored;
  /// What the dispatch computes, each op after those that it reads.
  SetVector<Operation *> ops;
};
} // namespace

SmallVector<Type> SharedOp::getStateTypes() const {
  SmallVector<Type> types;
  for (Type type : op->getResultTypes())
    types.push_back(getElementTypeOrSelf(type));
  if (combiner && combiner->condition)
    types.push_back(IntegerType::get(op->getContext(), 64));
  return types;
}

int64_t SharedOp::getBytes(Type type) const {
  bool isWide = type.isIndex() || type.getIntOrFloatBitWidth() > 32;
  return llvm::divideCeilSigned<int64_t>(elements * parts * (isWide ? 8 : 4),
                                         16) *
         16;
}

void RowPlan::narrowShuffles(int64_t subgroup) {
  for (SharedOp &own : shared)
    for (; own.lanes > subgroup; own.lanes /= 2)
      own.parts *= 2;
}

bool RowPlan::shares(Operation *op) const {
  return llvm::any_of(shared, [&](const SharedOp &it) { return it.op == op; });
}

int64_t RowPlan::getBytes() const {
  int64_t bytes = 0;
  for (const SharedOp &own : shared)
    for (Type type : own.getStateTypes())
      bytes += own.getBytes(type);
  return bytes;
}

void RowPlanner::collect(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || ops.contains(op) || isStored(value))
    return;
  for (const Read &read : getReads(op))
    if (!isa<QuantizedTensorType>(read.value.getType()))
      collect(read.value);
  ops.insert(op);
}

bool RowPlanner::keepsRows(Operation *op, const Read &read,
                           const Size &rows) const {
  if (read.isInOrder || rows.getConstant() == 1)
    return true;
  if (!isa<RankedTensorType>(read.value.getType()))
    return false;
  ArrayRef<Size> shape = shapes.get(read.value);
  return divideVolume(
             getVolume(shape.take_front(countKeptDims(op, read.value, shapes))),
             rows)
      .has_value();
}

Size RowPlanner::getTerms(linalg::LinalgOp op) const {
  SmallVector<unsigned> dims;
  op.getReductionDims(dims);
  Size terms = 1;
  for (unsigned dim : dims)
    terms = terms * shapes.getLoops(op)[dim];
  return terms;
}

/// A thread for each element of the result does well enough if the terms are
/// few, or if neighbouring threads read neighbouring terms.
bool RowPlanner::isWorthSpreading(linalg::LinalgOp op) const {
  constexpr int64_t kFewResults = 1024;
  if (getTerms(op).getConstant().value_or(kWarpLanes) < kWarpLanes ||
      !Combiner::match(op))
    return false;
  SmallVector<unsigned> dims;
  op.getReductionDims(dims);
  auto runsAlongRows = [&](OpOperand *input) {
    AffineMap map = op.getMatchingIndexingMap(input);
    return !map.isFunctionOfDim(dims.back()) ||
           map.getResults().back().isFunctionOfDim(dims.back());
  };
  return llvm::all_of(op.getDpsInputOperands(), runsAlongRows) ||
         getVolume(shapes.get(op->getResult(0)))
                 .getConstant()
                 .value_or(INT64_MAX) <= kFewResults;
}

std::optional<SharedOp> RowPlanner::describe(Operation *op,
                                             const Size &rows) const {
  constexpr int64_t kLongestRun = 8, kMostThreads = 1024,
                    kMostRowTerms = 1 << 18, kTypicalTerms = 2048;
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (structured &&
      (!llvm::all_equal(ArrayRef(structured.getIndexingMapsArray())
                            .take_back(op->getNumResults())) ||
       matchContraction(op)))
    return std::nullopt;
  SharedOp shared{op};
  shared.elements = divideVolume(getVolume(shapes.get(op->getResult(0))), rows)
                        .value_or(0)
                        .getConstant()
                        .value_or(0);
  if (shared.elements == 0)
    return std::nullopt;
  if (!isReduction(op))
    return shared;

  int64_t terms = getTerms(structured).getConstant().value_or(kTypicalTerms);
  if (shared.elements > 1 && terms > kMostRowTerms / shared.elements)
    return std::nullopt;
  SmallVector<unsigned> dims;
  structured.getReductionDims(dims);
  shared.run = std::gcd(
      kLongestRun,
      shapes.exposeBlocks(shapes.getLoops(op)[dims.back()]).getKnownDivisor());
  int64_t most =
      shared.elements == 1
          ? kMostThreads
          : std::clamp<int64_t>(
                llvm::bit_floor<uint64_t>(kMostThreads / 2 / shared.elements),
                1, kWarpLanes);
  int64_t threads = std::min(llvm::divideCeilSigned(terms, kLongestRun), most);
  if (threads > 1 && (shared.combiner = Combiner::match(structured))) {
    shared.lanes =
        std::min<int64_t>(llvm::bit_ceil<uint64_t>(threads), kWarpLanes);
    shared.parts = llvm::divideCeilSigned(threads, shared.lanes);
  }
  return shared;
}

SmallVector<Size> RowPlanner::findRowCounts() const {
  SmallVector<Size> counts;
  for (Operation *op : llvm::make_filter_range(ops, isReduction)) {
    ArrayRef<Size> shape = shapes.get(op->getResult(0));
    for (size_t dims : llvm::reverse(llvm::seq(shape.size() + 1))) {
      Size rows = getVolume(shape.take_front(dims));
      if (llvm::none_of(counts,
                        [&](const Size &it) { return isSameVolume(it, rows); }))
        counts.push_back(rows);
    }
  }
  return counts;
}

static int64_t estimateInstructions(Operation *op) {
  constexpr int64_t kSlowOp = 12;
  int64_t count = 0;
  op->walk([&](Operation *inner) {
    if (inner->hasTrait<OpTrait::Elementwise>())
      count += isa<math::MathDialect>(inner->getDialect()) ||
                       isa<arith::DivFOp>(inner)
                   ? kSlowOp
                   : 1;
  });
  return count;
}

RowPlan RowPlanner::plan(const Size &rows, Limits limits) const {
  RowPlan plan{rows};
  DenseMap<Operation *, Demand> demands;
  for (Operation *op : llvm::reverse(ops)) {
    Demand own = demands.lookup(op);
    bool isWanted =
        isReduction(op)
            ? !own.isOnce || isWorthSpreading(cast<linalg::LinalgOp>(op))
            : own.isReread && estimateInstructions(op) > 0 &&
                  isa<RankedTensorType>(op->getResultTypes().front());
    std::optional<SharedOp> shared =
        isWanted && own.keepsRows ? describe(op, rows) : std::nullopt;
    if (shared && shared->elements <= limits.elements) {
      plan.shared.push_back(*shared);
      if (plan.getBytes() > limits.bytes)
        plan.shared.pop_back();
    }
    bool isShared = plan.shares(op);
    plan.missed += !isShared && !own.isOnce && isReduction(op);
    if (own.isOnce)
      plan.instructions += estimateInstructions(op);
    for (const Read &read : getReads(op)) {
      if (!ops.contains(read.value.getDefiningOp()))
        continue;
      Demand &demand = demands[read.value.getDefiningOp()];
      demand.keepsRows &= own.keepsRows && keepsRows(op, read, rows);
      demand.isOnce &= (isShared || own.isOnce) && read.isOnce;
      demand.isReread |= isShared ? !read.isOnce : own.isReread && isView(op);
    }
  }
  std::ranges::reverse(plan.shared);
  return plan;
}

/// Whether a block should compute one of so many `rows` of `output`.
static bool suitsBlock(Value output, const Size &rows, const Shapes &shapes) {
  constexpr int64_t kMostElements = 1 << 14;
  const Shape &shape = shapes.get(output);
  std::optional<Size> length = divideVolume(getVolume(shape), rows);
  return length &&
         (length->getConstant().value_or(INT64_MAX) <= kMostElements ||
          isSameVolume(*length, shape.back()));
}

RowPlan RowPlan::forMap(ArrayRef<Value> outputs, const Shapes &shapes,
                        IsStored isStored) {
  constexpr Limits kLimits = {.elements = 1024, .bytes = 16 << 10};
  constexpr size_t kMostTries = 8;
  // A quantized tensor is rounded from rows of its input, a block at a time.
  SmallVector<Value> dense;
  for (Value output : outputs) {
    if (!isa<QuantizedTensorType>(output.getType()))
      dense.push_back(output);
    else if (!isStored(output) &&
             isa<RankedTensorType>(
                 output.getDefiningOp()->getOperand(0).getType()))
      dense.push_back(output.getDefiningOp()->getOperand(0));
  }
  auto suits = [&](const Size &rows) {
    return llvm::all_of(outputs, [&](Value output) {
      return suitsBlock(output, rows, shapes) &&
             (!isa<QuantizedTensorType>(output.getType()) ||
              divideVolume(getVolume(ArrayRef(shapes.get(output)).drop_back()),
                           rows));
    });
  };
  auto getRank = [](const RowPlan &plan) {
    int64_t reductions = 0, elements = 0;
    for (const SharedOp &shared : plan.shared) {
      reductions += isReduction(shared.op);
      elements += shared.elements;
    }
    return std::tuple(plan.missed, -reductions, elements);
  };
  RowPlanner planner(dense, shapes, isStored);
  RowPlan best = planner.plan(1, {});
  SmallVector<Size> counts =
      llvm::filter_to_vector(planner.findRowCounts(), suits);
  for (const Size &rows : ArrayRef(counts).take_back(kMostTries))
    if (RowPlan plan = planner.plan(rows, kLimits);
        getRank(plan) < getRank(best))
      best = plan;
  return best;
}

RowPlan RowPlan::forPrologue(Value input, const Shapes &shapes,
                             IsStored isStored) {
  constexpr Limits kLimits = {.elements = 1, .bytes = 512};
  return RowPlanner(input, shapes, isStored)
      .plan(getVolume(ArrayRef(shapes.get(input)).drop_back()), kLimits);
}

} // namespace bquant
