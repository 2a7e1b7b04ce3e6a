//===- OpVerifiers.cpp - The rules of the operations ----------------------===//

#include "Shapes.h"
#include "bquant/Dialect/BQuant/IR/Ops.h"
#include "bquant/Format/Indexing.h"
#include "bquant/Format/Quantization.h"
#include "bquant/Format/Verification.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

using Shape = SmallVector<int64_t, 4>;

static ArrayRef<int64_t> getShape(Value value) {
  return getTensorShape(value.getType());
}

static Shape join(ArrayRef<int64_t> leading, ArrayRef<int64_t> trailing) {
  Shape shape(leading);
  llvm::append_range(shape, trailing);
  return shape;
}

/// Checks that `value`, unless it is absent, agrees with one of `shapes`.
static LogicalResult verifyShape(Operation *op, StringRef role, Value value,
                                 ArrayRef<Shape> shapes) {
  if (!value)
    return success();
  ArrayRef<int64_t> actual = getShape(value);
  for (const Shape &shape : shapes)
    if (shapesAgree(actual, shape))
      return verifySizes([&] { return op->emitOpError(role) << ' '; }, actual);
  SmallVector<std::string> choices(llvm::map_range(shapes, describeShape));
  choices.erase(llvm::unique(choices), choices.end());
  return op->emitOpError(role)
         << " has the shape " << describeShape(actual) << ", but must have "
         << llvm::join(choices, " or ");
}

/// One scale for the tensor, for each matrix, or for each row.
static LogicalResult verifyScale(Operation *op, StringRef role, Value scale,
                                 QuantizedTensorType type) {
  return verifyShape(op, role, scale,
                     {Shape(), Shape(type.getBatchShape()),
                      Shape(type.getShape().drop_back())});
}

/// Checks a K that another operand gives, where `type` may leave it open.
static LogicalResult verifyDepth(Operation *op, QuantizedTensorType type,
                                 int64_t depth) {
  return QuantizedTensorType::verify([&] { return op->emitOpError(); },
                                     {1, depth}, type.getFormatAttr(),
                                     type.getLayoutAttrs());
}

static LogicalResult verifyRatios(Operation *op, ArrayRef<int64_t> repeated,
                                  ArrayRef<int64_t> source) {
  for (auto [dim, size, divisor] : llvm::enumerate(repeated, source))
    if (ShapedType::isStatic(size) && ShapedType::isStatic(divisor) &&
        size != 0 && (divisor == 0 || size % divisor != 0))
      return op->emitOpError("batch dimension ")
             << dim << " has size " << size << ", which is not a multiple of "
             << divisor << ", the size that it repeats";
  return success();
}

static LogicalResult verifyWritable(Operation *op, QuantizedTensorType type) {
  for (auto [position, plane] : llvm::enumerate(type.getFormat().planes))
    if (llvm::Error error = verifyWritable(plane, type.getLayout(position)))
      return op->emitOpError(toString(std::move(error)));
  return success();
}

static LogicalResult verifyBatchedProduct(MatmulOp op) {
  QuantizedTensorType weights = op.getWeights().getType();
  ArrayRef<int64_t> input = getShape(op.getInput());
  ArrayRef<int64_t> batch = weights.getBatchShape();
  if (op.getMix())
    return op.emitOpError("has 'mix' without 'ids'");
  if (!batch.empty() && input.size() != batch.size() + 2)
    return op.emitOpError("the weights have ")
           << batch.size() << " batch dimensions, but the input has "
           << input.size() - 2;
  if (failed(verifyRatios(op, input.take_front(batch.size()), batch)) ||
      failed(verifyShape(op, "the result", op.getResult(),
                         join(input.drop_back(), weights.getRows()))))
    return failure();
  return verifyRatios(op, getShape(op.getResult()).take_front(batch.size()),
                      batch);
}

