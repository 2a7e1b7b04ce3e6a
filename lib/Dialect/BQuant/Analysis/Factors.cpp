//===- Factors.cpp - Weights and activations in any linalg ----------------===//

#include "bquant/Dialect/BQuant/Analysis/Factors.h"

#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace bquant {

using llvm::createStringError;

/// Below this, a product's tiles would be mostly padding.
static constexpr int64_t kShortestDenseDepth = 32;

static bool isCast(Operation *op) {
  return isa_and_present<arith::ExtFOp, arith::TruncFOp, arith::ExtSIOp,
                         arith::ExtUIOp, arith::SIToFPOp, arith::UIToFPOp>(op);
}

static Value skipCasts(Value value) {
  while (isCast(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// The op that multiplies the two inputs of `body`, if it adds their product to
/// the third.
static Operation *findMultiplication(Block &body) {
  Operation *add = body.getTerminator()->getOperand(0).getDefiningOp();
  Value sum = body.getArgument(2);
  if (auto fused = dyn_cast_if_present<math::FmaOp>(add))
    return fused.getC() == sum ? add : nullptr;
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(add) ||
      !llvm::is_contained(add->getOperands(), sum))
    return nullptr;
  Operation *term =
      skipCasts(add->getOperand(add->getOperand(0) == sum)).getDefiningOp();
  return isa_and_present<arith::MulFOp, arith::MulIOp>(term) ? term : nullptr;
}

static bool isIndexedByLoops(AffineMap map) {
  return llvm::all_of(map.getResults(), [](AffineExpr expr) {
    return isa<AffineDimExpr>(expr) || expr == 0;
  });
}

bool isContraction(Operation *operation) {
  auto op = dyn_cast<linalg::LinalgOp>(operation);
  if (!op || !op.hasPureTensorSemantics() || !isReduction(op) ||
      op.getNumDpsInputs() != 2 || op.getNumDpsInits() != 1 ||
      !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>) ||
      !llvm::all_of(op.getIndexingMapsArray(), isIndexedByLoops) ||
      !op.getIndexingMapsArray().back().isProjectedPermutation() ||
      op.getIndexingMapsArray().back().getNumResults() !=
          op.getNumParallelLoops())
    return false;
  // A sum of squares is a norm.
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (op->getOperand(0) == op->getOperand(1) && maps[0] == maps[1])
    return false;
  Block &body = *op.getBlock();
  Operation *multiply = findMultiplication(body);
  return multiply &&
         llvm::all_of(body.getArguments().take_front(2), [&](Value input) {
           return skipCasts(multiply->getOperand(0)) == input ||
                  skipCasts(multiply->getOperand(1)) == input;
         });
}

bool takesSchedule(Operation *op) {
  return isa<MatmulOp, ProductOp>(op) || isContraction(op);
}

namespace {
/// The changes of type that tracing may pass.
enum class Casts : uint8_t { None, Widening, All };

class FactorFinder {
public:
  explicit FactorFinder(linalg::LinalgOp op)
      : op(op), isUnit(op.getNumLoops()) {}

  llvm::Expected<Factors> run();

private:
  Loops getLoops(unsigned operand);
  LoopedTensor trace(unsigned operand, Casts casts);
  LoopedTensor traceWeights(unsigned operand);
  bool isSummed(int loop) {
    return loop != kNoLoop &&
           op.getIteratorTypesArray()[loop] == utils::IteratorType::reduction;
  }
  llvm::Error checkTypes();
  llvm::Error orderQuantized(Factors &factors, int depth);
  llvm::Error orderDense(Factors &factors, int depth);
  llvm::Error orderInput(Factors &factors);

  linalg::LinalgOp op;
  /// By loop: whether some dimension that it indexes has size 1.
  llvm::BitVector isUnit;
};
} // namespace

static ArrayRef<int64_t> getShape(Value value) {
  return getTensorShape(value.getType());
}

/// The loops that `map` picks among `loops`.
static Loops applyMap(AffineMap map, ArrayRef<int> loops) {
  Loops picked;
  for (AffineExpr expr : map.getResults()) {
    auto dim = dyn_cast<AffineDimExpr>(expr);
    picked.push_back(dim ? loops[dim.getPosition()] : kNoLoop);
  }
  return picked;
}

static bool passes(Operation *op, Casts casts) {
  return (isa<arith::ExtFOp>(op) && casts != Casts::None) ||
         (isa<arith::TruncFOp>(op) && casts == Casts::All);
}

/// The loops of the input of a transpose, a broadcast or a copy.
static std::optional<Loops> traceCopy(linalg::LinalgOp op, const Loops &loops,
                                      Casts casts) {
  if (op.getNumDpsInputs() != 1 || op.getNumDpsInits() != 1 ||
      isReduction(op) || !isa<RankedTensorType>(op->getOperand(0).getType()))
    return std::nullopt;
  Value element = op.getBlock()->getTerminator()->getOperand(0);
  while (element.getDefiningOp() && passes(element.getDefiningOp(), casts))
    element = element.getDefiningOp()->getOperand(0);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (element != op.getBlock()->getArgument(0) || !isIndexedByLoops(maps[0]) ||
      !maps[1].isPermutation())
    return std::nullopt;
  return applyMap(maps[0], applyMap(inversePermutation(maps[1]), loops));
}

/// The loops of the source of a reshape that only adds or drops unit sizes.
static std::optional<Loops> traceReshape(Operation *op, const Loops &loops) {
  Loops kept, traced;
  for (auto [loop, size] : llvm::zip(loops, getShape(op->getResult(0))))
    if (size != 1)
      kept.push_back(loop);
  ArrayRef<int64_t> source = getShape(op->getOperand(0));
  if (std::ssize(source) - llvm::count(source, 1) != std::ssize(kept))
    return std::nullopt;
  ArrayRef<int> rest = kept;
  for (int64_t size : source)
    traced.push_back(size == 1 ? kNoLoop : rest.consume_front());
  return traced;
}

/// The loops of the first operand, if the result has only elements of that.
static std::optional<Loops> traceOp(Operation *op, const Loops &loops,
                                    Casts casts) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return traceCopy(structured, loops, casts);
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op))
    return traceReshape(op, loops);
  // A cast that adds knowledge is also a check.
  if (auto cast = dyn_cast<tensor::CastOp>(op))
    return tensor::canFoldIntoConsumerOp(cast) ? std::optional(loops)
                                               : std::nullopt;
  return passes(op, casts) ? std::optional(loops) : std::nullopt;
}

