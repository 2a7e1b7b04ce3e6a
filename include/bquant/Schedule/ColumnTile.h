//===- ColumnTile.h - Planes that are staged in columns ---------*- C++ -*-===//
//
// A K-major plane, or one whose words pack several rows, has long runs of bytes
// only along its rows. So it is copied as it lies, and a thread collects the
// cells of its row from the stage.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_SCHEDULE_COLUMNTILE_H
#define BQUANT_SCHEDULE_COLUMNTILE_H

#include "bquant/Schedule/PlaneTile.h"

namespace bquant {

struct Geometry;

/// Whether threads decode `plane` from its columns, as they are stored.
bool isStagedInColumns(const Product &product, unsigned plane);

/// What the largest plane asks of a tile's rows, if it is staged in columns.
struct ColumnRows {
  explicit ColumnRows(const Product &product);

  /// The rows that fill a sector of memory.
  int64_t sector = 1;
  /// The most neighbours in a column that one load can take.
  int64_t mostTogether = 1;
  /// For each low bit of a row, the bit of its place in a column.
  llvm::SmallVector<unsigned> order;
};

/// Gives each thread rows that are neighbours in a column: sets `loadedRows`
/// and `warpOrder`.
void groupRows(Geometry &geometry, const ColumnRows &rows);

/// All but the offset, for a plane that is staged in columns.
PlaneTile getColumnTile(const Geometry &geometry, const ColumnRows &grouping,
                        unsigned plane);

} // namespace bquant

#endif // BQUANT_SCHEDULE_COLUMNTILE_H
