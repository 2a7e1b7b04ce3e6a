//===- Storage.h - Where a tensor lies in memory ----------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_STORAGE_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_STORAGE_H

#include "bquant/Dialect/BQuant/Analysis/Shapes.h"
#include "bquant/Dialect/BQuant/IR/Types.h"
#include "bquant/Runtime/Program.h"

namespace bquant {

/// Global memory that a kernel can be handed: a buffer or part of the
/// workspace.
using MemoryRef = LaunchArgument;

/// Adds `bytes` to a workspace of `total` bytes, aligned to 256.
MemoryRef reserve(Size &total, const Size &bytes);

/// An array in global memory: a dense tensor, or a plane as an array of bytes
/// whose last dimension is a line of its layout.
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

/// One array for a dense tensor, and one for each plane of a quantized one.
using GlobalArrays = llvm::SmallVector<GlobalArray, 2>;

/// The arrays that hold `tensor` without gaps. They have no memory yet.
GlobalArrays getPackedArrays(mlir::Value tensor, const Shapes &shapes);

/// Row r of a matrix is row `firstRow + r * rowStep` of the planes.
struct QuantizedArray {
  QuantizedTensorType type;
  GlobalArrays planes;
  /// K.
  Size depth = 0;
  int64_t firstRow = 0;
  int64_t rowStep = 1;
  /// Whether a kernel in flight may be writing it, whatever the caller says of
  /// the weights.
  bool isComputed = false;

  /// The power of two, at most 16, that each cell of `plane` starts on.
  int64_t getCellAlignment(unsigned plane) const;
};

/// The values that are in memory so far.
struct Storage {
  llvm::DenseMap<mlir::Value, GlobalArray> dense;
  llvm::DenseMap<mlir::Value, QuantizedArray> quantized;

  void add(mlir::Value tensor, const GlobalArrays &arrays, const Shapes &shapes,
           bool isComputed);
  /// Adds the result of a `bquant.slice` or `bquant.bitcast` of a stored value.
  void addView(mlir::Operation *op, const Shapes &shapes);
};

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_STORAGE_H
