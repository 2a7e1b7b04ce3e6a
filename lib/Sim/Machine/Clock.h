//===- Clock.h - What is ordered before what --------------------*- C++ -*-===//
//
// A block has one logical time, which stamps each access to shared memory. A
// clock holds, for each agent, the time up to which that agent's accesses are
// ordered before its owner. Barriers pass clocks from warp to warp.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_SIM_MACHINE_CLOCK_H
#define BQUANT_LIB_SIM_MACHINE_CLOCK_H

#include <algorithm>
#include <array>
#include <cstdint>

namespace bquant::sim {

using Time = uint32_t;

/// Something that accesses shared memory. Agents below kCopyAgents are warps.
using Agent = uint8_t;
/// Plus a warp's index: the `cp.async` copies of that warp.
inline constexpr Agent kCopyAgents = 32;
/// The tcgen05 instructions. Agents from here on use the asynchronous proxy.
inline constexpr Agent kTensorAgent = 64;
/// The bulk copies that signal one mbarrier.
inline constexpr Agent kBulkAgents = 65;
inline constexpr Agent kAgents = 128;

struct Clock {
  void join(const Clock &other) {
    for (unsigned agent = 0; agent < kAgents; ++agent)
      ordered[agent] = std::max(ordered[agent], other.ordered[agent]);
    for (unsigned agent = 0; agent < kTensorAgent; ++agent)
      fenced[agent] = std::max(fenced[agent], other.fenced[agent]);
    isAfterDependencyWait |= other.isAfterDependencyWait;
  }

  std::array<Time, kAgents> ordered{};
  /// The same, with a `fence.proxy.async` on the way.
  std::array<Time, kTensorAgent> fenced{};
  bool isAfterDependencyWait = false;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_CLOCK_H
