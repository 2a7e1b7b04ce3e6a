//===- CopyQueue.cpp - A thread's cp.async copies in flight ---------------===//

#include "Machine/CopyQueue.h"

namespace bquant::sim {

void CopyQueue::push(const Copy &copy, Time time, uint32_t pc) {
  inFlight.push_back({copy, time, pc});
  end = {end.copies + 1, time};
}

CopyQueue::Mark CopyQueue::retire(uint64_t pending) {
  if (groups.size() <= pending)
    return {};
  auto kept = groups.end() - static_cast<ptrdiff_t>(pending);
  Mark mark = kept[-1];
  groups.erase(groups.begin(), kept);
  return mark;
}

void CopyQueue::land(Mark mark, SharedMemory &shared, Agent agent,
                     Clock &clock) {
  auto next = inFlight.begin();
  for (uint64_t i = end.copies - inFlight.size(); i < mark.copies; ++i, ++next)
    shared.land(next->copy.target, next->copy.source, next->copy.validBytes,
                agent, next->time);
  inFlight.erase(inFlight.begin(), next);
  clock.ordered[agent] = std::max(clock.ordered[agent], mark.time);
}

std::optional<uint32_t> CopyQueue::findUnfinished() const {
  if (inFlight.empty())
    return std::nullopt;
  return inFlight.front().pc;
}

} // namespace bquant::sim
