//===- Product.cpp - A bquant.product, in numbers -------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Product.h"

#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Format/Indexing.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace bquant {

static StoredMatrices describeMatrices(const QuantizedArray &array) {
  const Format *stored = &array.type.getFormat(), *decoded = stored;
  if (stored->findIndexPlane())
    decoded =
        &FormatAttr::get(array.type.getContext(), spreadIndexedPlanes(*stored))
             .getFormat();
  StoredMatrices matrices{decoded, stored, {}, array.firstRow, array.rowStep};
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

bool Product::keepsRowsTogether() const {
  return !epilogue.pairDistance &&
         llvm::all_of(op.getOutputs(), [&](Value output) {
           const Shape &shape = placement.shapes.get(output);
           return placement.getWritten(output) == output && !shape.empty() &&
                  shape.back().isSameAs(rows);
         });
}

int64_t Product::getTokenColumns() const {
  constexpr int64_t kTypicalSlots = 4;
  return experts
             ? std::max<int64_t>(
                   getBatchShape().back().getConstant().value_or(kTypicalSlots),
                   1)
             : 1;
}

Value Product::getDenseInput() const {
  if (QuantizeOp quantize = getOwnQuantize())
    return quantize.getInput();
  return isa<RankedTensorType>(op.getInput().getType()) ? op.getInput()
                                                        : Value();
}

static SmallVector<StoredMatrices, 2> splitPairs(StoredMatrices first,
                                                 int64_t distance) {
  int64_t apart = distance * first.rowStep;
  if (distance == 1)
    first.rowStep *= 2;
  else
    first.rowRun = distance;
  StoredMatrices second = first;
  second.firstRow += apart;
  return {first, second};
}

Product::Product(ProductOp op, const Placement &placement)
    : op(op), placement(placement), epilogue(placement.epilogues.at(op)) {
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
  if (epilogue.pairDistance) {
    weights = splitPairs(weights.front(), epilogue.pairDistance);
    rows = rows / 2;
  }
  if (Value dense = getDenseInput())
    prologue = RowPlan::forPrologue(
        dense, shapes, [&](Value value) { return placement.isStored(value); });
  prologue.narrowShuffles(getRecordedTarget(op).subgroup);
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
forEachTeam(func::FuncOp function,
            function_ref<LogicalResult(ArrayRef<Product>)> visit) {
  FailureOr<Placement> placement = Placement::get(function);
  if (failed(placement))
    return failure();
  for (ProductOp first : function.getOps<ProductOp>()) {
    if (first.getBeside())
      continue;
    std::vector<Product> team;
    for (Operation *op : getTeam(first))
      team.emplace_back(cast<ProductOp>(op), *placement);
    if (failed(visit(team)))
      return failure();
  }
  return success();
}

LogicalResult
forEachProduct(func::FuncOp function,
               function_ref<LogicalResult(const Product &)> visit) {
  return forEachTeam(function, [&](ArrayRef<Product> team) {
    return success(llvm::all_of(
        team, [&](const Product &it) { return succeeded(visit(it)); }));
  });
}

} // namespace bquant
