//===- MBarriers.cpp - The mbarrier instructions --------------------------===//

#include "Instructions/Families.h"
#include "Machine/Block.h"

namespace bquant::sim {

static constexpr uint32_t kBarrierBytes = 8;

static Action decodeInit(Decoder &d, Space space) {
  SharedAddress address = d.sharedAddress(space);
  Register count = d.source();
  return [=](Warp &warp) {
    Block &block = warp.block;
    for (unsigned lane : EachLane(warp.active)) {
      uint64_t at = address.get(warp, lane);
      Span span{static_cast<uint32_t>(at), kBarrierBytes};
      uint32_t arrivals = warp.read(count)[lane];
      if (arrivals < 1 || arrivals > kMaxBarrierCount)
        return warp.fail(lane, {"an mbarrier counts 1 to ", kMaxBarrierCount,
                                " arrivals, not ", arrivals});
      if (!block.shared.checkBounds(warp, lane, at, span.bytes, span.bytes) ||
          !block.shared.write(warp, lane, span))
        return;
      block.shared.setIsBarrier(span, true);
      // Barriers that share an agent can hide a race, but never invent one.
      Agent agent = kBulkAgents + at / kBarrierBytes % (kAgents - kBulkAgents);
      block.mbarriers.try_emplace(span.address, arrivals, agent);
    }
  };
}

static Action decodeInvalidate(Decoder &d, Space space) {
  return [address = d.sharedAddress(space)](Warp &warp) {
    for (unsigned lane : EachLane(warp.active)) {
      uint64_t at = address.get(warp, lane);
      if (!MBarrier::find(warp, lane, at))
        return;
      Span span{static_cast<uint32_t>(at), kBarrierBytes};
      warp.block.shared.setIsBarrier(span, false);
      warp.block.mbarriers.erase(span.address);
    }
  };
}

/// Calls `fn(lane, barrier, isNew)` for each active lane, where `isNew` says
/// that the lane before it named another barrier.
template <typename Fn>
static void forEachBarrier(Warp &warp, SharedAddress address, Fn fn) {
  MBarrier *barrier = nullptr;
  uint64_t last = 0;
  for (unsigned lane : EachLane(warp.active)) {
    uint64_t at = address.get(warp, lane);
    bool isNew = !barrier || at != last;
    if (isNew)
      barrier = MBarrier::find(warp, lane, at);
    if (!barrier)
      return;
    last = at;
    fn(lane, *barrier, isNew);
  }
}

static Action decodeArrive(Decoder &d, Space space, bool isRelaxed) {
  bool expectsBytes = d.take("expect_tx");
  Register state = d.result(64);
  SharedAddress address = d.sharedAddress(space);
  std::optional<Register> amount;
  if (expectsBytes || d.hasOperand()) {
    d.requireVersion(90);
    amount = d.source();
  }
  return [=](Warp &warp) {
    forEachBarrier(warp, address,
                   [&](unsigned lane, MBarrier &barrier, bool isNew) {
                     int64_t count = amount ? warp.read(*amount)[lane] : 1;
                     if (isNew && !isRelaxed)
                       warp.release(barrier.gathered);
                     if (expectsBytes)
                       barrier.expectBytes(warp, lane, count);
                     warp.set(state, lane, barrier.getPhase());
                     barrier.arrive(warp, lane, expectsBytes ? 1 : count);
                   });
  };
}

static Action decodeExpect(Decoder &d, Space space) {
  d.requireVersion(90);
  SharedAddress address = d.sharedAddress(space);
  Register bytes = d.source();
  return [=](Warp &warp) {
    forEachBarrier(warp, address, [&](unsigned lane, MBarrier &barrier, bool) {
      barrier.expectBytes(warp, lane, warp.read(bytes)[lane]);
    });
  };
}

/// A thread's first test of an unfinished phase fails, so that a kernel that
/// ignores the answer goes wrong. The next finishes the work in flight, and
/// blocks if that is not enough.
static Action decodeTest(Decoder &d, Space space, bool maySuspend) {
  if (maySuspend)
    d.requireVersion(90);
  bool hasParity = d.take("parity");
  Register to = d.result(1);
  SharedAddress address = d.sharedAddress(space);
  Register phase = d.source(hasParity ? 32 : 64);
  if (maySuspend && d.hasOperand())
    d.source();
  return [=](Warp &warp) {
    bool isRetry = !(warp.active & ~warp.failedPolls);
    LaneMask passed = 0;
    const MBarrier *acquired = nullptr;
    forEachBarrier(warp, address, [&](unsigned lane, MBarrier &barrier, bool) {
      uint32_t value = warp.read(phase)[lane];
      if (hasParity && value > 1)
        return warp.fail(lane, {"the parity must be 0 or 1, but is ", value});
      if (isRetry)
        barrier.hasten(warp, value % 2);
      if (!barrier.isComplete(value % 2))
        return;
      passed |= 1U << lane;
      if (std::exchange(acquired, &barrier) != &barrier)
        barrier.acquire(warp);
    });
    if (isRetry && !passed && !std::exchange(warp.mayTimeOut, false))
      return warp.suspend({Wait::Phase, static_cast<uint32_t>(address.get(
                                            warp, getFirstLane(warp.active)))});
    warp.failedPolls = (warp.failedPolls | warp.active) & ~passed;
    for (unsigned lane : EachLane(warp.active))
      warp.set(to, lane, hasLane(passed, lane));
  };
}

static Action decodeMBarrier(Decoder &d) {
  enum Operation : uint8_t { Init, Invalidate, Arrive, Expect, Test, Try };
  d.requireVersion(80);
  d.takeOne({"b64"});
  bool isRelaxed = d.take("relaxed");
  d.takeOrdering();
  Space space = d.takeSpace();
  switch (unsigned operation =
              d.takeOne({"init", "inval", "arrive", "expect_tx", "test_wait",
                         "try_wait"})) {
  case Init:
    return decodeInit(d, space);
  case Invalidate:
    return decodeInvalidate(d, space);
  case Arrive:
    return decodeArrive(d, space, isRelaxed);
  case Expect:
    return decodeExpect(d, space);
  default:
    return isRelaxed ? d.failUnsupported()
                     : decodeTest(d, space, operation == Try);
  }
}

InstructionSet getMBarrierInstructions() {
  return {{"mbarrier", decodeMBarrier}};
}

} // namespace bquant::sim
