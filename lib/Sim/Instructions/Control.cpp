//===- Control.cpp - Branches, block barriers and fences ------------------===//

#include "Instructions/Families.h"
#include "Machine/Block.h"

namespace bquant::sim {

static void doNothing(Warp & /*warp*/) {}

static Action decodeBranch(Decoder &d) {
  d.take("uni");
  return
      [target = d.targets()[0]](Warp &warp) { warp.jump(warp.active, target); };
}

static Action decodeIndexedBranch(Decoder &d) {
  d.takeOne({"idx"});
  d.take("uni");
  Register index = d.source();
  return [index, targets = d.targets()](Warp &warp) {
    for (unsigned lane : EachLane(warp.active)) {
      uint64_t choice = warp.get(index, lane);
      if (choice >= targets.size())
        return warp.fail(lane, {"there is no branch target ", choice});
      warp.jump(1U << lane, targets[choice]);
    }
  };
}

static Action decodeExit(Decoder &d) {
  d.take("uni");
  return [](Warp &warp) { warp.exit(); };
}

static Action decodeTrap(Decoder & /*d*/) {
  return [](Warp &warp) { warp.fail({"the kernel trapped"}); };
}

namespace {
/// `bar` and `barrier`, which count whole warps.
struct BarrierAction {
  enum Kind : uint8_t { Sync, Arrive, Reduce };
  enum Reduction : uint8_t { Count, All, Any };

  void operator()(Warp &warp) const {
    if (!warp.gather())
      return;
    uint64_t number = warp.get(id, getFirstLane(warp.active));
    if (number >= warp.block.barriers.size())
      return warp.fail({"there is no barrier ", number});
    NamedBarrier &barrier = warp.block.barriers[number];
    uint64_t round = warp.barrierRound.value_or(barrier.round);
    if (!warp.barrierRound && !arrive(warp, barrier))
      return;
    // Checked on every try, since warps that exit no longer count.
    if (barrier.round == round)
      completeIfFull(warp.block, barrier);
    if (kind == Arrive)
      return;
    if (barrier.round == round) {
      warp.barrierRound = round;
      return warp.suspend({Wait::Barrier, static_cast<uint32_t>(number)});
    }
    warp.barrierRound.reset();
    warp.clock.join(barrier.released);
    if (kind == Reduce)
      deliverVotes(warp, barrier);
  }

  bool arrive(Warp &warp, NamedBarrier &barrier) const {
    uint64_t count =
        threads ? warp.get(*threads, getFirstLane(warp.active)) : 0;
    if (threads && (count == 0 || count % kLanes)) {
      warp.fail({"a barrier counts whole warps, not ", count, " threads"});
      return false;
    }
    unsigned all = warp.block.countLiveWarps();
    if (barrier.arrived && (count ? count / kLanes : all) !=
                               (barrier.expected ? barrier.expected : all)) {
      warp.fail({"warps disagree on how many threads the barrier counts"});
      return false;
    }
    barrier.expected = count / kLanes;
    ++barrier.arrived;
    warp.release(barrier.gathered);
    if (kind == Reduce) {
      LaneMask holds = toMask(warp.read(vote.first));
      barrier.votes[vote.second] += std::popcount(warp.active & holds);
      barrier.votes[!vote.second] += std::popcount(warp.active & ~holds);
    }
    return true;
  }

  static void completeIfFull(Block &block, NamedBarrier &barrier) {
    if (barrier.arrived <
        (barrier.expected ? barrier.expected : block.countLiveWarps()))
      return;
    barrier.arrived = 0;
    ++barrier.round;
    barrier.released = std::exchange(barrier.gathered, {});
    barrier.lastVotes = std::exchange(barrier.votes, {});
  }

  void deliverVotes(Warp &warp, const NamedBarrier &barrier) const {
    auto [ayes, noes] = barrier.lastVotes;
    Row row;
    row.fill(reduction == Count ? ayes
             : reduction == All ? noes == 0
                                : ayes != 0);
    warp.write(result.row, row);
  }

  Kind kind = Sync;
  Reduction reduction = Count;
  Register result;
  Register id;
  std::optional<Register> threads;
  std::pair<Register, bool> vote;
};
} // namespace

static Action decodeBarrier(Decoder &d) {
  if (d.take("warp")) {
    d.takeOne({"sync"});
    return [members = d.source()](Warp &warp) { warp.gatherMembers(members); };
  }
  d.take("cta");
  d.take("aligned");
  BarrierAction action;
  action.kind =
      static_cast<BarrierAction::Kind>(d.takeOne({"sync", "arrive", "red"}));
  bool reduces = action.kind == BarrierAction::Reduce;
  if (reduces) {
    action.reduction =
        static_cast<BarrierAction::Reduction>(d.takeOne({"popc", "and", "or"}));
    d.takeType();
    action.result = d.result();
  }
  action.id = d.source();
  if (d.countOperands() == (reduces ? 4 : 2))
    action.threads = d.source();
  if (reduces)
    action.vote = d.condition();
  return action;
}

static Action decodeFence(Decoder &d) {
  if (!d.take("proxy")) {
    d.takeAny({"sc", "gl", "mbarrier_init"});
    d.takeOrdering();
    return doNothing;
  }
  d.requireVersion(90);
  d.takeOne({"async"});
  if (d.takeSpace() == Space::Global)
    return doNothing;
  return [](Warp &warp) {
    Clock &clock = warp.clock;
    clock.ordered[warp.index] = warp.block.time++;
    std::copy_n(clock.ordered.begin(), clock.fenced.size(),
                clock.fenced.begin());
  };
}

static Action decodeDependencyControl(Decoder &d) {
  d.requireVersion(90);
  if (d.takeOne({"launch_dependents", "wait"}) == 0)
    return doNothing;
  return [](Warp &warp) { warp.clock.isAfterDependencyWait = true; };
}

static Action decodeSleep(Decoder &d) {
  d.takeOne({"u32"});
  d.source();
  return doNothing;
}

static Action decodeRegisterLimit(Decoder &d) {
  d.requireTarget(d.getTarget().version >= 90 && d.getTarget().suffix,
                  "a target from sm_90a on with suffix a or f");
  d.takeOne({"inc", "dec"});
  d.takeOne({"sync"});
  d.takeOne({"aligned"});
  d.takeOne({"u32"});
  d.literal();
  return [](Warp &warp) { warp.gatherFullWarp(); };
}

InstructionSet getControlInstructions() {
  return {
      {"bra", decodeBranch},      {"brx", decodeIndexedBranch},
      {"ret", decodeExit},        {"exit", decodeExit},
      {"trap", decodeTrap},       {"bar", decodeBarrier},
      {"barrier", decodeBarrier}, {"fence", decodeFence},
      {"membar", decodeFence},    {"griddepcontrol", decodeDependencyControl},
      {"nanosleep", decodeSleep}, {"setmaxnreg", decodeRegisterLimit}};
}

} // namespace bquant::sim
