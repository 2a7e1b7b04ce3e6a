//===- BlockScaled.h - FP4 tensor-core instructions -------------*- C++ -*-===//
//
// Like those of Gpu.h, each builds one op. Addresses in tensor memory are i32,
// with the lane in the high half and the column in the low one.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_EMIT_BLOCKSCALED_H
#define BQUANT_EMIT_BLOCKSCALED_H

#include "bquant/Emit/Emitter.h"

namespace bquant {

/// Which scales of a word an instruction uses: four e4m3, or two e8m0.
struct ScaleChoice {
  bool isE8M0 = false;
  int64_t firstByte = 0;
};

/// A fragment, and the lanes of each four whose word of scales goes with it.
struct ScaledFragment {
  Vals words;
  Val scales;
  int64_t thread = 0;
};

/// `bquant_gpu.scaled_mma`.
Vals multiplyScaled(Emitter &e, ScaleChoice choice, const ScaledFragment &a,
                    const ScaledFragment &b, llvm::ArrayRef<Val> sums);

/// What `describeTile` gives, and the tile's scales in tensor memory.
struct ScaledTile {
  Val descriptor, scales;
};

/// `bquant_gpu.scaled_mma_async`.
void multiplyScaledAsync(Emitter &e, ScaleChoice choice, ScaledTile a,
                         ScaledTile b, int64_t columns, Val sums,
                         Val accumulates);
/// Starts to copy 512 bytes of scales to four columns of every quarter of the
/// lanes.
void copyScaleAtom(Emitter &e, Val address, Ptr shared);
/// Arrives at `barrier` when this thread's products and copies are done.
void commitTensorWork(Emitter &e, Ptr barrier);

// A whole warp runs each of these three.

/// Makes the block's only allocation, and leaves its address in `shared`.
void allocateTensorMemory(Emitter &e, Ptr shared, int64_t columns);
void freeTensorMemory(Emitter &e, Val address, int64_t columns);
/// Waits for `columns` f32 of this thread's lane.
Vals loadTensorMemory(Emitter &e, Val address, int64_t columns);

/// These surround any barrier that orders accesses to tensor memory.
void fenceTensorBeforeSync(Emitter &e);
void fenceTensorAfterSync(Emitter &e);

} // namespace bquant

#endif // BQUANT_EMIT_BLOCKSCALED_H
