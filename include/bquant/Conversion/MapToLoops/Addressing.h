//===- Addressing.h - From indices to memory, inside a kernel ---*- C++ -*-===//
//
// Indices are non-negative i32 or i64 values, or literals.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_CONVERSION_MAPTOLOOPS_ADDRESSING_H
#define BQUANT_CONVERSION_MAPTOLOOPS_ADDRESSING_H

#include "bquant/Emit/KernelBuilder.h"
#include "bquant/Emit/Planes.h"

namespace bquant {

class Addressing {
public:
  explicit Addressing(KernelBuilder &kernel)
      : kernel(kernel), e(kernel.getEmitter()) {}

  /// The position of `indices` in row-major order, as an i64.
  Val flatten(llvm::ArrayRef<Val> indices, llvm::ArrayRef<Size> shape);
  Vals unflatten(Val position, llvm::ArrayRef<Size> shape);
  /// The indices in `to` of the element that has `indices` in `from`.
  Vals reshape(llvm::ArrayRef<Val> indices, llvm::ArrayRef<Size> from,
               llvm::ArrayRef<Size> to);
  /// The indices in `source` that a broadcast by integer ratios repeats at
  /// `indices` of `repeated`, for as many dimensions as `source` has.
  Vals unrepeat(llvm::ArrayRef<Val> indices, llvm::ArrayRef<Size> repeated,
                llvm::ArrayRef<Size> source);
  /// Whether an integer of either sign is from 0 to below `size`.
  Val isWithin(Val index, const Size &size);

  /// The i64 byte offset of `indices`, which may stop short of the rank.
  Val getOffset(const GlobalArray &array, llvm::ArrayRef<Val> indices);
  /// `count` elements along the last dimension, whose index is a multiple of
  /// `count`, a power of two.
  Vals load(const GlobalArray &array, llvm::ArrayRef<Val> indices,
            int64_t count);
  void store(const GlobalArray &array, llvm::ArrayRef<Val> indices,
             llvm::ArrayRef<Val> values);

  PlaneMatrix getMatrix(const QuantizedArray &array, unsigned plane,
                        llvm::ArrayRef<Val> batch);
  /// `count` elements of a row as `type`, from a multiple `k` of `count` on.
  /// `row` has an index for each dimension but the last.
  Vals decode(const QuantizedArray &array, llvm::ArrayRef<Val> row, Val k,
              int64_t count, mlir::Type type);

private:
  /// `size` in the type of `index`, since 64-bit division is slow.
  Val getDivisor(const Size &size, Val index);
  /// Calls `access` for each aligned vector that `count` elements make.
  void forEachVector(
      const GlobalArray &array, llvm::ArrayRef<Val> indices, int64_t count,
      llvm::function_ref<void(Ptr address, int64_t first, int64_t length)>
          access);

  KernelBuilder &kernel;
  Emitter &e;
};

} // namespace bquant

#endif // BQUANT_CONVERSION_MAPTOLOOPS_ADDRESSING_H
