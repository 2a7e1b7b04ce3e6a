//===- Copy.cpp - Asynchronous copies to shared memory --------------------===//
//
// A copy is checked and its target poisoned when it is issued. The bytes land
// as late as they may: when a thread waits for them.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Families.h"
#include "Machine/Block.h"

namespace bquant::sim {

static constexpr uint32_t kBulkAlignment = 16;

static Action decodeThreadCopy(Decoder &d) {
  bool bypassesL1 = d.takeOne({"ca", "cg"});
  d.takeOne({"shared", "shared::cta"});
  d.takeOne({"global"});
  bool hasPolicy = d.take("L2::cache_hint");
  d.takeAny({"L2::64B", "L2::128B", "L2::256B"});
  Address to = d.address();
  Address from = d.address();
  uint32_t bytes = d.literal();
  if (bytes != 16 && (bypassesL1 || (bytes != 4 && bytes != 8)))
    return d.fail({"it cannot copy ", bytes, " bytes"});
  std::optional<Register> valid;
  if (d.countOperands() > (hasPolicy ? 4U : 3U))
    valid = d.source();
  if (hasPolicy)
    d.source(64);
  return [=](Warp &warp) {
    Block &block = warp.block;
    for (unsigned lane : EachLane(warp.active)) {
      uint64_t target = to.get(warp, lane);
      CopyQueue::Copy copy{{static_cast<uint32_t>(target), bytes}};
      copy.validBytes = valid ? warp.read(*valid)[lane] : bytes;
      if (copy.validBytes > bytes)
        return warp.fail(lane, {"the source size ", copy.validBytes,
                                " exceeds the copy's ", bytes, " bytes"});
      uint64_t source = from.get(warp, lane);
      // An empty source may lie anywhere, but must still be aligned.
      if (copy.validBytes || source % bytes)
        copy.source = block.global.access(warp, lane, source, copy.validBytes,
                                          bytes, Access::Read);
      if (block.fault ||
          !block.shared.checkBounds(warp, lane, target, bytes, bytes) ||
          !block.shared.reserve(warp, lane, copy.target, Proxy::Generic))
        return;
      block.copies[warp.getThread(lane)].push(copy, block.time, warp.getPc());
    }
    ++block.time;
  };
}

static void commitCopies(Warp &warp) {
  for (unsigned lane : EachLane(warp.active))
    warp.block.copies[warp.getThread(lane)].commit();
}

static void waitForCopies(Warp &warp, uint64_t pending) {
  for (unsigned lane : EachLane(warp.active)) {
    CopyQueue &queue = warp.block.copies[warp.getThread(lane)];
    queue.land(queue.retire(pending), warp.block.shared,
               kCopyAgents + warp.index, warp.clock);
  }
}

/// `cp.async.mbarrier.arrive`. It orders the copies before the barrier's phase,
/// but not the thread's other accesses.
static Action decodeArrivalAfterCopies(Decoder &d) {
  d.takeOne({"arrive"});
  d.takeOne({"b64"});
  bool isCounted = d.take("noinc");
  SharedAddress address = d.sharedAddress(d.takeSpace());
  return [=](Warp &warp) {
    for (unsigned lane : EachLane(warp.active)) {
      MBarrier *barrier = MBarrier::find(warp, lane, address.get(warp, lane));
      if (!barrier)
        return;
      if (!isCounted)
        barrier->addArrival();
      CopyQueue *queue = &warp.block.copies[warp.getThread(lane)];
      Agent agent = kCopyAgents + warp.index;
      barrier->defer([=, mark = queue->getMark()](Warp &waiter) {
        queue->land(mark, waiter.block.shared, agent, barrier->gathered);
        barrier->arrive(waiter, getFirstLane(waiter.active), 1);
      });
    }
  };
}

/// The source of a bulk copy or prefetch, or null after a fault.
static const uint8_t *accessBulk(Warp &warp, unsigned lane, uint64_t address,
                                 uint32_t bytes, Access kind) {
  if (bytes && bytes % kBulkAlignment == 0)
    return warp.block.global.access(warp, lane, address, bytes, kBulkAlignment,
                                    kind);
  warp.fail(lane,
            {"the size must be a positive multiple of 16, but is ", bytes});
  return nullptr;
}

static Action decodeBulkPrefetch(Decoder &d) {
  d.takeOne({"L2"});
  Address from = d.address();
  Register size = d.source();
  if (d.take("L2::cache_hint"))
    d.source(64);
  return [=](Warp &warp) {
    for (unsigned lane : EachLane(warp.active))
      accessBulk(warp, lane, from.get(warp, lane), warp.read(size)[lane],
                 Access::Prefetch);
  };
}

static Action decodeBulkCopy(Decoder &d) {
  d.takeOne({"shared::cta", "shared::cluster"});
  d.takeOne({"mbarrier::complete_tx::bytes"});
  Address to = d.address();
  Address from = d.address();
  Register size = d.source();
  Address signal = d.address();
  if (d.take("L2::cache_hint"))
    d.source(64);
  return [=](Warp &warp) {
    Block &block = warp.block;
    for (unsigned lane : EachLane(warp.active)) {
      uint64_t target = to.get(warp, lane);
      Span span{static_cast<uint32_t>(target), warp.read(size)[lane]};
      const uint8_t *source = accessBulk(warp, lane, from.get(warp, lane),
                                         span.bytes, Access::Read);
      MBarrier *barrier = MBarrier::find(warp, lane, signal.get(warp, lane));
      if (!source || !barrier ||
          !block.shared.checkBounds(warp, lane, target, span.bytes,
                                    kBulkAlignment) ||
          !block.shared.reserve(warp, lane, span, Proxy::Async))
        return;
      block.bulkCopies[span.address] = warp.getPc();
      barrier->defer([=, &block](Warp &waiter) {
        block.bulkCopies.erase(span.address);
        block.shared.land(span, source, span.bytes, barrier->agent, block.time);
        barrier->gathered.ordered[barrier->agent] = block.time++;
        barrier->expectBytes(waiter, getFirstLane(waiter.active),
                             -int64_t{span.bytes});
      });
    }
  };
}

static Action decodeCopy(Decoder &d) {
  d.requireVersion(80);
  d.takeOne({"async"});
  if (d.take("bulk")) {
    d.requireVersion(90);
    d.takeOne({"global"});
    return d.take("prefetch") ? decodeBulkPrefetch(d) : decodeBulkCopy(d);
  }
  if (d.take("mbarrier"))
    return decodeArrivalAfterCopies(d);
  if (d.take("commit_group"))
    return commitCopies;
  if (d.take("wait_group"))
    return
        [pending = d.literal()](Warp &warp) { waitForCopies(warp, pending); };
  if (d.take("wait_all"))
    return [](Warp &warp) {
      commitCopies(warp);
      waitForCopies(warp, 0);
    };
  return decodeThreadCopy(d);
}

InstructionSet getCopyInstructions() { return {{"cp", decodeCopy}}; }

} // namespace bquant::sim
