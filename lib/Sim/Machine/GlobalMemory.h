//===- GlobalMemory.h - The ranges that a launch may touch ------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_MACHINE_GLOBALMEMORY_H
#define BQUANT_LIB_SIM_MACHINE_GLOBALMEMORY_H

#include "bquant/Sim/Simulator.h"

namespace bquant::sim {

class Warp;

enum class Access : uint8_t { Read, NoncoherentRead, Write, Prefetch };

class GlobalMemory {
public:
  explicit GlobalMemory(std::vector<Range> ranges)
      : ranges(std::move(ranges)) {}

  /// The host's pointer to `bytes` at `address`, or null after a fault.
  uint8_t *access(Warp &warp, unsigned lane, uint64_t address, uint64_t bytes,
                  uint64_t alignment, Access kind);

private:
  void explainFault(Warp &warp, unsigned lane, uint64_t address, uint64_t bytes,
                    uint64_t alignment, Access kind) const;

  std::vector<Range> ranges;
  /// Where the last access fell.
  size_t recent = 0;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_GLOBALMEMORY_H
