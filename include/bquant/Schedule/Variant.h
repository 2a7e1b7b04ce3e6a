//===- Variant.h - One schedule's share of the work -------------*- C++ -*-===//
//
// A job multiplies one matrix by one tile of columns. All rows of all jobs,
// once for each part of K, form one sequence, and each block takes an equal run
// of it.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_SCHEDULE_VARIANT_H
#define BQUANT_SCHEDULE_VARIANT_H

#include "bquant/Dialect/Tile/IR/Ops.h"
#include "bquant/Schedule/Waves.h"

namespace bquant {

/// A `bquant_tile.variant`, in numbers.
struct Variant {
  /// Checks the schedule, the kernels and any workspace of `op`.
  static mlir::FailureOr<Variant> get(tile::VariantOp op, GeometryCache &cache);

  Geometry geometry;
  int64_t firstColumn = 1;
  /// Its SMs on a typical card, or zero if it has all.
  int64_t share = 0;
  /// The workspace that its kernels pass data through, in a launcher.
  MemoryRef expertGroups, packedActivations, partialSums;

  /// 1 if it serves the call, else 0.
  Size isChosen() const;

  bool hasPackingKernel() const {
    return geometry.schedule.packing != Packing::Fused;
  }
  bool hasAddingKernel() const {
    return geometry.leavesSums() || geometry.dividesTail();
  }

  /// The launch of one of its kernels.
  Launch getLaunch(llvm::StringRef role, const Size &blocks,
                   int64_t threads) const;

  Size getColumnTiles() const;
  /// With expert groups, an upper bound.
  Size getJobs() const;
  /// The rows, padded to whole permutations, and in the runs that stay
  /// together.
  Size getPaddedRows() const;
  Size getGranules() const;
  /// The granules of all jobs and parts of K.
  Size getWork() const;
  /// The blocks that can run at once.
  Size getSlots() const;
  Size getBlocks() const;
  Waves getWaves() const {
    return {geometry, getWork(), geometry.getChunks(), getSlots()};
  }
  /// The sums of a tile, of all streams.
  int64_t getTileSums() const {
    return geometry.getStreams() * geometry.schedule.tileRows *
           geometry.schedule.tileColumns;
  }
  /// The f32 that pass to the kernel that adds them up.
  Size getPartCount() const;

  /// The elements of the product, for each stream.
  Size getResultCount() const;
  /// The number of jobs, then each one's matrix, number of slots and slots: all
  /// i32.
  Size getGroupTableBytes() const {
    return (getJobs() * (geometry.schedule.tileColumns + 2) + 1) * 4;
  }
  /// The packed activations of one job.
  Size getJobBytes() const {
    return geometry.getChunks() *
           (geometry.getChunkBytes() * geometry.tileSlots);
  }
};

/// The ops that stand for the kernels of a variant, in order.
llvm::SmallVector<llvm::StringRef> getKernelOps(const Variant &variant);

using VariantVisitor =
    llvm::function_ref<mlir::LogicalResult(tile::VariantOp, const Variant &)>;

/// Visits the variants of a function in the order they run, until one fails.
mlir::LogicalResult forEachVariant(mlir::func::FuncOp function,
                                   const Placement &placement,
                                   VariantVisitor visit);

/// The same, and a function that has any products must be a launcher.
mlir::LogicalResult forEachLaunchedVariant(mlir::func::FuncOp function,
                                           VariantVisitor visit);

} // namespace bquant

#endif // BQUANT_SCHEDULE_VARIANT_H
