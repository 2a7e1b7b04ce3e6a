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

namespace bquant {

class TensorMemoryEngine {
public:
  explicit TensorMemoryEngine(Pipeline &pipeline);

  /// All threads call this before the block's first barrier.
  void prepare(Val warp, Val lane);
  /// The role of one warp.
  void issue();
  /// The role of the first four warps. It ends by freeing the tensor memory.
  void drain(Val warp, Val lane);

private:
  Val loadBase();
  /// The address of the sums at a position of their ring.
  Val getSums(Val base, Val position, int64_t stream) const;
  void issueChunk(Val base, Val position, Val sumPosition, Val chunk,
                  Val isFirst);
  void drainTile(const Assignment &assignment, Val place, Val base,
                 Val position);

  Pipeline &pipeline;
  Emitter &e;
  const Geometry &geometry;
  Ring sums;
};

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_TENSORMEMORYENGINE_H
