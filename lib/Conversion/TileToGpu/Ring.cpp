//===- Ring.cpp - The memory and barriers of a ring -----------------------===//

#include "Ring.h"

#include "bquant/Emit/LaunchBuilder.h"

using namespace mlir;

namespace bquant {

static constexpr int64_t kBarrierBytes = 8;

Ring::Ring(Emitter &e, Value ring)
    : e(e), op(ring.getDefiningOp<tile::RingOp>()), stages(op.getStages()),
      shared(getSharedMemory(e)), barriers(shared + op.getBarriers()) {}

void Ring::initialize(Val warp, int64_t warps) {
  // Spread over warps, since the lanes of one would take turns.
  for (int64_t first = 0; first < 2 * stages; first += warps) {
    Val index = warp + first;
    e.when(index < 2 * stages, [&] {
      initBarrier(e, barriers + index * kBarrierBytes,
                  e.select(eq(index % 2, 0), op.getFillers(), op.getReaders()));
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

Ptr Ring::getMemory(Val position) const {
  return shared + op.getOffset() + getStage(position) * op.getStageBytes();
}

void Ring::waitUntilEmpty(Val position) const {
  if (op.getLockstep())
    return;
  // In the first lap this names the phase before the first, which is complete.
  waitForPhase(e, getEmptyBarrier(position), e.toI32(position < stages));
  // The readers' loads may still be in flight, and a bulk copy, which goes
  // through another proxy, could overtake them. The fence may stand anywhere
  // between the two, and here it delays no reader.
  if (op.getBulk())
    fenceAsyncProxy(e);
}

void Ring::waitUntilFull(Val position) const {
  if (!op.getLockstep())
    waitForPhase(e, getFullBarrier(position), e.toI32(position >= stages));
}

void Ring::release(Val position) const { arrive(e, getEmptyBarrier(position)); }

Val Ring::pace(Val position, int64_t lookahead, int64_t startLookahead,
               Val isStarting) const {
  auto allow = [&](int64_t inFlight) {
    if (inFlight < stages)
      waitUntilFull(advance(position, 2 * stages - inFlight));
  };
  allow(lookahead);
  if (startLookahead == lookahead)
    return isStarting;
  // Right for the first lap, and for the first stage of the second.
  auto isFirstStageUnread = [&] {
    return Vals{eq(ballot(e, testPhase(e, barriers + kBarrierBytes, 0)), 0)};
  };
  isStarting = e.choose(isStarting, isFirstStageUnread, [&] {
                  return Vals{isStarting};
                }).front();
  e.when(isStarting, [&] { allow(startLookahead); });
  return isStarting;
}

Stage::Stage(Emitter &e, Value stage)
    : ring(e, stage.getDefiningOp<tile::AcquireOp>().getRing()),
      position(e.wrap(stage.getDefiningOp<tile::AcquireOp>().getPosition())) {
  OpBuilder::InsertionGuard guard(e.builder);
  e.builder.setInsertionPointAfterValue(stage);
  memory = ring.getMemory(position);
}

} // namespace bquant