Loops FactorFinder::getLoops(unsigned operand) {
  return applyMap(op.getIndexingMapsArray()[operand],
                  llvm::to_vector(llvm::seq<int>(op.getNumLoops())));
}

LoopedTensor FactorFinder::trace(unsigned operand, Casts casts) {
  LoopedTensor tensor{op->getOperand(operand), getLoops(operand)};
  while (true) {
    for (auto [loop, size] : llvm::zip(tensor.loops, getShape(tensor.value)))
      if (size == 1 && loop != kNoLoop)
        isUnit.set(std::exchange(loop, kNoLoop));
    Operation *producer = tensor.value.getDefiningOp();
    std::optional<Loops> loops =
        producer ? traceOp(producer, tensor.loops, casts) : std::nullopt;
    if (!loops)
      return tensor;
    tensor = {producer->getOperand(0), *loops};
  }
}

static bool isWholeDequantize(Operation *op) {
  auto dequantize = dyn_cast_if_present<DequantizeOp>(op);
  return dequantize && !dequantize.getRows();
}

LoopedTensor FactorFinder::traceWeights(unsigned operand) {
  LoopedTensor tensor = trace(operand, Casts::All);
  return isWholeDequantize(tensor.value.getDefiningOp())
             ? tensor
             : trace(operand, Casts::Widening);
}

/// Whether `value` is computed, without a reduction, from a quantized tensor
/// that the function did not round itself.
static bool comesFromBlocks(Value value) {
  SetVector<Operation *> producers;
  producers.insert(value.getDefiningOp());
  for (size_t i = 0; i < producers.size(); ++i) {
    Operation *op = producers[i];
    if (isWholeDequantize(op) && !op->getOperand(0).getDefiningOp<QuantizeOp>())
      return true;
    if (op && !isReduction(op) && !isa<MatmulOp, DequantizeOp>(op))
      for (const Read &read : getReads(op))
        producers.insert(read.value.getDefiningOp());
  }
  return false;
}

/// The operand that ranks higher is the weights. Dynamic sizes are taken to be
/// few, as columns are.
static std::pair<bool, double> rank(const LoopedTensor &own,
                                    const LoopedTensor &other) {
  double rows = 1;
  for (auto [loop, size] : llvm::zip(own.loops, getShape(own.value)))
    if (loop != kNoLoop && !llvm::is_contained(other.loops, loop))
      rows *= ShapedType::isDynamic(size) ? 1.5 : static_cast<double>(size);
  return {comesFromBlocks(own.value), rows};
}

llvm::Error FactorFinder::checkTypes() {
  for (Type type : op->getOperandTypes())
    if (!isa<Float32Type, Float16Type, BFloat16Type>(
            getElementTypeOrSelf(type)))
      return createStringError("its numbers are not f32, f16 or bf16");
  if (!op.getBlock()->getOps<arith::TruncFOp>().empty())
    return createStringError("it rounds its operands or their products");
  return llvm::Error::success();
}

