//===- DispatchOps.cpp - Ops that share a kernel --------------------------===//

#include "bquant/Dialect/BQuant/IR/DispatchOps.h"

#include "Shapes.h"

#define GET_OP_CLASSES
#include "bquant/Dialect/BQuant/IR/DispatchOps.cpp.inc"

using namespace mlir;

namespace bquant {

bool isDispatch(Operation *op) { return isa<ProductOp, MapOp>(op); }

static bool isBeside(Operation *op) {
  auto product = dyn_cast<ProductOp>(op);
  return product ? product.getBeside() : cast<MapOp>(op).getBeside();
}

static Operation *getPreviousDispatch(Operation *op) {
  do
    op = op->getPrevNode();
  while (op && !isDispatch(op));
  return op;
}

SmallVector<Operation *> getTeam(Operation *dispatch) {
  while (isBeside(dispatch) && getPreviousDispatch(dispatch))
    dispatch = getPreviousDispatch(dispatch);
  SmallVector<Operation *> team = {dispatch};
  for (Operation *op = dispatch->getNextNode();
       op && (!isDispatch(op) || isBeside(op)); op = op->getNextNode())
    if (isDispatch(op))
      team.push_back(op);
  return team;
}

bool readsResultOf(Operation *reader, Operation *dispatch) {
  return llvm::any_of(dispatch->getUsers(), [&](Operation *user) {
    return reader->isAncestor(user) ||
           (isa<SliceOp, BitcastOp>(user) && readsResultOf(reader, user));
  });
}

static LogicalResult verifyTeam(Operation *op) {
  for (Operation *mate = op; isBeside(mate);) {
    mate = getPreviousDispatch(mate);
    if (!mate || mate->getName() != op->getName())
      return op->emitOpError("is beside no dispatch of its own kind");
    if (readsResultOf(op, mate))
      return op->emitOpError("reads a dispatch that it runs beside");
  }
  return success();
}

static OperandRange getYielded(Region &region) {
  return region.front().back().getOperands();
}

OperandRange getOutputs(Operation *dispatch) {
  auto product = dyn_cast<ProductOp>(dispatch);
  return getYielded(product ? product.getEpilogue() : dispatch->getRegion(0));
}

MemRefType getBytesType(MLIRContext *context) {
  return MemRefType::get(ShapedType::kDynamic, IntegerType::get(context, 8));
}

unsigned countBuffers(Type tensor) {
  auto quantized = dyn_cast<QuantizedTensorType>(tensor);
  return quantized ? quantized.getNumPlanes() : 1;
}

Value ProductOp::getInput() { return getYielded(getPrologue()).front(); }

Value ProductOp::getIds() {
  OperandRange yielded = getYielded(getPrologue());
  return yielded.size() > 1 ? yielded.back() : Value();
}

OperandRange ProductOp::getOutputs() { return getYielded(getEpilogue()); }

void ProductOp::getAsmBlockArgumentNames(Region &region,
                                         OpAsmSetValueNameFn setName) {
  for (Value sums : region.getArguments())
    setName(sums, "sums");
}

static bool endsInYield(Region &region) {
  return !region.front().empty() && isa<YieldOp>(region.front().back());
}

/// Checks that a dispatch has a result, or else buffers, for each output.
static LogicalResult verifyOutputs(Operation *op, size_t buffers) {
  TypeRange outputs = getOutputs(op).getTypes();
  if (buffers == 0 && op->getResultTypes() != outputs)
    return op->emitOpError("yields ")
           << outputs << ", which must be its results";
  size_t needed = llvm::sum_of(llvm::map_range(outputs, countBuffers));
  if (buffers != 0 && (buffers != needed || op->getNumResults() != 0))
    return op->emitOpError("must write into ")
           << needed << " buffers and have no results, or the other way round";
  return verifyTeam(op);
}

/// The shape of the sums, if the operands have the ranks of a product.
static std::optional<SmallVector<int64_t>> getSumShape(ProductOp op) {
  ArrayRef<int64_t> weights = getTensorShape(op.getWeights().front().getType());
  ArrayRef<int64_t> input = getTensorShape(op.getInput().getType());
  if (input.size() < 2)
    return std::nullopt;
  SmallVector<int64_t> shape(input.drop_back());
  if (Value ids = op.getIds()) {
    shape = llvm::to_vector(getTensorShape(ids.getType()));
    if (shape.size() != 2 || weights.size() != 3 || input.size() > 3)
      return std::nullopt;
  } else if (weights.size() != 2 && weights.size() != input.size()) {
    return std::nullopt;
  }
  shape.push_back(weights.end()[-2]);
  return shape;
}

static bool holds(Value tensor, function_ref<bool(Type)> isElement) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return type && isElement(type.getElementType());
}

