//===- Jobs.h - A kernel's view of the jobs ---------------------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_JOBS_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_JOBS_H

#include "bquant/Conversion/MapToLoops/ProductAccess.h"
#include "bquant/Dialect/Tile/Utils/TileBuilder.h"

namespace bquant {

struct Job {
  Val index;
  /// An i64; negative for the slots whose expert id is out of range.
  Val matrix;
  /// If its tiles hold several slots, the first's; each has its own matrix
  /// then.
  Val batch, firstColumn;
  /// How many columns of the tile exist.
  Val columns;
};

/// The part of one job that falls to a block. Rows are in the tiles' order.
struct Assignment {
  Job job;
  /// Its part of K. In waves: the place of its partial sums, or -1 for all of
  /// K.
  Val split;
  Val firstRow, endRow;
  Val firstChunk, endChunk;
  /// Whether it is the block's first.
  Val isFirst;
};

class Jobs {
public:
  Jobs(mlir::gpu::LaunchOp launch, const Variant &variant)
      : kernel(launch, variant), e(kernel.e), variant(variant),
        geometry(variant.geometry), access(kernel, geometry.product) {}

  Val getCount();
  Job get(Val index);

  /// What a `bquant_tile.assignment` says.
  Assignment read(mlir::Value job);

  /// The batch and the column of the result for a column of the job's tile.
  std::pair<Val, Val> locate(const Job &job, Val column);

  /// The row of the result at a place in the tiles' order, and whether that
  /// place is below `endRow` and no padding.
  std::pair<Val, Val> getRow(Val place, Val endRow);

  /// Where the packed activations of a chunk are in the workspace.
  Ptr getPackedChunk(const Job &job, Val chunk);

  /// As an i32.
  Val getSize(const Size &size) { return e.toI32(kernel.getSize(size)); }

  TileBuilder kernel;
  Emitter &e;
  const Variant &variant;
  const Geometry &geometry;
  ProductAccess access;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_JOBS_H
