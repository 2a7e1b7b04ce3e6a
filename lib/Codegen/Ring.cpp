//===- Ring.cpp - Stages that some warps fill and others read -------------===//

#include "Ring.h"

namespace bquant {

static constexpr int64_t kBarrierBytes = 8;

void Ring::initialize(Val warp, int64_t warps, int64_t fillerArrivals,
                      int64_t readerArrivals) {
  // Spread over warps, since the lanes of one would take turns.
  for (int64_t first = 0; first < 2 * stages; first += warps) {
    Val index = warp + first;
    e.when(index < 2 * stages, [&] {
      initBarrier(e, barriers + index * kBarrierBytes,
                  e.select(eq(index % 2, 0), fillerArrivals, readerArrivals));
    });
  }
}

Val Ring::advance(Val position, int64_t steps) const {
  if (steps % (2 * stages) == 0)
    return position;
  Val next = position + steps % (2 * stages);
  if (llvm::isPowerOf2_64(stages))
    return next % (2 * stages);
  return e.select(next >= 2 * stages, next - 2 * stages, next);
}

Val Ring::getStage(Val position) const {
  if (llvm::isPowerOf2_64(stages))
    return position % stages;
  return e.select(position >= stages, position - stages, position);
}

Ptr Ring::getFullBarrier(Val position) const {
  return barriers + getStage(position) * (2 * kBarrierBytes);
}

Ptr Ring::getEmptyBarrier(Val position) const {
  return getFullBarrier(position) + kBarrierBytes;
}

Ptr Ring::acquireToFill(Val position) const {
  // In the first lap this names the phase before the first, which is complete.
  waitForPhase(e, getEmptyBarrier(position), e.toI32(position < stages));
  // The readers' loads may still be in flight, and a bulk copy, which goes
  // through another proxy, could overtake them. The fence may stand anywhere
  // between the two, and here it delays no reader.
  if (isFilledInBulk)
    fenceAsyncProxy(e);
  return data + getStage(position) * stageBytes;
}

Ptr Ring::acquireToRead(Val position) const {
  waitForPhase(e, getFullBarrier(position), e.toI32(position >= stages));
  return data + getStage(position) * stageBytes;
}

Val Ring::isFirstStageUnread() const {
  return eq(ballot(e, testPhase(e, barriers + kBarrierBytes, 0)), 0);
}

void Ring::release(Val position) const { arrive(e, getEmptyBarrier(position)); }

} // namespace bquant
