//===- Dataflow.cpp - The ops of stage 2, and what they read --------------===//

#include "Dataflow.h"

#include "bquant/IR/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace bquant {

/// Bounds the depth to which a function's dataflow is followed.
static constexpr size_t kMaxOps = 2048;
/// These bound the time that it takes to compile.
static constexpr size_t kMaxNestedOps = 16384, kMaxOperands = 2048;

static bool isNumber(Type type) {
  return type.isF16() || type.isBF16() || type.isF32() || type.isF64() ||
         type.isSignlessInteger(8) || type.isSignlessInteger(16) ||
         type.isSignlessInteger(32) || type.isSignlessInteger(64);
}

static bool isSupportedInside(Type type) {
  if (isa<QuantizedTensorType>(type))
    return true;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    type = tensor.getEncoding() ? type : tensor.getElementType();
  return isNumber(type) || type.isIndex() || type.isSignlessInteger(1);
}

static LogicalResult checkOperand(Type type, Location loc) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (isa<QuantizedTensorType>(type) ||
      (tensor && !tensor.getEncoding() && isNumber(tensor.getElementType())))
    return success();
  return emitError(loc) << "a kernel takes and returns quantized tensors, or "
                           "ranked tensors of f16, bf16, f32, f64, i8, i16, "
                           "i32 or i64, not "
                        << type;
}

static bool isScalarOp(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    auto elements = dyn_cast<DenseElementsAttr>(constant.getValue());
    return elements ? elements.isSplat() || isNumber(elements.getElementType())
                    : !isa<ShapedType>(constant.getType());
  }
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return dim.getConstantIndex() &&
           *dim.getConstantIndex() < dim.getSource().getType().getRank() &&
           *dim.getConstantIndex() >= 0;
  return isa<tensor::ExtractOp>(op) ||
         ((dialect == "arith" || dialect == "math") &&
          op->hasTrait<OpTrait::Elementwise>());
}

static LogicalResult checkLinalg(linalg::LinalgOp op) {
  SmallVector<unsigned> parallel;
  op.getParallelDims(parallel);
  for (OpResult result : op->getResults()) {
    AffineMap map = op.getIndexingMapMatchingResult(result);
    if (!map.isProjectedPermutation() ||
        map.getNumResults() != parallel.size() ||
        !llvm::all_of(parallel,
                      [&](unsigned dim) { return map.isFunctionOfDim(dim); }))
      return op.emitOpError(
          "must index each result by all parallel loops, and by nothing else");
  }
  return success();
}

static LogicalResult checkLimit(Operation *op, size_t count, StringRef what,
                                size_t limit) {
  if (count <= limit)
    return success();
  // Not `emitOpError`, whose note would print all of the op.
  return emitError(op->getLoc())
         << "'" << op->getName() << "' op has " << count << ' ' << what
         << ", but the limit is " << limit;
}

static LogicalResult checkOp(Operation *op) {
  if (failed(checkLimit(op, op->getNumOperands(), "operands", kMaxOperands)))
    return failure();
  for (Type type : op->getResultTypes())
    if (!isSupportedInside(type))
      return op->emitOpError() << "gives " << type << ", which kernels lack";
  if (isa<linalg::LinalgOp>(op->getParentOp())) {
    if (isa<linalg::YieldOp, linalg::IndexOp>(op) ||
        (isScalarOp(op) && !isa<ShapedType>(op->getResultTypes().front())))
      return success();
  } else if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    return checkLinalg(structured);
  } else if (isScalarOp(op) || isView(op) ||
             isa_and_present<BQuantDialect>(op->getDialect()) ||
             isa<tensor::EmptyOp, tensor::SplatOp, tensor::ConcatOp,
                 linalg::SoftmaxOp, func::ReturnOp>(op)) {
    return success();
  }
  return op->emitOpError("cannot be compiled into a kernel");
}

LogicalResult checkSupported(func::FuncOp function) {
  for (Value argument : function.getArguments())
    if (failed(checkOperand(argument.getType(), argument.getLoc())))
      return failure();
  for (Type type : function.getResultTypes())
    if (failed(checkOperand(type, function.getLoc())))
      return failure();
  if (!function.getBody().hasOneBlock())
    return function.emitOpError("must be a single block to become kernels");
  size_t nested = 0;
  function.getBody().walk([&](Operation *) { ++nested; });
  if (failed(checkLimit(function, function.getNumArguments(), "arguments",
                        kMaxOperands)) ||
      failed(checkLimit(function, function.front().getOperations().size(),
                        "ops", kMaxOps)) ||
      failed(checkLimit(function, nested, "ops with those in regions",
                        kMaxNestedOps)))
    return failure();
  return failure(function.getBody()
                     .walk<WalkOrder::PreOrder>(
                         [](Operation *op) { return WalkResult(checkOp(op)); })
                     .wasInterrupted());
}

bool isReshape(Operation *op) {
  return isa<tensor::CastOp, tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
      op);
}

bool isView(Operation *op) {
  return isReshape(op) || isa<tensor::ExtractSliceOp>(op);
}

bool isReduction(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured && structured.getNumReductionLoops() > 0;
}

static SmallVector<Read> getLinalgReads(linalg::LinalgOp op) {
  SmallVector<Read> reads;
  bool reduces = isReduction(op);
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    bool isAccumulator = reduces && op.isDpsInit(operand);
    if (!isAccumulator && !op.payloadUsesValueFromOperand(operand))
      continue;
    AffineMap map = op.getMatchingIndexingMap(operand);
    bool followsResults = llvm::all_of(op->getResults(), [&](OpResult result) {
      return op.getIndexingMapMatchingResult(result) == map;
    });
    reads.push_back({operand->get(), followsResults && !reduces,
                     followsResults || map.isPermutation()});
  }
  for (Operation &inner : *op.getBlock())
    for (Read read : getReads(&inner))
      if (read.value.getParentBlock() != op.getBlock())
        reads.push_back({read.value});
  return reads;
}

SmallVector<Read> getReads(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return getLinalgReads(structured);
  if (isa<tensor::DimOp, tensor::EmptyOp>(op))
    return {};
  if (isReshape(op))
    return {{op->getOperand(0), true, true}};
  SmallVector<Read> reads;
  for (Value operand : op->getOperands()) {
    bool isInOrder = op->hasTrait<OpTrait::Elementwise>() &&
                     isa<RankedTensorType>(operand.getType());
    reads.push_back(
        {operand, isInOrder,
         isInOrder || isa<tensor::ExtractSliceOp, tensor::ConcatOp>(op)});
  }
  return reads;
}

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

  Contraction found{op};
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
  found.quantizedInput = getDecodedSource(found.input);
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
