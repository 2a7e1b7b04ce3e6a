//===- Storage.h - Where a tensor lies in memory ----------------*- C++ -*-===//

#ifndef BQUANT_LIB_KERNELS_STORAGE_H
#define BQUANT_LIB_KERNELS_STORAGE_H

#include "bquant/IR/Types.h"
#include "bquant/Kernels/KernelBuilder.h"
#include "bquant/Kernels/Shapes.h"

namespace bquant {

/// An array in global memory: a dense tensor, or a plane as an array of bytes
/// whose last dimension is a row (of tiles, in a tiled layout).
struct GlobalArray {
  MemoryRef memory;
  mlir::Type element;
  Shape shape;
  /// In bytes.
  Shape strides;

  /// An array without gaps.
  static GlobalArray getPacked(mlir::Type element, const Shape &shape,
                               const Shapes &shapes);

  int64_t getElementBytes() const {
    return element.getIntOrFloatBitWidth() / 8;
  }
  /// From the first byte to one past the last.
  Size getBytes() const;
  /// A number that divides all offsets along the first `dims` dimensions.
  int64_t getStrideDivisor(size_t dims) const;
  /// The power of two, at most 16, that every row starts on.
  int64_t getRowAlignment() const;
};

/// The packed array of one plane of a tensor of that `shape`.
GlobalArray getPackedPlane(QuantizedTensorType type, unsigned plane,
                           const Shape &shape, const Shapes &shapes);

/// Row r of a matrix is row `firstRow + r * rowStep` of the planes.
struct QuantizedArray {
  QuantizedTensorType type;
  llvm::SmallVector<GlobalArray, 2> planes;
  int64_t firstRow = 0;
  int64_t rowStep = 1;
  /// Whether a kernel of this function writes it.
  bool isComputed = false;

  /// The power of two, at most 16, that each cell of `plane` starts on.
  int64_t getCellAlignment(unsigned plane) const;
};

/// The values that are in memory so far.
struct Storage {
  llvm::DenseMap<mlir::Value, GlobalArray> dense;
  llvm::DenseMap<mlir::Value, QuantizedArray> quantized;
};

} // namespace bquant

#endif // BQUANT_LIB_KERNELS_STORAGE_H
