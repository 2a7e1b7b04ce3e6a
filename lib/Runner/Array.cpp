//===- Array.cpp - A strided array in host memory -------------------------===//

#include "bquant/Runner/Array.h"

#include "bquant/Runtime/Elements.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Parallel.h"
#include <bit>
#include <cstring>
#include <numeric>

using namespace llvm;

namespace bquant {

Array Array::describe(ElementType type, ArrayRef<int64_t> shape) {
  Array array{type, Extents(shape), Extents(shape.size()),
              getElementBytes(type)};
  for (size_t dim = shape.size(); dim--;) {
    array.strides[dim] = array.bytes;
    array.bytes *= shape[dim];
  }
  return array;
}

Error Array::allocate(int64_t alignment) {
  std::shared_ptr<WritableMemoryBuffer> memory =
      WritableMemoryBuffer::getNewUninitMemBuffer(alignment + bytes, "",
                                                  Align(2 * alignment));
  if (!memory)
    return createStringError(
        formatv("cannot allocate {0} bytes of host memory", bytes));
  auto *start = reinterpret_cast<uint8_t *>(memory->getBufferStart());
  data = std::shared_ptr<uint8_t>(memory, start + alignment);
  forEachPiece(bytes, 1 << 22, [&](int64_t begin, int64_t end) {
    std::memset(data.get() + begin, kPoison, end - begin);
  });
  return Error::success();
}

int64_t Array::getElementCount() const { return product_of(shape); }

int64_t Array::getRowCount() const {
  int64_t count = getElementCount();
  return count ? count / getRowLength() : 0;
}

uint8_t *Array::getAddress(int64_t index) const {
  uint8_t *address = data.get();
  for (size_t dim = shape.size(); dim--; index /= shape[dim])
    address += index % shape[dim] * strides[dim];
  return address;
}

template <typename T>
static T load(const uint8_t *address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename T>
static void store(uint8_t *address, T value) {
  std::memcpy(address, &value, sizeof value);
}

/// All values of a 16-bit float type; APFloat is too slow for each element.
static std::vector<double> tabulate(const fltSemantics &semantics) {
  std::vector<double> values(1 << 16);
  for (unsigned bits = 0; bits < values.size() / 2; ++bits) {
    values[bits] = APFloat(semantics, APInt(16, bits)).convertToDouble();
    values[bits | 0x8000] = -values[bits];
  }
  return values;
}

static double loadElement(ElementType type, const uint8_t *address) {
  switch (type) {
  case ElementType::U8:
    return *address;
  case ElementType::I8:
    return load<int8_t>(address);
  case ElementType::I16:
    return load<int16_t>(address);
  case ElementType::I32:
    return load<int32_t>(address);
  case ElementType::I64:
    return static_cast<double>(load<int64_t>(address));
  case ElementType::F16: {
    static const std::vector<double> halves = tabulate(APFloat::IEEEhalf());
    return halves[load<uint16_t>(address)];
  }
  case ElementType::BF16:
    return std::bit_cast<float>(uint32_t{load<uint16_t>(address)} << 16);
  case ElementType::F32:
    return load<float>(address);
  default:
    return load<double>(address);
  }
}

static uint16_t narrow(double value, const fltSemantics &semantics) {
  APFloat number(value);
  bool losesInfo = false;
  number.convert(semantics, APFloat::rmNearestTiesToEven, &losesInfo);
  return number.bitcastToAPInt().getZExtValue();
}

static void storeElement(ElementType type, uint8_t *address, double value) {
  switch (type) {
  case ElementType::F16:
    return store(address, narrow(value, APFloat::IEEEhalf()));
  case ElementType::BF16:
    return store(address, narrow(value, APFloat::BFloat()));
  case ElementType::F32:
    return store(address, static_cast<float>(value));
  case ElementType::F64:
    return store(address, value);
  default:
    auto integer = static_cast<int64_t>(value);
    std::memcpy(address, &integer, getElementBytes(type));
  }
}

/// Calls `visit(address, i)` for elements `index + i`, with `i` below `count`.
template <typename Visit>
static void walk(const Array &array, int64_t index, int64_t count,
                 Visit visit) {
  int64_t length = array.getRowLength();
  int64_t stride = array.strides.empty() ? 0 : array.strides.back();
  for (int64_t i = 0; i < count;) {
    uint8_t *address = array.getAddress(index + i);
    int64_t end = std::min(count, i + length - (index + i) % length);
    for (; i < end; ++i, address += stride)
      visit(address, i);
  }
}

void Array::read(int64_t index, MutableArrayRef<double> values) const {
  double *first = values.data();
  walk(*this, index, std::ssize(values), [&](uint8_t *address, int64_t i) {
    first[i] = loadElement(type, address);
  });
}

void Array::write(int64_t index, ArrayRef<double> values) const {
  const double *first = values.data();
  walk(*this, index, std::ssize(values), [&](uint8_t *address, int64_t i) {
    storeElement(type, address, first[i]);
  });
}

/// The elements that follow each other in memory, wherever a row starts.
static int64_t getContiguousElements(const Array &array) {
  int64_t count = 1;
  for (auto [size, stride] : reverse(zip(array.shape, array.strides))) {
    if (size != 1 && stride != count * getElementBytes(array.type))
      break;
    count *= size;
  }
  return count;
}

void Array::assign(const Array &source) const {
  int64_t run =
      std::gcd(getContiguousElements(*this), getContiguousElements(source));
  forEachPiece(getElementCount(), 1 << 16, [&](int64_t begin, int64_t end) {
    if (type != source.type) {
      std::vector<double> values(end - begin);
      source.read(begin, values);
      write(begin, values);
      return;
    }
    while (begin < end) {
      int64_t count = std::min(end - begin, run - begin % run);
      std::memcpy(getAddress(begin), source.getAddress(begin),
                  count * getElementBytes(type));
      begin += count;
    }
  });
}

std::string listSizes(ArrayRef<int64_t> shape) {
  return formatv("[{0}]", iterator_range(shape));
}

void forEachPiece(int64_t count, int64_t grain,
                  function_ref<void(int64_t, int64_t)> body) {
  auto runPiece = [&](int64_t piece) {
    body(piece * grain, std::min(count, (piece + 1) * grain));
  };
  if (count > grain)
    parallelFor(0, divideCeil(count, grain), runPiece);
  else if (count > 0)
    runPiece(0);
}

} // namespace bquant