static LogicalResult verifyExpertProduct(MatmulOp op) {
  QuantizedTensorType weights = op.getWeights().getType();
  if (weights.getRank() != 3)
    return op.emitOpError("with 'ids' the weights are [experts, M, K], not ")
           << describeShape(weights.getShape());
  ArrayRef<int64_t> ids = getShape(op.getIds());
  if (ids.size() != 2)
    return op.emitOpError("'ids' is [tokens, slots], not ")
           << describeShape(ids);
  int64_t tokens = ids[0], slots = ids[1], depth = weights.getDepth();
  if (failed(verifyShape(op, "'ids'", op.getIds(), Shape(ids))) ||
      failed(verifyShape(op, "'mix'", op.getMix(), Shape(ids))) ||
      failed(verifyShape(
          op, "the input", op.getInput(),
          {{tokens, depth}, {tokens, 1, depth}, {tokens, slots, depth}})))
    return failure();
  return verifyShape(
      op, "the result", op.getResult(),
      join(ids.drop_back(op.getMix() ? 1 : 0), weights.getRows()));
}

LogicalResult MatmulOp::verify() {
  QuantizedTensorType weights = getWeights().getType();
  ArrayRef<int64_t> input = getShape(getInput());
  if (input.size() < 2 || input.size() > 2 + kMaxBatchRank)
    return emitOpError("the input has up to ")
           << kMaxBatchRank << " batch dimensions, columns and K, but this is "
           << describeShape(input);
  if (!sizesAgree(input.back(), weights.getDepth()))
    return emitOpError("K is ") << weights.getDepth() << " in the weights, but "
                                << input.back() << " in the input";
  if (failed(verifyDepth(*this, weights, input.back())))
    return failure();
  if (auto stored = dyn_cast<QuantizedTensorType>(getInput().getType()))
    if (failed(verifyDepth(*this, stored, weights.getDepth())))
      return failure();
  return success(
      succeeded(verifyShape(*this, "the input", getInput(), Shape(input))) &&
      succeeded(getIds() ? verifyExpertProduct(*this)
                         : verifyBatchedProduct(*this)) &&
      succeeded(
          verifyScale(*this, "'weight_scale'", getWeightScale(), weights)) &&
      succeeded(verifyShape(*this, "'bias'", getBias(),
                            Shape(weights.getShape().drop_back()))));
}

LogicalResult QuantizeOp::verify() {
  QuantizedTensorType type = getType();
  if (llvm::Error error = getQuantizationRule(type.getFormat()).takeError())
    return emitOpError("cannot write this format: ")
           << toString(std::move(error));
  if (failed(
          verifyShape(*this, "the input", getInput(), Shape(type.getShape()))))
    return failure();
  if (failed(verifyDepth(*this, type, getShape(getInput()).back())))
    return failure();
  return verifyWritable(*this, type);
}

LogicalResult DequantizeOp::verify() {
  QuantizedTensorType source = getSource().getType();
  Shape expected(source.getShape());
  if (getRows()) {
    ArrayRef<int64_t> rows = getShape(getRows());
    if (source.getRank() != 2)
      return emitOpError("with 'rows' the source is a matrix, not ")
             << describeShape(source.getShape());
    if (rows.empty() || rows.size() > 2)
      return emitOpError("'rows' has rank 1 or 2, not ") << rows.size();
    expected = join(rows, source.getDepth());
  }
  if (failed(verifyScale(*this, "'scale'", getScale(), source)) ||
      failed(verifyShape(*this, "the result", getResult(), expected)))
    return failure();
  return verifyDepth(*this, source, getShape(getResult()).back());
}