llvm::Error FactorFinder::orderQuantized(Factors &factors, int depth) {
  factors.weightLoops = factors.weights.loops;
  if (factors.weightLoops.back() != depth)
    return createStringError("it does not sum along the blocks of the weights, "
                             "which run along their last dimension");
  int row = factors.weightLoops.end()[-2];
  if (row != kNoLoop && llvm::is_contained(factors.input.loops, row))
    return createStringError("no two rows of the weights meet the same "
                             "activations");
  return llvm::Error::success();
}

llvm::Error FactorFinder::orderDense(Factors &factors, int depth) {
  const auto &[weights, own] = factors.weights;
  if (comesFromBlocks(weights))
    return createStringError("its weights are changed or reshaped after "
                             "bquant.dequantize");
  int64_t length = getShape(weights)[llvm::find(own, depth) - own.begin()];
  if (ShapedType::isStatic(length) && length < kShortestDenseDepth)
    return createStringError("it is dense, and sums fewer than " +
                             Twine(kShortestDenseDepth) + " terms");
  auto backwards = llvm::reverse(own);
  auto row = llvm::find_if(backwards, [&](int loop) {
    return loop != kNoLoop && !llvm::is_contained(factors.input.loops, loop);
  });
  if (row == backwards.end())
    return createStringError("no two rows of one operand meet the same row of "
                             "the other");

  // Unit dimensions stay if that saves a copy.
  bool isInPlace =
      own.size() <= 4 && own.back() == depth && own.end()[-2] == *row;
  for (int loop : own)
    if (loop != depth && loop != *row && (isInPlace || loop != kNoLoop))
      factors.weightLoops.push_back(loop);
  if (factors.weightLoops.size() > 2)
    return createStringError("its weights have more than two batch dimensions");
  factors.weightLoops.append({*row, depth});
  return llvm::Error::success();
}

llvm::Error FactorFinder::orderInput(Factors &factors) {
  ArrayRef<int> weights = factors.weightLoops, own = factors.input.loops;
  Loops &loops = factors.inputLoops;
  if (weights.size() == 2 && own.size() >= 2 && own.back() == weights.back()) {
    loops.assign(own);
    return llvm::Error::success();
  }
  Loops columns = llvm::filter_to_vector<4>(own, [&](int loop) {
    return loop != kNoLoop && !llvm::is_contained(weights, loop);
  });
  if (weights.size() > 2 && columns.size() > 1)
    return createStringError("its weights have batches, and its activations "
                             "more than one dimension of columns");
  loops.assign(weights.drop_back(2));
  loops.append(columns.empty() ? Loops{kNoLoop} : columns);
  loops.push_back(weights.back());
  return llvm::Error::success();
}

static bool repeatsLoop(Loops loops) {
  llvm::erase(loops, kNoLoop);
  llvm::sort(loops);
  return llvm::adjacent_find(loops) != loops.end();
}

llvm::Expected<Factors> FactorFinder::run() {
  if (llvm::Error error = checkTypes())
    return error;
  std::array<LoopedTensor, 2> both = {traceWeights(0), traceWeights(1)};
  unsigned chosen = rank(both[1], both[0]) >= rank(both[0], both[1]);
  Factors factors{both[chosen], trace(1 - chosen, Casts::None)};
  for (const LoopedTensor &tensor : {factors.weights, factors.input})
    if (repeatsLoop(tensor.loops) || llvm::count(tensor.loops, kNoLoop) !=
                                         llvm::count(getShape(tensor.value), 1))
      return createStringError("it reads only a part of an operand");

  Loops summed;
  for (int loop : llvm::seq<int>(op.getNumLoops())) {
    int readers = llvm::is_contained(factors.weights.loops, loop) +
                  llvm::is_contained(factors.input.loops, loop);
    if (readers == 0 && isUnit[loop])
      continue;
    if (readers < (isSummed(loop) ? 2 : 1))
      return createStringError("its operands are only broadcast along one of "
                               "its loops");
    if (isSummed(loop))
      summed.push_back(loop);
  }
  if (summed.size() != 1)
    return createStringError("it sums over " + Twine(summed.size()) +
                             " loops of more than one step, not over one");

  if (llvm::Error error =
          isWholeDequantize(factors.weights.value.getDefiningOp())
              ? orderQuantized(factors, summed.front())
              : orderDense(factors, summed.front()))
    return error;
  if (llvm::Error error = orderInput(factors))
    return error;
  factors.sumLoops = factors.inputLoops;
  factors.sumLoops.back() = factors.weightLoops.end()[-2];
  for (int loop : getLoops(2))
    factors.resultLoops.push_back(
        llvm::is_contained(factors.sumLoops, loop) ? loop : kNoLoop);
  return factors;
}

llvm::Expected<Factors> findFactors(linalg::LinalgOp contraction) {
  return FactorFinder(contraction).run();
}

} // namespace bquant
