//===- Array.h - A strided array in host memory -----------------*- C++ -*-===//

#ifndef BQUANT_RUNNER_ARRAY_H
#define BQUANT_RUNNER_ARRAY_H

#include "bquant/Runtime/Program.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"
#include <memory>

namespace bquant {

using Extents = llvm::SmallVector<int64_t, 4>;

/// Fills what a kernel has yet to write: NaN in every float type, -1 as an id.
inline constexpr uint8_t kPoison = 0xff;

/// Copies share their bytes. A *row* runs along the last dimension.
struct Array {
  ElementType type = ElementType::U8;
  Extents shape;
  /// In bytes.
  Extents strides;
  /// From the first byte to one past the last.
  int64_t bytes = 0;
  /// Null until allocated.
  std::shared_ptr<uint8_t> data;

  /// A row-major array without data. Its size must not overflow.
  static Array describe(ElementType type, llvm::ArrayRef<int64_t> shape);

  /// Gives it poisoned bytes of its own. Their address is a multiple of
  /// `alignment` and of no larger power of two, so assuming more is noticed.
  llvm::Error allocate(int64_t alignment = 16);

  int64_t getElementCount() const;
  int64_t getRowLength() const { return shape.empty() ? 1 : shape.back(); }
  /// Zero if there are no elements.
  int64_t getRowCount() const;
  /// The address of element `index`, counted in row-major order.
  uint8_t *getAddress(int64_t index) const;

  /// Reads or writes `values.size()` elements from `index` on, in row-major
  /// order. Floats round to nearest even; integers must fit.
  void read(int64_t index, llvm::MutableArrayRef<double> values) const;
  void write(int64_t index, llvm::ArrayRef<double> values) const;

  /// Takes the elements of `source`, which has as many, in row-major order.
  void assign(const Array &source) const;
};

/// Such as "[2, 4096]".
std::string listSizes(llvm::ArrayRef<int64_t> shape);

/// Calls `body(begin, end)` on all cores, for pieces of `[0, count)` that start
/// at multiples of `grain`.
void forEachPiece(int64_t count, int64_t grain,
                  llvm::function_ref<void(int64_t, int64_t)> body);

} // namespace bquant

#endif // BQUANT_RUNNER_ARRAY_H
