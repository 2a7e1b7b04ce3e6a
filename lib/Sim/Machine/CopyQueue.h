//===- CopyQueue.h - A thread's cp.async copies in flight -------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_MACHINE_COPYQUEUE_H
#define BQUANT_LIB_SIM_MACHINE_COPYQUEUE_H

#include "Machine/SharedMemory.h"

namespace bquant::sim {

class CopyQueue {
public:
  struct Copy {
    Span target;
    const uint8_t *source = nullptr;
    uint32_t validBytes = 0;
  };

  /// A point in the sequence of a thread's copies.
  struct Mark {
    uint64_t copies = 0;
    Time time = 0;
  };

  void push(const Copy &copy, Time time, uint32_t pc);
  /// The point after all copies so far.
  Mark getMark() const { return end; }
  void commit() { groups.push_back(end); }
  /// The point after all groups but the `pending` newest, which it forgets.
  Mark retire(uint64_t pending);
  /// Lands the copies before `mark`, and orders them before `clock`.
  void land(Mark mark, SharedMemory &shared, Agent agent, Clock &clock);
  /// Where the oldest copy in flight was issued.
  std::optional<uint32_t> findUnfinished() const;

private:
  struct Entry {
    Copy copy;
    Time time = 0;
    uint32_t pc = 0;
  };

  std::vector<Entry> inFlight;
  std::vector<Mark> groups;
  Mark end;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_COPYQUEUE_H
