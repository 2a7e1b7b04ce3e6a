//===- Layout.h - Where the blocks of a plane lie ---------------*- C++ -*-===//

#ifndef BQUANT_FORMAT_LAYOUT_H
#define BQUANT_FORMAT_LAYOUT_H

#include "bquant/Format/Format.h"
#include "llvm/ADT/Hashing.h"

#include <cstdint>

namespace bquant {

/// A plane's matrix of cells is padded to whole tiles. These are stored in
/// lines, each padded to whole bytes: rows of tiles, or columns if the layout
/// is K-major. `order` maps a row (dimension 0) and a column (dimension 1) of a
/// tile to a cell of its storage; several may share one. The default is plain
/// row-major.
struct Layout {
  int64_t tileRows = 1;
  int64_t tileColumns = 1;
  /// Null in the default layout.
  mlir::AffineExpr order;
  /// The cells that a tile stores: one more than the largest `order`.
  int64_t tileCells = 1;
  bool isKMajor = false;

  bool hasTiles() const { return tileRows > 1 || tileColumns > 1; }
  bool isRowMajor() const { return !hasTiles() && !isKMajor; }
  bool operator==(const Layout &) const = default;
};

inline llvm::hash_code hash_value(const Layout &layout) {
  return llvm::hash_combine(layout.tileRows, layout.tileColumns, layout.order,
                            layout.isKMajor);
}

/// The lines of one matrix of a plane, and the bytes of each. `Number` is an
/// integer, or an expression for one.
template <typename Number>
std::pair<Number, Number> getLines(const Format &format, const Plane &plane,
                                   const Layout &layout, Number rows,
                                   Number depth) {
  auto divideUp = [](const Number &count, int64_t size) {
    return (count + (size - 1)) / size;
  };
  Number columns = format.countCells(plane, depth);
  if (plane.kind == Plane::Kind::PerRun)
    columns = divideUp(rows * depth, plane.span);
  else if (plane.kind == Plane::Kind::Index)
    columns = depth;
  Number lines = plane.isMatrix() ? divideUp(rows, layout.tileRows) : 1,
         tiles = divideUp(columns, layout.tileColumns);
  if (layout.isKMajor)
    std::swap(lines, tiles);
  int64_t bits = layout.tileCells * plane.bits;
  return {lines,
          bits % 8 == 0 ? tiles * (bits / 8) : divideUp(tiles * bits, 8)};
}

} // namespace bquant

#endif // BQUANT_FORMAT_LAYOUT_H
