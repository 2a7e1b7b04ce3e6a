//===- Signature.cpp - The buffers that a function is called with ---------===//

#include "bquant/Dialect/BQuant/Analysis/Signature.h"

#include "bquant/Dialect/BQuant/IR/Ops.h"
#include <numeric>

using namespace mlir;

namespace bquant {

static ElementType getElementType(Type type) {
  if (isa<FloatType>(type))
    return type.isF16()    ? ElementType::F16
           : type.isBF16() ? ElementType::BF16
           : type.isF32()  ? ElementType::F32
                           : ElementType::F64;
  return type.isInteger(8)    ? ElementType::I8
         : type.isInteger(16) ? ElementType::I16
         : type.isInteger(32) ? ElementType::I32
                              : ElementType::I64;
}

namespace {

/// Describes one argument or result.
class OperandBuffers {
public:
  OperandBuffers(func::FuncOp function, Shapes &shapes,
                 std::vector<Buffer> &buffers, bool isResult, unsigned position)
      : shapes(shapes), buffers(buffers), loc(function.getLoc()),
        attributes(isResult ? function.getResultAttrDict(position)
                            : function.getArgAttrDict(position)),
        common{isResult ? getResultName(function, position)
                        : getArgumentName(function, position),
               isResult, position} {}

  LogicalResult addDense(Value value, bool widens);
  LogicalResult addPlane(Value value, unsigned plane);

  GlobalArrays arrays;

private:
  Attribute getAttribute(StringRef name) const {
    return attributes ? attributes.get(name) : Attribute();
  }
  void applyStrides(GlobalArray &array, Attribute strides, StringRef name);
  LogicalResult add(GlobalArray array, Buffer buffer, Attribute tensor);

  Shapes &shapes;
  std::vector<Buffer> &buffers;
  Location loc;
  DictionaryAttr attributes;
  Buffer common;
};

} // namespace

void OperandBuffers::applyStrides(GlobalArray &array, Attribute strides,
                                  StringRef name) {
  if (auto given = dyn_cast_if_present<StridedLayoutAttr>(strides))
    for (auto [dim, stride] : llvm::enumerate(given.getStrides()))
      array.strides[dim] =
          (ShapedType::isDynamic(stride)
               ? shapes.addSymbol(name + "_stride" + Twine(dim))
               : stride) *
          array.getElementBytes();
}

/// Whether each step along a dimension clears all that the dimensions with
/// smaller steps reach.
static Size isFreeOfOverlap(const GlobalArray &array) {
  Size isFree = 1;
  for (auto [dim, stride] : llvm::enumerate(array.strides)) {
    Size reach = array.getElementBytes();
    for (auto [other, step] : llvm::enumerate(array.strides))
      if (other != dim)
        reach = reach + atMost(step, stride) * (array.shape[other] - 1) * step;
    isFree = isFree * max(atMost(array.shape[dim], 1), atMost(reach, stride));
  }
  return max(isFree, equal(getVolume(array.shape), 0));
}

LogicalResult OperandBuffers::add(GlobalArray array, Buffer buffer,
                                  Attribute tensor) {
  if (buffer.isResult && getAttribute(kStridesAttrName) &&
      failed(shapes.require(loc, isFreeOfOverlap(array),
                            "the strides of '" + buffer.name +
                                "' must keep its elements from overlapping")))
    return failure();
  array.memory = {MemoryRef::Kind::Buffer, std::ssize(buffers)};
  buffer.shape.assign(array.shape.begin(), array.shape.end());
  buffer.strides.assign(array.strides.begin(), array.strides.end());
  buffer.bytes = array.getBytes();
  if (auto name = dyn_cast_if_present<StringAttr>(tensor))
    buffer.tensor = name.str();
  buffers.push_back(buffer);
  arrays.push_back(array);
  // The bytes are fewest when every dynamic size is 1.
  std::vector<int64_t> ones(shapes.getNames().size(), 1);
  if (!buffer.bytes.evaluate(ones, 1))
    return emitError(loc) << "'" << buffer.name << "' is over 2^63 bytes";
  return success();
}

LogicalResult OperandBuffers::addDense(Value value, bool widens) {
  Type element = cast<RankedTensorType>(value.getType()).getElementType();
  Type stored = widens && isa<FloatType>(element)
                    ? Float64Type::get(value.getContext())
                    : element;
  GlobalArray array = GlobalArray::getPacked(stored, shapes.get(value), shapes);
  applyStrides(array, getAttribute(kStridesAttrName), common.name);
  Buffer buffer = common;
  buffer.type = getElementType(stored);
  // Blocks are copied in whole pieces of 16 bytes.
  if (llvm::none_of(value.getUsers(), llvm::IsaPred<BitcastOp>))
    buffer.alignment = array.getRowAlignment();
  return add(array, buffer, getAttribute(kTensorAttrName));
}

LogicalResult OperandBuffers::addPlane(Value value, unsigned plane) {
  auto type = cast<QuantizedTensorType>(value.getType());
  const Plane &description = type.getFormat().planes[plane];
  Buffer buffer = common;
  buffer.plane = plane;
  if (type.getNumPlanes() > 1)
    buffer.name += "_" + description.name;
  GlobalArray array = getPackedPlane(type, plane, shapes.get(value), shapes);
  Attribute strides =
      getPlaneEntry(getAttribute(kStridesAttrName), description);
  applyStrides(array, strides, buffer.name);
  const Size &rowStride = array.strides.end()[-2];
  if (strides && failed(shapes.require(
                     loc, atMost(array.shape.back(), rowStride),
                     "the row stride " + shapes.describe(rowStride) + " of '" +
                         buffer.name + "' must be at least " +
                         shapes.describe(array.shape.back()) + " bytes")))
    return failure();
  return add(array, buffer,
             getPlaneEntry(getAttribute(kTensorAttrName), description));
}

FailureOr<Signature> getSignature(func::FuncOp function, Shapes &shapes,
                                  bool widensResults) {
  Signature signature;
  auto addOperands = [&](mlir::ValueRange values, bool areResults) {
    for (auto [position, value] : llvm::enumerate(values)) {
      OperandBuffers operand(function, shapes, signature.buffers, areResults,
                             position);
      if (auto type = dyn_cast<QuantizedTensorType>(value.getType())) {
        for (unsigned plane : llvm::seq(type.getNumPlanes()))
          if (failed(operand.addPlane(value, plane)))
            return failure();
      } else if (failed(operand.addDense(value, areResults && widensResults))) {
        return failure();
      }
      (areResults ? signature.results : signature.arguments)
          .push_back(operand.arrays);
    }
    return success();
  };
  if (failed(addOperands(function.getArguments(), false)) ||
      failed(
          addOperands(function.front().getTerminator()->getOperands(), true)))
    return failure();
  return signature;
}

LogicalResult Signature::addProduct(Value weights, Value sums, Shapes &shapes) {
  while (auto slice = weights.getDefiningOp<SliceOp>())
    weights = slice.getSource();
  if (auto argument = dyn_cast<BlockArgument>(weights))
    for (const GlobalArray &plane : arguments[argument.getArgNumber()])
      buffers[plane.memory.value.getValue()].isWeight = true;
  Size columns = getVolume(ArrayRef(shapes.get(sums)).drop_back());
  return shapes.require(sums.getLoc(), atMost(columns, kMaxDimension),
                        "the " + shapes.describe(columns) +
                            " columns of all batches must be at most " +
                            Twine(kMaxDimension));
}

} // namespace bquant
