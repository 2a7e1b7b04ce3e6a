//===- TileSums.h - From a thread's sums to results -------------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_TILESUMS_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_TILESUMS_H

#include "Jobs.h"

namespace bquant {

/// A thread among those that multiply.
struct Multiplier {
  /// The one that runs `op`.
  Multiplier(Jobs &jobs, mlir::Operation *op);
  Val lane, warp;
  /// Its warp's group of rows, and its place among that group's warps.
  Val rowGroup, depthWarp;
  /// The slot of the tile that its rows belong to.
  Val slot = 0;
};

/// Adds up the sums of the lanes and warps that share rows, and runs the
/// epilogue or leaves partial sums for it. `copy` picks among the copies of
/// scratch memory.
void finishTile(Jobs &jobs, const Multiplier &self,
                const Assignment &assignment, Val firstRow, Vals sums,
                Val copy);

/// In one column of a tile: the sums of a row, or of a run of them, by row and
/// then by stream.
struct ColumnSums {
  Val tileColumn;
  Vals sums;
};

/// Runs the epilogue on some columns of a row, or leaves them as partial sums.
/// A column may be given twice.
void emitResults(Jobs &jobs, const Assignment &assignment, Val row,
                 llvm::ArrayRef<ColumnSums> columns);

/// Stores the results of an assignment whose expert id is out of range.
void finishMissing(Jobs &jobs, const Multiplier &self,
                   const Assignment &assignment);

/// Sums the parts of K of one result in order, and runs the epilogue. If that
/// mixes slots, a result is a token's row.
void addParts(Jobs &jobs, Val result);
/// Likewise for a run of rows in a tile of the last wave.
void addTail(Jobs &jobs, Val run);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_TILESUMS_H
