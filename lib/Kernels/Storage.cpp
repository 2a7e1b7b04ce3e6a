//===- Storage.cpp - Where a tensor lies in memory ------------------------===//

#include "Storage.h"

#include <numeric>

using namespace mlir;

namespace bquant {

static constexpr int64_t kWidestAccess = 16;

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
  const Layout &layout = type.getLayout(plane);
  Shape bytes = shape;
  bytes.end()[-2] = ceilDiv(shape.end()[-2], layout.tileRows);
  Size blocks = format.block == 1 ? shapes.exposeBlocks(shape.back())
                                  : shape.back() / format.block;
  bytes.back() = ceilDiv(blocks, layout.tileColumns) *
                 (layout.tileCells * format.planes[plane].bytes);
  return GlobalArray::getPacked(IntegerType::get(type.getContext(), 8), bytes,
                                shapes);
}

int64_t QuantizedArray::getCellAlignment(unsigned plane) const {
  return std::gcd(planes[plane].getRowAlignment(),
                  type.getFormat().planes[plane].bytes);
}

} // namespace bquant
