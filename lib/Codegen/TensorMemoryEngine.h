//===- TensorMemoryEngine.h - FP4 products by tcgen05 -----------*- C++ -*-===//
//
// One thread has the tensor core multiply the stages where they lie. The sums
// pass through a ring in tensor memory to the four warps that finish them, so a
// tile's epilogue overlaps the next tile's products.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CODEGEN_TENSORMEMORYENGINE_H
#define BQUANT_LIB_CODEGEN_TENSORMEMORYENGINE_H

#include "Pipeline.h"
#include "ScaledSlice.h"

namespace bquant {

class TensorMemoryEngine {
public:
  explicit TensorMemoryEngine(Pipeline &pipeline);

  /// All threads call this before the block's first barrier.
  void prepare(Val warp, Val lane);
  /// The role of one warp.
  void issue(Val lane);
  /// The role of the first four warps, which also hold the tensor memory.
  void drain(Val warp, Val lane);

private:
  /// Waits for the allocation, and gives its address.
  Val loadBase();
  /// The address of the sums at a position of their ring.
  Val getSums(Val base, Val position, int64_t stream) const;
  /// Moves the signs of a stage's scales to its codes, if it has any.
  void moveSigns(Ptr stage, Val slices, Val lane);
  void issueProducts(const ScaledSlice &slice, Val scales, Val base,
                     Val sumPosition, Val isFirst);
  void issueChunk(Val base, Val position, Val sumPosition, Val chunk,
                  Val isFirst, Val lane);
  void drainTile(const Assignment &assignment, Val place, Val base,
                 Val position);

  Pipeline &pipeline;
  Emitter &e;
  const Geometry &geometry;
  Ring sums;
};

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_TENSORMEMORYENGINE_H