LogicalResult RelayoutOp::verify() {
  QuantizedTensorType source = getSource().getType();
  if (getColumns()) {
    Shape order = join(source.getBatchShape(), source.getShape().back());
    llvm::Expected<Format> sorted = getSortedFormat(source.getFormat());
    if (!sorted)
      return emitOpError("cannot reorder the columns, as ")
             << toString(sorted.takeError());
    sorted->name = getType().getFormat().name;
    if (*sorted != getType().getFormat())
      return emitOpError("must give the source's format without its index");
    if (failed(verifyShape(*this, "'columns'", getColumns(), order)))
      return failure();
  } else if (source.getFormatAttr() != getType().getFormatAttr()) {
    return emitOpError("cannot change the format");
  }
  if (failed(verifyShape(*this, "the result", getResult(),
                         Shape(source.getShape()))))
    return failure();
  return verifyWritable(*this, getType());
}

LogicalResult SliceOp::verify() {
  QuantizedTensorType source = getSource().getType();
  int64_t rows = getType().getRows();
  if (ShapedType::isDynamic(rows) || ShapedType::isDynamic(source.getRows()))
    return emitOpError("needs static row counts");
  Shape expected(source.getShape());
  expected[expected.size() - 2] = rows;
  if (source.getFormatAttr() != getType().getFormatAttr() ||
      source.getLayoutAttrs() != getType().getLayoutAttrs() ||
      getType().getShape() != ArrayRef(expected))
    return emitOpError("may change only the number of rows");
  if (getFrom() > kMaxSize || getStep() > kMaxSize)
    return emitOpError("'from' and 'step' are at most ") << kMaxSize;
  auto last = static_cast<int64_t>(getFrom() + (rows - 1) * getStep());
  if (last >= source.getRows())
    return emitOpError("reaches row ")
           << last << ", but the source has " << source.getRows() << " rows";
  return success();
}

/// The format whose block is one number of `source`.
static FormatAttr getDenseFormat(Value source) {
  Type element = cast<RankedTensorType>(source.getType()).getElementType();
  return lookupBuiltinFormat(source.getContext(), element.isF32()   ? "f32"
                                                  : element.isF16() ? "f16"
                                                                    : "bf16");
}

void BitcastOp::build(OpBuilder &builder, OperationState &state, Value source) {
  build(builder, state,
        QuantizedTensorType::get(getShape(source), getDenseFormat(source)),
        source);
}

LogicalResult BitcastOp::verify() {
  if (getType().getShape() != getShape(getSource()) ||
      getType().getFormatAttr() != getDenseFormat(getSource()) ||
      !getType().getLayout(0).isRowMajor())
    return emitOpError("must keep the shape, and give the row-major format ")
           << getSource().getType().getElementType();
  return success();
}

LogicalResult TopKOp::verify() {
  ArrayRef<int64_t> input = getShape(getInput()), ids = getShape(getIds());
  if (input.empty() || ids.empty() || ids.back() < 1)
    return emitOpError(
        "needs an input of rank 1 or more, and a static k of at least 1");
  if (ShapedType::isStatic(input.back()) && input.back() < ids.back())
    return emitOpError("cannot take ")
           << ids.back() << " elements from a row of " << input.back();
  Shape shape = join(input.drop_back(), ids.back());
  return success(succeeded(verifyShape(*this, "'ids'", getIds(), shape)) &&
                 succeeded(verifyShape(*this, "'values'", getValues(), shape)));
}

LogicalResult GatherOp::verify() {
  ArrayRef<int64_t> source = getShape(getSource());
  if (source.empty())
    return emitOpError("needs a source of rank 1 or more");
  return verifyShape(*this, "the result", getResult(),
                     join(getShape(getIds()), source.drop_front()));
}

LogicalResult RepeatOp::verify() {
  ArrayRef<int64_t> source = getShape(getSource());
  size_t count = getSizes().size();
  if (count > source.size())
    return emitOpError("has ")
           << count << " sizes, but the source has rank " << source.size();
  Shape expected(source);
  std::fill_n(expected.begin(), count, ShapedType::kDynamic);
  if (failed(verifyShape(*this, "the result", getResult(), expected)))
    return failure();
  return verifyRatios(*this, getShape(getResult()).take_front(count),
                      source.take_front(count));
}

} // namespace bquant
