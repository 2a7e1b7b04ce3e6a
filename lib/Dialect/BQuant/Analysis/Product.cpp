//===- Product.cpp - A bquant.product, in numbers -------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Product.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace bquant {

static StoredMatrices describeMatrices(const QuantizedArray &array) {
  StoredMatrices matrices{
      &array.type.getFormat(), {}, array.firstRow, array.rowStep};
  for (auto [i, plane] : llvm::enumerate(array.planes))
    matrices.planes.push_back(
        {plane.memory, array.type.getLayout(i), plane.strides.end()[-2],
         plane.getStrideDivisor(plane.shape.size() - 2), plane.getBytes()});
  return matrices;
}

ArrayRef<Size> Product::getBatchShape() const {
  return ArrayRef(placement.shapes.get(op.getSums().front()))
      .drop_back(op.getIds() ? 1 : 2);
}

QuantizeOp Product::getOwnQuantize() const {
  return op.getInput().getDefiningOp<QuantizeOp>();
}

Product::Product(ProductOp op, const Placement &placement)
    : op(op), placement(placement) {
  const Shapes &shapes = placement.shapes;
  const Shape &shape = shapes.get(op.getSums().front());
  const Shape &weightShape = shapes.get(op.getWeights().front());
  Value input = op.getInput();
  batches = getVolume(getBatchShape());
  columns = op.getIds() ? 1 : shape.end()[-2];
  rows = shape.back();
  depth = shapes.get(input).back();
  if (!depth.getConstant())
    depth = shapes.exposeBlocks(weightShape.back());

  for (Value value : op.getWeights()) {
    const QuantizedArray &array = placement.storage.quantized.at(value);
    weights.push_back(describeMatrices(array));
    computesWeights |= array.isComputed;
  }
  if (op.getIds())
    experts = weightShape.front();

  if (QuantizeOp quantize = getOwnQuantize()) {
    activationType = getElementTypeOrSelf(quantize.getInput());
    activationFormat = &quantize.getType().getFormat();
  } else if (isa<QuantizedTensorType>(input.getType())) {
    storedActivations = describeMatrices(placement.storage.quantized.at(input));
    activationFormat = storedActivations->format;
  } else {
    activationType = getElementTypeOrSelf(input);
  }
}

LogicalResult
forEachProduct(func::FuncOp function,
               function_ref<LogicalResult(const Product &)> visit) {
  FailureOr<Placement> placement = Placement::get(function);
  return success(succeeded(placement) &&
                 llvm::all_of(function.getOps<ProductOp>(), [&](ProductOp op) {
                   return succeeded(visit(Product(op, *placement)));
                 }));
}

} // namespace bquant
