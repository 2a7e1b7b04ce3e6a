//===- Addressing.cpp - From indices to memory, inside a kernel -----------===//

#include "bquant/Conversion/MapToLoops/Addressing.h"

#include "bquant/Emit/Terms.h"
#include <numeric>

using namespace mlir;

namespace bquant {

Val Addressing::getDivisor(const Size &size, Val index) {
  // Where a size is zero there is no index, but the code must stay defined.
  Val divisor = kernel.getSize(max(size, 1));
  return index.get() ? e.convert(divisor, index.getType()) : divisor;
}

Val Addressing::flatten(ArrayRef<Val> indices, ArrayRef<Size> shape) {
  Val position = e.i64(0);
  for (auto [dim, index] : llvm::enumerate(indices))
    position =
        dim ? position * kernel.getSize(shape[dim]) + index : e.toI64(index);
  return position;
}

Vals Addressing::unflatten(Val position, ArrayRef<Size> shape) {
  Vals indices(shape.size(), 0);
  for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
    if (getVolume(shape.take_front(dim)).getConstant() == 1) {
      indices[dim] = position;
      break;
    }
    Val size = getDivisor(shape[dim], position);
    Val rest = position / size;
    indices[dim] = position - rest * size;
    position = rest;
  }
  return indices;
}

Vals Addressing::reshape(ArrayRef<Val> indices, ArrayRef<Size> from,
                         ArrayRef<Size> to) {
  if (to.empty())
    return {};
  auto withLast = [](Vals front, Val last) {
    front.push_back(last);
    return front;
  };
  if (to.back().getConstant() == 1)
    return withLast(reshape(indices, from, to.drop_back()), 0);
  if (!from.empty() && from.back().getConstant() == 1)
    return reshape(indices.drop_back(), from.drop_back(), to);
  if (!from.empty() && from.back().isSameAs(to.back()))
    return withLast(
        reshape(indices.drop_back(), from.drop_back(), to.drop_back()),
        indices.back());
  return unflatten(flatten(indices, from), to);
}

Vals Addressing::unrepeat(ArrayRef<Val> indices, ArrayRef<Size> repeated,
                          ArrayRef<Size> source) {
  Vals original;
  for (auto [index, whole, size] : llvm::zip(indices, repeated, source)) {
    if (size.getConstant() == 1)
      original.push_back(0);
    else if (size.isSameAs(whole))
      original.push_back(index);
    else
      original.push_back(index / getDivisor(whole / size, index));
  }
  return original;
}

Val Addressing::isWithin(Val index, const Size &size) {
  index = e.toI64(index);
  Val isNatural = index >= 0;
  return isNatural & (index < kernel.getSize(size));
}

Val Addressing::getOffset(const GlobalArray &array, ArrayRef<Val> indices) {
  Val offset = e.i64(0);
  for (auto [index, size, stride] :
       llvm::zip(indices, array.shape, array.strides))
    if (size.getConstant() != 1)
      offset = offset + kernel.getSize(stride) * index;
  return offset;
}

void Addressing::forEachVector(
    const GlobalArray &array, ArrayRef<Val> indices, int64_t count,
    function_ref<void(Ptr, int64_t, int64_t)> access) {
  Ptr start = kernel.getMemory(array.memory) + getOffset(array, indices);
  int64_t length =
      std::min(count, array.getRowAlignment() / array.getElementBytes());
  for (int64_t i = 0; i < count; i += length)
    access(i ? start + kernel.getSize(array.strides.back()) * i : start, i,
           length);
}

Vals Addressing::load(const GlobalArray &array, ArrayRef<Val> indices,
                      int64_t count) {
  Vals values;
  forEachVector(
      array, indices, count, [&](Ptr address, int64_t, int64_t length) {
        int64_t bytes = length * array.getElementBytes();
        if (length == 1)
          values.push_back(e.load(array.element, address, bytes));
        else
          values.append(e.getElements(
              e.load(VectorType::get(length, array.element), address, bytes)));
      });
  return values;
}

void Addressing::store(const GlobalArray &array, ArrayRef<Val> indices,
                       ArrayRef<Val> values) {
  forEachVector(array, indices, std::ssize(values),
                [&](Ptr address, int64_t first, int64_t length) {
                  Vals part;
                  for (Val value : values.slice(first, length))
                    part.push_back(e.convert(value, array.element));
                  e.store(length == 1 ? part.front() : e.makeVector(part),
                          address, length * array.getElementBytes());
                });
}

PlaneMatrix Addressing::getMatrix(const QuantizedArray &array, unsigned plane,
                                  ArrayRef<Val> batch) {
  const GlobalArray &bytes = array.planes[plane];
  const Format &format = array.type.getFormat();
  return {e,
          format,
          format.planes[plane],
          array.type.getLayout(plane),
          kernel.getMemory(bytes.memory) + getOffset(bytes, batch),
          kernel.getSize(bytes.strides.end()[-2]),
          array.getCellAlignment(plane),
          format.planes[plane].isMatrix() ? 0 : kernel.getSize(array.depth)};
}

Vals Addressing::decode(const QuantizedArray &array, ArrayRef<Val> row, Val k,
                        int64_t count, Type type) {
  const Format &format = array.type.getFormat();
  std::optional<unsigned> index = format.findIndexPlane();
  std::vector<PlaneMatrix> planes;
  for (unsigned plane : llvm::seq(array.type.getNumPlanes()))
    planes.push_back(getMatrix(array, plane, row.drop_back()));
  Val stored = row.back() * array.rowStep + array.firstRow;
  int64_t run = index ? 1 : std::gcd(count, format.block);
  Vals values;
  for (int64_t done = 0; done < count; done += run) {
    // Whole runs, so that the low bits of each element's index are known.
    Val runs = k / run + done / run;
    Val block = runs / (format.block / run),
        named = index ? loadBlockIndex(planes[*index], runs) : block;
    auto readField = [&](const Term &field, Val bit) {
      const PlaneMatrix &matrix = planes[field.source];
      return loadField(matrix, field, bit, stored,
                       matrix.plane.isIndexed ? named : block);
    };
    auto placeTable = [&](ArrayRef<uint8_t> bytes) {
      return kernel.getConstantData(bytes);
    };
    Val first = e.toI32(runs % (format.block / run)) * run;
    values.append(
        emitElements(e, format, first, run, type, {readField, placeTable}));
  }
  return values;
}

} // namespace bquant
