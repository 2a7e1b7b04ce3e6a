//===- RowPlan.h - What a block's threads compute together ------*- C++ -*-===//
//
// The tensors of a dispatch are cut, in row-major order, into the same number
// of *rows*. Where each row of the outputs needs only that row of a reduction,
// a block can compute the reduction into shared memory and go on from there.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_ROWPLAN_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_ROWPLAN_H

#include "bquant/Dialect/BQuant/Analysis/Combiner.h"
#include "bquant/Dialect/BQuant/Analysis/Shapes.h"

namespace bquant {

/// An op whose results a block keeps in shared memory.
struct SharedOp {
  mlir::Operation *op = nullptr;
  /// Of each result, in one row.
  int64_t elements = 1;

  // The order of a reduction. It follows from the sizes alone, so every kernel
  // gets the same bits. Each of `lanes * parts` threads takes every so many-th
  // run of terms. The lanes are joined by shuffles, and the parts by the
  // reader.
  int64_t run = 1, lanes = 1, parts = 1;
  /// Present if there is more than one thread.
  std::optional<Combiner> combiner;

  /// The results' element types, and then i64 for the place of any winner.
  llvm::SmallVector<mlir::Type> getStateTypes() const;
  int64_t getRowThreads() const { return elements * lanes * parts; }
  /// For one row of one of those types.
  int64_t getBytes(mlir::Type type) const;
};

struct RowPlan {
  using IsStored = llvm::function_ref<bool(mlir::Value)>;

  /// For a map: the rows with which it shares the most.
  static RowPlan forMap(llvm::ArrayRef<mlir::Value> outputs,
                        const Shapes &shapes, IsStored isStored);
  /// For a product's activations, whose rows are its columns. Every block
  /// repeats the work, so only a few numbers for each are shared.
  static RowPlan forPrologue(mlir::Value input, const Shapes &shapes,
                             IsStored isStored);

  /// Leaves to the reader what `subgroup` lanes cannot join, in the same order.
  void narrowShuffles(int64_t subgroup);

  bool shares(mlir::Operation *op) const;
  /// The shared memory for one row.
  int64_t getBytes() const;

  Size rows;
  /// An op comes after those that it reads.
  llvm::SmallVector<SharedOp, 2> shared;
  /// The reductions that are not shared, though an element has several readers.
  int64_t missed = 0;
  /// About how many instructions an element of the outputs takes.
  int64_t instructions = 0;
};

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_ROWPLAN_H
