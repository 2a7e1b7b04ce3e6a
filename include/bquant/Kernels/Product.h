//===- Product.h - A contraction, as its kernel sees it ---------*- C++ -*-===//
//
// Read from the linalg form: one contraction, or several that share their
// activations and an epilogue. Batch dimensions are flattened into one index;
// an expert-indexed product has a batch per token and slot, of one column.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_KERNELS_PRODUCT_H
#define BQUANT_KERNELS_PRODUCT_H

#include "bquant/Format/Format.h"
#include "bquant/Format/Layout.h"
#include "bquant/Kernels/KernelBuilder.h"

#include <functional>
#include <memory>

namespace bquant {

struct StoredPlane {
  MemoryRef memory;
  Layout layout;
  /// Bytes from one row (of tiles, in a tiled layout) to the next.
  Size rowStride;
  /// A number that divides the offset of every matrix; 0 if there is just one.
  int64_t matrixAlignment = 0;
  /// The extent of the whole buffer, which starts on 16 bytes.
  Size bytes;
};

/// Quantized matrices in global memory. Row r of the product is row
/// `firstRow + r * rowStep` of a matrix.
struct StoredMatrices {
  const Format *format = nullptr;
  llvm::SmallVector<StoredPlane, 2> planes;
  int64_t firstRow = 0;
  int64_t rowStep = 1;
};

/// What a product's kernel asks of the IR around the contraction. Indices are
/// i32 or i64 and in range.
class ProductAccess {
public:
  virtual ~ProductAccess() = default;

  /// The flat index (i64) of the matrix of weights that `batch` uses. For
  /// experts this loads the id, and is -1 if that is out of range.
  virtual Val getMatrix(Val batch) = 0;
  /// The byte offset (i64) of `matrix` in a plane of `weights[stream]`.
  virtual Val getMatrixOffset(unsigned stream, unsigned plane, Val matrix) = 0;

  /// `count` activations from `k` on, as f32; before quantization if the
  /// product quantizes them. `k` is a multiple of `count`, a power of two.
  virtual Vals loadActivations(Val batch, Val column, Val k,
                               unsigned count) = 0;
  /// The f32 tensor scale of a product that quantizes, if it has one.
  virtual std::optional<Val> loadQuantizationScale() = 0;
  /// The byte offset (i64) of the matrix of stored activations for `batch`, and
  /// the row in it that holds `column`, with `firstRow` and `rowStep` applied.
  virtual Val getActivationOffset(unsigned plane, Val batch) = 0;
  virtual Val getActivationRow(Val batch, Val column) = 0;

  /// One element of the product, with an f32 sum for each stream.
  struct Element {
    Val batch, column, row;
    Vals sums;
  };
  /// Runs the epilogue on `elements` and stores its results. It reads all that
  /// it needs before it stores any, so an element may be given twice.
  virtual void finish(llvm::ArrayRef<Element> elements) = 0;
  /// Stores what the IR says for an expert id that is out of range.
  virtual void finishMissing(Val batch, Val row) = 0;
};

struct Product {
  /// The `linalg` contraction that carries the schedule.
  mlir::Operation *contraction = nullptr;
  /// The contractions of the other streams.
  llvm::SmallVector<mlir::Operation *, 1> siblings;
  Size batches, columns, rows, depth;

  /// One per stream; all have the same format and layouts.
  llvm::SmallVector<StoredMatrices, 2> weights;
  /// Whether an earlier kernel of the same function writes the weights.
  bool computesWeights = false;
  /// The number of matrices, if ids choose among them.
  std::optional<Size> experts;

  /// f32, f16 or bf16: what the activations are, or are quantized from. Null
  /// for stored ones.
  mlir::Type activationType;
  /// The format of quantized activations, stored or not.
  const Format *activationFormat = nullptr;
  /// Absent if nothing quantizes, or the product itself does. It can if a group
  /// is a power of two from 8 to 256 elements.
  std::optional<StoredMatrices> storedActivations;

  std::function<std::unique_ptr<ProductAccess>(KernelBuilder &)> access;
};

/// What `Schedule::maxColumns` counts.
inline const Size &getScheduledColumns(const Product &product) {
  return product.experts ? product.batches : product.columns;
}

} // namespace bquant

#endif // BQUANT_KERNELS_PRODUCT_H
