//===- Contraction.cpp - Products in their canonical linalg ---------------===//

#include "bquant/Dialect/BQuant/Analysis/Contraction.h"

#include "bquant/Dialect/BQuant/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace bquant {

/// Whether `op` sums, from zero and in f32, the products of its two inputs.
static bool sumsProducts(linalg::LinalgOp op) {
  Value init = op.getDpsInits().front();
  if (auto fill = init.getDefiningOp<linalg::FillOp>())
    init = fill.getInputs().front();
  Block &body = *op.getBlock();
  auto add = body.getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  if (!matchPattern(init, m_AnyZeroFloat()) || !add || !add.getType().isF32() ||
      body.getNumArguments() != 3 ||
      !llvm::is_contained(add->getOperands(), body.getArgument(2)))
    return false;
  Value term =
      add.getLhs() == body.getArgument(2) ? add.getRhs() : add.getLhs();
  auto multiply = term.getDefiningOp<arith::MulFOp>();
  auto isFactor = [&](Value argument) {
    return llvm::any_of(multiply->getOperands(), [&](Value factor) {
      auto extend = factor.getDefiningOp<arith::ExtFOp>();
      return (extend ? extend.getIn() : factor) == argument;
    });
  };
  return multiply && isFactor(body.getArgument(0)) &&
         isFactor(body.getArgument(1));
}

/// The quantized tensor that `value` holds exactly, or null.
static Value getDecodedSource(Value value) {
  auto op = value.getDefiningOp<DequantizeOp>();
  bool isExact = op && !op.getScale() && !op.getRows() &&
                 op.getType().getElementType().isF32();
  return isExact ? op.getSource() : Value();
}

/// Looks through a `repeat` of at most `dims` leading dimensions.
static Value skipRepeat(Value value, int64_t dims) {
  auto op = value.getDefiningOp<RepeatOp>();
  return op && std::ssize(op.getSizes()) <= dims ? op.getSource() : value;
}

static std::optional<Contraction>
matchOperands(linalg::LinalgOp op, OpOperand *input, OpOperand *weights) {
  // Loops: the result's leading dimensions, its rows, then K.
  int64_t row = op.getNumLoops() - 2;
  auto isIndexed = [&](OpOperand *operand, int64_t leading, int64_t trailing) {
    SmallVector<unsigned> dims = llvm::to_vector(llvm::seq<unsigned>(leading));
    llvm::append_range(dims, llvm::seq<unsigned>(row + 2 - trailing, row + 2));
    return op.getMatchingIndexingMap(operand) ==
           AffineMap::getMultiDimMapWithTargets(row + 2, dims, op.getContext());
  };
  if (!isIndexed(op.getDpsInitOperand(0), row + 1, 0))
    return std::nullopt;

  Contraction found{.op = op, .repeatedInput = input->get()};
  if (auto gather = weights->get().getDefiningOp<GatherOp>()) {
    if (row != 2 || gather.getIds().getType().getRank() != 2 ||
        !isIndexed(weights, 2, 2) ||
        !(isIndexed(input, 1, 1) || isIndexed(input, 2, 1)))
      return std::nullopt;
    found.ids = gather.getIds();
    found.weights = getDecodedSource(gather.getSource());
    found.input = skipRepeat(input->get(), op.getRank(input) - 1);
  } else {
    if (!(isIndexed(weights, 0, 2) || isIndexed(weights, row - 1, 2)) ||
        !isIndexed(input, row, 1))
      return std::nullopt;
    found.weights =
        getDecodedSource(skipRepeat(weights->get(), op.getRank(weights) - 2));
    found.input = input->get();
  }
  // Activations with other planes are decoded like any prologue.
  if (Value stored = getDecodedSource(found.input);
      stored &&
      cast<QuantizedTensorType>(stored.getType()).getFormat().hasPlainPlanes())
    found.quantizedInput = stored;
  return found.weights ? std::optional(found) : std::nullopt;
}

std::optional<Contraction> matchContraction(Operation *operation) {
  auto op = dyn_cast<linalg::LinalgOp>(operation);
  if (!op || op.getNumDpsInputs() != 2 || op.getNumDpsInits() != 1 ||
      op.getNumLoops() < 3 || op.getNumReductionLoops() != 1 ||
      !sumsProducts(op))
    return std::nullopt;
  OpOperand *first = op.getDpsInputOperand(0);
  OpOperand *second = op.getDpsInputOperand(1);
  if (std::optional<Contraction> found = matchOperands(op, first, second))
    return found;
  return matchOperands(op, second, first);
}

} // namespace bquant
