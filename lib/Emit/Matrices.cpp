//===- Matrices.cpp - Cooperative matrices --------------------------------===//

#include "bquant/Emit/Matrices.h"

#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace bquant {

// Beside integer sums, floats pass as their bits, since only matrices of one
// type are sure to share their order.
Type Matrices::getSumType() {
  return operand.isInteger() ? Type(e.builder.getI32Type())
                             : e.builder.getF32Type();
}

Type Matrices::getResultType() {
  return gpu::MMAMatrixType::get({rows, columns}, getSumType(), "COp");
}

Value Matrices::load(Type type, Ptr first, int64_t stride, bool isByColumn) {
  return e.create<gpu::SubgroupMmaLoadMatrixOp>(
      type, first.buffer, e.getIndex(first), e.builder.getIndexAttr(stride),
      isByColumn ? e.builder.getUnitAttr() : UnitAttr());
}

Value Matrices::loadOperand(Ptr first, int64_t stride, bool isRight) {
  std::array shape = {isRight ? depth : rows, isRight ? columns : depth};
  if (!operand.isInteger())
    return e.create<LoadHalvesOp>(RankedTensorType::get(shape, operand),
                                  first.buffer, e.getIndex(first), stride,
                                  isRight);
  Type byte = e.builder.getIntegerType(8, /*isSigned=*/true);
  return load(gpu::MMAMatrixType::get(shape, byte, isRight ? "BOp" : "AOp"),
              first, stride, isRight);
}

Value Matrices::loadRows(Ptr first, int64_t stride) {
  return loadOperand(first, stride, /*isRight=*/false);
}

Value Matrices::loadColumns(Ptr first, int64_t stride) {
  return loadOperand(first, stride, /*isRight=*/true);
}

Vals Matrices::getElements(Value result) {
  Vals elements;
  for (int64_t i : llvm::seq(getLength()))
    elements.push_back(e.wrap(e.create<gpu::SubgroupMmaExtractThreadLocalOp>(
        getSumType(), result, e.constant(e.builder.getIndexType(), i).get())));
  return elements;
}

Vals Matrices::spread(Ptr list, bool overRows) {
  return llvm::map_to_vector(
      getElements(load(getResultType(), list, /*stride=*/0, overRows)),
      [&](Val bits) { return e.asF32(bits); });
}

Vals Matrices::multiply(ArrayRef<Value> lefts, ArrayRef<Value> rights,
                        Val start) {
  Value result =
      e.create<gpu::SubgroupMmaConstantMatrixOp>(getResultType(), start.get());
  for (auto [left, right] : llvm::zip_equal(lefts, rights))
    result = e.create<gpu::SubgroupMmaComputeOp>(left, right, result,
                                                 UnitAttr(), UnitAttr());
  return getElements(result);
}

Value Matrices::makeResult(ArrayRef<Val> elements) {
  Value result = e.create<gpu::SubgroupMmaConstantMatrixOp>(
      getResultType(), e.constant(getSumType(), 0).get());
  for (int64_t i : llvm::seq(getLength())) {
    Value element = e.bitcast(elements[i], getSumType()).get();
    result = e.create<gpu::SubgroupMmaInsertThreadLocalOp>(
        getResultType(), element, result,
        e.constant(e.builder.getIndexType(), i).get());
  }
  return result;
}

Value Matrices::addProduct(Value result, Value left, Value right) {
  return e.create<MultiplyHalvesOp>(result.getType(), left, right, result);
}

void Matrices::storeColumns(ArrayRef<Val> elements, Ptr first, int64_t stride) {
  Value result = makeResult(elements);
  e.create<gpu::SubgroupMmaStoreMatrixOp>(
      result, first.buffer, e.getIndex(first), e.builder.getIndexAttr(stride),
      e.builder.getUnitAttr());
}

} // namespace bquant
