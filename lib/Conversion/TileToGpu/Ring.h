//===- Ring.h - The memory and barriers of a ring ---------------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_RING_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_RING_H

#include "bquant/Dialect/Tile/IR/Ops.h"
#include "bquant/Emit/Gpu.h"

namespace bquant {

/// A `bquant_tile.ring`, for the code that `e` adds.
class Ring {
public:
  Ring(Emitter &e, mlir::Value ring);

  /// One lane of each of `warps` warps calls this before the block's first
  /// barrier.
  void initialize(Val warp, int64_t warps);

  Val advance(Val position, int64_t steps = 1) const;

  Val getStage(Val position) const;
  Ptr getMemory(Val position) const;
  Ptr getFullBarrier(Val position) const;
  Ptr getEmptyBarrier(Val position) const;

  void waitUntilEmpty(Val position) const;
  void waitUntilFull(Val position) const;

  /// Every reading thread calls this. One arrival for each warp would be no
  /// faster, and compute-sanitizer cannot follow it.
  void release(Val position) const;

  /// As `bquant_tile.pace`.
  Val pace(Val position, int64_t lookahead, int64_t startLookahead,
           Val isStarting) const;

private:
  Emitter &e;
  mutable tile::RingOp op;
  int64_t stages;
  Ptr shared, barriers;
};

/// The result of a `bquant_tile.acquire`.
struct Stage {
  Stage(Emitter &e, mlir::Value stage);

  Ptr getFullBarrier() const { return ring.getFullBarrier(position); }
  Ptr getEmptyBarrier() const { return ring.getEmptyBarrier(position); }

  Ring ring;
  Val position;
  Ptr memory;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_RING_H
