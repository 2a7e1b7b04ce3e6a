//===- MBarrier.cpp - A barrier in shared memory --------------------------===//

#include "Machine/MBarrier.h"

#include "Machine/Block.h"

namespace bquant::sim {

MBarrier *MBarrier::find(Warp &warp, unsigned lane, uint64_t address) {
  Block &block = warp.block;
  if (!block.shared.checkBounds(warp, lane, address, 8, 8))
    return nullptr;
  auto found = block.mbarriers.find(address);
  if (found == block.mbarriers.end()) {
    warp.fail(lane, {"no mbarrier has been initialized at offset ",
                     address - kSharedStart, " of shared memory"});
    return nullptr;
  }
  // A use counts as a read, which must be ordered after the initialization.
  return block.shared.read(warp, lane, {found->first, 8}) ? &found->second
                                                          : nullptr;
}

void MBarrier::completeIfDone() {
  if (pending || bytes)
    return;
  ++phase;
  pending = expected;
  released = gathered;
  wasLastPhaseSeen = false;
}

void MBarrier::arrive(Warp &warp, unsigned lane, int64_t count) {
  if (count < 1 || count > pending)
    return warp.fail(lane,
                     {count, " arrivals at an mbarrier that ", describe()});
  if (!wasLastPhaseSeen)
    return warp.fail(lane, {"arrival in phase ", phase,
                            " of an mbarrier, before any thread has waited for "
                            "the phase before it"});
  pending -= count;
  completeIfDone();
}

void MBarrier::expectBytes(Warp &warp, unsigned lane, int64_t count) {
  bytes += count;
  if (std::max(std::abs(count), std::abs(bytes)) > kMaxBarrierCount)
    return warp.fail(lane, {"an mbarrier counts at most ", kMaxBarrierCount,
                            " bytes, but this one ", describe()});
  completeIfDone();
}

void MBarrier::hasten(Warp &warp, unsigned parity) {
  for (; !isComplete(parity) && !deferred.empty(); deferred.pop_front())
    deferred.front()(warp);
}

void MBarrier::acquire(Warp &warp) {
  wasLastPhaseSeen = true;
  warp.clock.join(released);
}

std::string MBarrier::describe() const {
  return join({"lacks ", pending, " of ", expected, " arrivals and ", bytes,
               " bytes in phase ", phase});
}

} // namespace bquant::sim
