//===- Storage.cpp - Where a tensor lies in memory ------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Storage.h"

#include "bquant/Dialect/BQuant/IR/Ops.h"
#include <numeric>

using namespace mlir;

namespace bquant {

static constexpr int64_t kWidestAccess = 16;

MemoryRef reserve(Size &total, const Size &bytes) {
  constexpr int64_t kAlignment = 256;
  MemoryRef memory{MemoryRef::Kind::Workspace, total};
  total = total + ceilDiv(bytes, kAlignment) * kAlignment;
  return memory;
}

GlobalArray GlobalArray::getPacked(Type element, const Shape &shape,
                                   const Shapes &shapes) {
  GlobalArray array{{}, element, shape, shape};
  Size stride = array.getElementBytes();
  for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
    array.strides[dim] = stride;
    stride = stride * shapes.exposeBlocks(shape[dim]);
  }
  return array;
}

Size GlobalArray::getBytes() const {
  Size bytes = getElementBytes(), isFilled = 1;
  for (auto [size, stride] : llvm::reverse(llvm::zip(shape, strides))) {
    if (stride.isSameAs(bytes)) {
      bytes = bytes * size;
      continue;
    }
    bytes = bytes + (size - 1) * stride;
    isFilled = isFilled * min(size, 1);
  }
  if (isFilled.getConstant() != 1 || !bytes.getConstant())
    return min(getVolume(shape), 1) * bytes;
  return bytes;
}

int64_t GlobalArray::getStrideDivisor(size_t dims) const {
  int64_t divisor = 0;
  for (size_t dim : llvm::seq(dims))
    if (shape[dim].getConstant() != 1)
      divisor = std::gcd(divisor, strides[dim].getKnownDivisor());
  return divisor;
}

int64_t GlobalArray::getRowAlignment() const {
  if (shape.empty() || strides.back().getConstant() != getElementBytes())
    return getElementBytes();
  return std::gcd(kWidestAccess, getStrideDivisor(shape.size() - 1));
}

GlobalArray getPackedPlane(QuantizedTensorType type, unsigned plane,
                           const Shape &shape, const Shapes &shapes) {
  const Format &format = type.getFormat();
  Shape bytes = shape;
  std::tie(bytes.end()[-2], bytes.back()) = getLines<Size>(
      format, format.planes[plane], type.getLayout(plane), shape.end()[-2],
      format.getCellElements(format.planes[plane]) == 1
          ? shapes.exposeBlocks(shape.back())
          : shape.back());
  return GlobalArray::getPacked(IntegerType::get(type.getContext(), 8), bytes,
                                shapes);
}

int64_t QuantizedArray::getCellAlignment(unsigned plane) const {
  int64_t bits = type.getFormat().planes[plane].bits;
  return bits % 8 == 0 ? std::gcd(planes[plane].getRowAlignment(), bits / 8)
                       : 1;
}

GlobalArrays getPackedArrays(Value tensor, const Shapes &shapes) {
  const Shape &shape = shapes.get(tensor);
  if (auto type = dyn_cast<QuantizedTensorType>(tensor.getType()))
    return llvm::map_to_vector<2>(
        llvm::seq(type.getNumPlanes()), [&](unsigned plane) {
          return getPackedPlane(type, plane, shape, shapes);
        });
  Type element = cast<RankedTensorType>(tensor.getType()).getElementType();
  if (element.isIndex() || element.isInteger(1))
    element = IntegerType::get(tensor.getContext(), element.isIndex() ? 64 : 8);
  return {GlobalArray::getPacked(element, shape, shapes)};
}

void Storage::add(Value tensor, const GlobalArrays &arrays,
                  const Shapes &shapes, bool isComputed) {
  if (auto type = dyn_cast<QuantizedTensorType>(tensor.getType()))
    quantized[tensor] = {.type = type,
                         .planes = arrays,
                         .depth = shapes.get(tensor).back(),
                         .isComputed = isComputed};
  else
    dense[tensor] = arrays.front();
}

void Storage::addView(Operation *op, const Shapes &shapes) {
  if (auto slice = dyn_cast<SliceOp>(op)) {
    QuantizedArray array = quantized.at(slice.getSource());
    array.firstRow += static_cast<int64_t>(slice.getFrom()) * array.rowStep;
    if (slice.getType().getRows() > 1)
      array.rowStep *= static_cast<int64_t>(slice.getStep());
    quantized[slice] = array;
    return;
  }
  auto bitcast = cast<BitcastOp>(op);
  const GlobalArray &source = dense.at(bitcast.getSource());
  GlobalArray bytes = getPackedArrays(bitcast, shapes).front();
  bytes.memory = source.memory;
  llvm::copy(llvm::drop_end(source.strides), bytes.strides.begin());
  add(bitcast, {bytes}, shapes, /*isComputed=*/true);
}

} // namespace bquant
