//===- Product.h - A bquant.product, in numbers -----------------*- C++ -*-===//
//
// Batch dimensions are flattened into one index. An expert-indexed product has
// a batch for each token and slot, of one column.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_PRODUCT_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_PRODUCT_H

#include "bquant/Dialect/BQuant/Analysis/Placement.h"
#include "bquant/Dialect/BQuant/Analysis/RowPlan.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"

namespace bquant {

struct StoredPlane {
  MemoryRef memory;
  Layout layout;
  /// Bytes from one line of the layout to the next.
  Size rowStride;
  /// A number that divides the offset of every matrix; 0 if there is just one.
  int64_t matrixAlignment = 0;
  /// The extent of the whole buffer, which starts on 16 bytes.
  Size bytes;
};

/// Quantized matrices in global memory. Row r of the product is row
/// `firstRow + r * rowStep` of a matrix, unless it comes in runs.
struct StoredMatrices {
  /// Whether they take whole tiles of `height` rows, as those are stored.
  bool takesWholeTiles(int64_t height) const {
    return rowStep == 1 && rowRun == 0 && firstRow % height == 0;
  }

  /// As threads decode it, with indexed planes spread, and as it is stored.
  const Format *format = nullptr, *storedFormat = nullptr;
  llvm::SmallVector<StoredPlane, 2> planes;
  int64_t firstRow = 0;
  int64_t rowStep = 1;
  /// If not zero: after each run of so many rows, as many are left out.
  int64_t rowRun = 0;
};

struct Product {
  /// It refers to `placement`.
  Product(ProductOp op, const Placement &placement);

  /// The dimensions of the sums that `batches` covers.
  llvm::ArrayRef<Size> getBatchShape() const;

  /// The `quantize` that the product does itself, or null.
  QuantizeOp getOwnQuantize() const;

  /// Whether neighbouring rows of the sums are neighbours in each output.
  bool keepsRowsTogether() const;

  /// The columns that one token has, as `Schedule::maxColumns` counts them.
  int64_t getTokenColumns() const;

  /// The dense activations that the prologue computes, or null.
  mlir::Value getDenseInput() const;

  /// Op classes have no const methods.
  mutable ProductOp op;
  const Placement &placement;

  const Epilogue &epilogue;
  RowPlan prologue;

  /// With pairs, `rows` counts those.
  Size batches, columns, rows, depth;

  /// One per stream; all have the same format and layouts. An epilogue that
  /// pairs rows gets the first and the second of each as two streams.
  llvm::SmallVector<StoredMatrices, 2> weights;
  /// Whether the preceding kernel may be writing the weights.
  bool computesWeights = false;
  /// The number of matrices, if ids choose among them.
  std::optional<Size> experts;

  /// f32, f16 or bf16: what the activations are, or are quantized from. Null
  /// for stored ones.
  mlir::Type activationType;
  /// The format of quantized activations, stored or not.
  const Format *activationFormat = nullptr;
  /// Absent if nothing quantizes, or the product itself does.
  std::optional<StoredMatrices> storedActivations;
};

/// What `Schedule::maxColumns` counts.
inline const Size &getScheduledColumns(const Product &product) {
  return product.experts ? product.batches : product.columns;
}

/// Visits the products of a function whose dispatches are formed, in the order
/// they run, until one fails. A product is valid only during its visit.
mlir::LogicalResult
forEachProduct(mlir::func::FuncOp function,
               llvm::function_ref<mlir::LogicalResult(const Product &)> visit);

/// Likewise, but a team at a time.
mlir::LogicalResult forEachTeam(
    mlir::func::FuncOp function,
    llvm::function_ref<mlir::LogicalResult(llvm::ArrayRef<Product>)> visit);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_PRODUCT_H
