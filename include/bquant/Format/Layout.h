//===- Layout.h - Where the blocks of a plane lie ---------------*- C++ -*-===//

#ifndef BQUANT_FORMAT_LAYOUT_H
#define BQUANT_FORMAT_LAYOUT_H

#include "mlir/IR/AffineExpr.h"
#include "llvm/ADT/Hashing.h"

#include <cstdint>

namespace bquant {

/// A matrix of cells, each one block's bytes in a plane, is padded to whole
/// tiles, and the tiles follow each other row by row. `order` maps a row
/// (dimension 0) and a column (dimension 1) of a tile to a cell of its storage;
/// several may share one. The default is plain row-major.
struct Layout {
  int64_t tileRows = 1;
  int64_t tileColumns = 1;
  /// Null in the default layout.
  mlir::AffineExpr order;
  /// The cells that a tile stores: one more than the largest `order`.
  int64_t tileCells = 1;

  bool isRowMajor() const { return tileRows == 1 && tileColumns == 1; }
  bool operator==(const Layout &) const = default;
};

inline llvm::hash_code hash_value(const Layout &layout) {
  return llvm::hash_combine(layout.tileRows, layout.tileColumns, layout.order);
}

} // namespace bquant

#endif // BQUANT_FORMAT_LAYOUT_H
