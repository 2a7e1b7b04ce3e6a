//===- Block.h - Runs the blocks of a launch, one at a time -----*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_MACHINE_BLOCK_H
#define BQUANT_LIB_SIM_MACHINE_BLOCK_H

#include "Machine/CopyQueue.h"
#include "Machine/GlobalMemory.h"
#include "Machine/MBarrier.h"
#include "Machine/SharedMemory.h"
#include "TensorMemory.h"

namespace bquant::sim {

/// One of the sixteen barriers of `bar` and `barrier`.
struct NamedBarrier {
  /// The warps that the round needs; zero for all that are alive.
  unsigned expected = 0;
  unsigned arrived = 0;
  uint64_t round = 0;
  Clock gathered;
  Clock released;
  /// Threads that voted true and false for `bar.red`: now, and last round.
  std::array<unsigned, 2> votes{};
  std::array<unsigned, 2> lastVotes{};
};

/// What instructions keep for a block between their executions.
struct BlockState {
  Time time = 1;
  uint64_t jumps = 0;
  std::array<NamedBarrier, 16> barriers;
  std::map<uint32_t, MBarrier> mbarriers;
  /// By thread.
  std::vector<CopyQueue> copies;
  /// Where each bulk copy in flight was issued, by its target.
  std::map<uint32_t, uint32_t> bulkCopies;
  TensorMemory tensor;
};

class Block : public BlockState {
public:
  Block(const Kernel &kernel, const LaunchConfig &config,
        std::vector<Range> ranges);

  /// Runs the block with that index to its end, or to a fault.
  void run(uint32_t blockIndex);
  /// Records the launch's first fault.
  void fail(Message message);
  /// "PTX line 12 (`bar.sync 0`)".
  std::string locate(uint32_t pc) const;
  unsigned countLiveWarps() const;

  const Kernel &kernel;
  const LaunchConfig &config;
  uint32_t index = 0;
  GlobalMemory global;
  SharedMemory shared;
  std::vector<uint8_t> parameters;
  /// Each thread's local memory in turn.
  std::vector<uint8_t> local;
  /// By instruction, over all blocks.
  std::vector<OpcodeCount> counts;
  std::optional<std::string> fault;

private:
  void schedule();
  std::string describe(Wait wait) const;
  void reportDeadlock();
  void checkNothingIsLeft();

  std::vector<Warp> warps;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_BLOCK_H
