//===- MBarrier.h - A barrier in shared memory ------------------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_MACHINE_MBARRIER_H
#define BQUANT_LIB_SIM_MACHINE_MBARRIER_H

#include "Machine/Warp.h"

namespace bquant::sim {

/// The largest count of arrivals or bytes that an mbarrier holds.
inline constexpr int64_t kMaxBarrierCount = (1 << 20) - 1;

class MBarrier {
public:
  MBarrier(uint32_t arrivals, Agent agent)
      : agent(agent), expected(arrivals), pending(arrivals) {}

  /// The mbarrier that `lane` names, or null after a fault.
  static MBarrier *find(Warp &warp, unsigned lane, uint64_t address);

  void arrive(Warp &warp, unsigned lane, int64_t count);
  /// Makes the current phase need one more arrival.
  void addArrival() { ++pending; }
  /// Adds to the bytes that the phase waits for; a finished copy subtracts.
  void expectBytes(Warp &warp, unsigned lane, int64_t count);

  /// Work in flight that will signal the barrier. It is done only when a warp
  /// waits for it, and is given that warp.
  void defer(std::function<void(Warp &)> work) {
    deferred.push_back(std::move(work));
  }
  /// Finishes work in flight until the phase of that parity is complete.
  void hasten(Warp &warp, unsigned parity);
  bool isComplete(unsigned parity) const { return phase % 2 != parity; }
  /// Orders all that the last phase gathered before `warp`.
  void acquire(Warp &warp);
  uint64_t getPhase() const { return phase; }
  std::string describe() const;

  /// Stands for the bulk copies that signal this barrier.
  const Agent agent;
  /// What the current phase will order before those who wait for it.
  Clock gathered;

private:
  void completeIfDone();

  int64_t expected;
  int64_t pending;
  int64_t bytes = 0;
  uint64_t phase = 0;
  bool wasLastPhaseSeen = true;
  Clock released;
  std::deque<std::function<void(Warp &)>> deferred;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_MBARRIER_H
