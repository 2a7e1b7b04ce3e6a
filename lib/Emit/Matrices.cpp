//===- Matrices.cpp - Cooperative matrices of int8 ------------------------===//

#include "bquant/Emit/Matrices.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace bquant {

// Floats pass as their bits, since only matrices of one type are sure to share
// their order.
Type Matrices::getResultType() {
  return gpu::MMAMatrixType::get({rows, columns}, e.builder.getI32Type(),
                                 "COp");
}

Value Matrices::load(Type type, Ptr first, int64_t stride, bool isByColumn) {
  return e.create<gpu::SubgroupMmaLoadMatrixOp>(
      type, first.buffer, e.getIndex(first), e.builder.getIndexAttr(stride),
      isByColumn ? e.builder.getUnitAttr() : UnitAttr());
}

Value Matrices::loadRows(Ptr first, int64_t stride) {
  Type byte = e.builder.getIntegerType(8, /*isSigned=*/true);
  return load(gpu::MMAMatrixType::get({rows, depth}, byte, "AOp"), first,
              stride, /*isByColumn=*/false);
}

Value Matrices::loadColumns(Ptr first, int64_t stride) {
  Type byte = e.builder.getIntegerType(8, /*isSigned=*/true);
  return load(gpu::MMAMatrixType::get({depth, columns}, byte, "BOp"), first,
              stride, /*isByColumn=*/true);
}

Vals Matrices::getElements(Value result) {
  Vals elements;
  for (int64_t i : llvm::seq(getLength()))
    elements.push_back(e.wrap(e.create<gpu::SubgroupMmaExtractThreadLocalOp>(
        e.builder.getI32Type(), result,
        e.constant(e.builder.getIndexType(), i).get())));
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

void Matrices::storeColumns(ArrayRef<Val> elements, Ptr first, int64_t stride) {
  Value result = e.create<gpu::SubgroupMmaConstantMatrixOp>(getResultType(),
                                                            e.i32(0).get());
  for (int64_t i : llvm::seq(getLength())) {
    Value bits = e.asI32(elements[i]).get();
    result = e.create<gpu::SubgroupMmaInsertThreadLocalOp>(
        getResultType(), bits, result,
        e.constant(e.builder.getIndexType(), i).get());
  }
  e.create<gpu::SubgroupMmaStoreMatrixOp>(
      result, first.buffer, e.getIndex(first), e.builder.getIndexAttr(stride),
      e.builder.getUnitAttr());
}

} // namespace bquant