static LogicalResult verifyPrologue(ProductOp op) {
  if (op.getPrologue().getNumArguments() != 0 ||
      getYielded(op.getPrologue()).size() > 2)
    return op.emitOpError("needs a prologue without arguments, which yields "
                          "the activations and at most ids");
  if (!isa<QuantizedTensorType>(op.getInput().getType()) &&
      !holds(op.getInput(),
             llvm::IsaPred<Float32Type, Float16Type, BFloat16Type>))
    return op.emitOpError("needs activations that are quantized, f32, f16 or "
                          "bf16, not ")
           << op.getInput().getType();
  if (op.getIds() && !holds(op.getIds(), [](Type type) {
        return type.isInteger(32) || type.isInteger(64);
      }))
    return op.emitOpError("needs i32 or i64 ids, not ")
           << op.getIds().getType();
  return success();
}

LogicalResult ProductOp::verifyRegions() {
  if (!endsInYield(getPrologue()) || !endsInYield(getEpilogue()))
    return emitOpError("needs a bquant.yield to end its prologue and epilogue");
  if (getWeights().empty() || getWeights().size() > kMaxStreams)
    return emitOpError("takes 1 to ") << kMaxStreams << " weights";
  auto type = cast<QuantizedTensorType>(getWeights().front().getType());
  for (Type other : getWeights().getTypes())
    if (cast<QuantizedTensorType>(other).withShape(type.getShape()) != type ||
        !shapesAgree(getTensorShape(other), type.getShape()))
      return emitOpError("needs weights of one shape, format and layout");
  if (failed(verifyPrologue(*this)))
    return failure();

  ArrayRef<int64_t> input = getTensorShape(getInput().getType());
  std::optional<SmallVector<int64_t>> shape = getSumShape(*this);
  if (!shape || !sizesAgree(input.back(), type.getDepth()))
    return emitOpError("cannot multiply weights of shape ")
           << describeShape(type.getShape()) << " by activations of shape "
           << describeShape(input);
  auto isSums = [&](Value sums) {
    return holds(sums, llvm::IsaPred<Float32Type>) &&
           shapesAgree(getTensorShape(sums.getType()), *shape);
  };
  if (getSums().size() != getWeights().size() ||
      !llvm::all_of(getSums(), isSums))
    return emitOpError("needs an epilogue that takes f32 sums of shape ")
           << describeShape(*shape) << " for each of its weights";
  if (llvm::any_of(getOutputs().getTypes(), llvm::IsaPred<QuantizedTensorType>))
    return emitOpError("cannot give a quantized tensor");
  return verifyOutputs(*this, getBuffers().size());
}

LogicalResult MapOp::verifyRegions() {
  if (!endsInYield(getBody()) || getYielded(getBody()).empty() ||
      getBody().getNumArguments() != 0)
    return emitOpError("needs a body without arguments that yields tensors");
  return verifyOutputs(*this, getBuffers().size());
}

LogicalResult ViewOp::verify() {
  if (getBuffers().size() != countBuffers(getType()))
    return emitOpError("needs ") << countBuffers(getType()) << " buffers";
  size_t open = llvm::count(getTensorShape(getType()), ShapedType::kDynamic);
  if (getSizes().size() != open)
    return emitOpError("needs ") << open << " sizes, one for each '?'";
  return success();
}

} // namespace bquant
