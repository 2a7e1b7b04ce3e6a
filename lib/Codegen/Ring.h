//===- Ring.h - Stages that some warps fill and others read -----*- C++ -*-===//

#ifndef BQUANT_LIB_CODEGEN_RING_H
#define BQUANT_LIB_CODEGEN_RING_H

#include "bquant/Emit/Gpu.h"

namespace bquant {

/// Each stage has a barrier that says it is full and one that says it is empty.
/// A position counts stages through two laps, and so includes their parity.
class Ring {
public:
  Ring(Emitter &e, int64_t stages, Ptr barriers, Ptr data, int64_t stageBytes,
       bool isFilledInBulk = false)
      : e(e), stages(stages), barriers(barriers), data(data),
        stageBytes(stageBytes), isFilledInBulk(isFilledInBulk) {}

  /// One lane of each of `warps` warps calls this before the block's first
  /// barrier.
  void initialize(Val warp, int64_t warps, int64_t fillerArrivals,
                  int64_t readerArrivals);
  Val advance(Val position, int64_t steps = 1) const;

  /// Each waits for its turn, and returns the stage's memory.
  Ptr acquireToFill(Val position) const;
  Ptr acquireToRead(Val position) const;
  Ptr getFullBarrier(Val position) const;
  Ptr getEmptyBarrier(Val position) const;
  Val getStage(Val position) const;
  /// For the first lap, or the first stage of the second.
  Val isFirstStageUnread() const;
  /// Every reading thread calls this. One arrival for each warp would be no
  /// faster, and compute-sanitizer cannot follow it.
  void release(Val position) const;

private:
  Emitter &e;
  int64_t stages;
  Ptr barriers, data;
  int64_t stageBytes;
  bool isFilledInBulk;
};

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_RING_H
