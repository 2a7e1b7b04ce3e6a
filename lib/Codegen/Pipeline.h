//===- Pipeline.h - The rings of a product's kernel -------------*- C++ -*-===//
//
// Its warps have three roles: they copy weights, copy activations, or multiply.
// All walk the same assignments, tiles and chunks, and meet only in the rings.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CODEGEN_PIPELINE_H
#define BQUANT_LIB_CODEGEN_PIPELINE_H

#include "Jobs.h"
#include "Ring.h"

namespace bquant {

struct Pipeline {
  explicit Pipeline(Jobs &jobs);

  /// Like `Jobs::forEachAssignment`, but those with no matrix go to `missing`.
  Vals forEachAssignment(
      llvm::ArrayRef<Val> state,
      llvm::function_ref<Vals(const Assignment &, llvm::ArrayRef<Val>)> body,
      llvm::function_ref<void(const Assignment &)> missing = nullptr);
  /// Runs `body` with the first row of each tile, and with each chunk.
  Vals forEachTile(const Assignment &assignment, llvm::ArrayRef<Val> state,
                   llvm::function_ref<Vals(Val, llvm::ArrayRef<Val>)> body);
  Vals forEachChunk(const Assignment &assignment, llvm::ArrayRef<Val> state,
                    llvm::function_ref<Vals(Val, llvm::ArrayRef<Val>)> body);

  /// The slices of `chunk` that hold any of K, counting those of a warp's lanes
  /// as one.
  Val countSlices(Val chunk);
  /// Where the packed activations of a chunk are in the workspace.
  Ptr getPackedChunk(const Job &job, Val chunk);
  void waitForPredecessor();

  Jobs &jobs;
  Emitter &e;
  const Geometry &geometry;
  Ptr shared;
  Ring weights, activations;
};

/// The three roles. Warps count from the first of their role.
void copyWeights(Pipeline &pipeline, Val warp, Val lane);
void copyActivations(Pipeline &pipeline, Val lane);
void multiply(Pipeline &pipeline, Val warp, Val lane);

void addMainKernel(const ProductPlan &plan, LaunchSequence &launches);

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_PIPELINE_H
