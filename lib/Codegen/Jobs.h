//===- Jobs.h - How blocks share a product ----------------------*- C++ -*-===//
//
// A job multiplies one matrix by one tile of columns. All rows of all jobs,
// once for each part of K, form one sequence, and each block takes an equal run
// of it.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CODEGEN_JOBS_H
#define BQUANT_LIB_CODEGEN_JOBS_H

#include "Geometry.h"

namespace bquant {

/// One schedule's launches, and the workspace that they pass data through.
struct ProductPlan {
  const Geometry &geometry;
  /// 1 if this schedule serves the call, else 0.
  Size isChosen;
  MemoryRef expertGroups, packedActivations, partialSums;

  Size getColumnTiles() const;
  /// With expert groups, an upper bound.
  Size getJobs() const;
  /// The rows, padded to whole permutations, and in the runs that stay
  /// together.
  Size getPaddedRows() const;
  Size getGranules() const;
  /// The granules of all jobs and parts of K.
  Size getWork() const;
  Size getBlocks() const;
};

struct Job {
  Val index;
  /// An i64; negative for the slots whose expert id is out of range.
  Val matrix;
  Val batch, firstColumn;
  /// How many columns of the tile exist.
  Val columns;
};

/// The part of one job that falls to a block. Rows are in the tiles' order.
struct Assignment {
  Job job;
  Val split;
  Val firstRow, endRow;
  Val firstChunk, endChunk;
  /// Whether it is the block's first.
  Val isFirst;
};

/// A kernel's view of the jobs.
class Jobs {
public:
  Jobs(KernelBuilder &kernel, const ProductPlan &plan);

  Val getCount();
  Job get(Val index);
  /// The batch and the column of the result for a column of the job's tile.
  std::pair<Val, Val> locate(const Job &job, Val column);

  /// Runs `body` on each of this block's assignments, threading `state`.
  Vals forEachAssignment(
      llvm::ArrayRef<Val> state,
      llvm::function_ref<Vals(const Assignment &, llvm::ArrayRef<Val>)> body);

  /// The row of the result at a place in the tiles' order, and whether that
  /// place is below `endRow` and no padding.
  std::pair<Val, Val> getRow(Val place, Val endRow);
  /// The elements of each row in `chunk`.
  Val getChunkDepth(Val chunk);

  Val getSize(const Size &size) { return e.toI32(kernel.getSize(size)); }

  KernelBuilder &kernel;
  Emitter &e;
  const ProductPlan &plan;
  const Geometry &geometry;
  std::unique_ptr<ProductAccess> access;

private:
  /// The first granule of this block's run, and how many it has; both i64.
  std::pair<Val, Val> getRun();
};

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_JOBS_H
