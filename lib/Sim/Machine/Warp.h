//===- Warp.h - Thirty-two threads in step ----------------------*- C++ -*-===//
//
// Lanes that branch apart form paths. The path at the lowest address runs
// first, paths merge where they meet, and an instruction that needs the whole
// warp blocks its path until the others arrive.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_SIM_MACHINE_WARP_H
#define BQUANT_LIB_SIM_MACHINE_WARP_H

#include "Machine/AsyncRegisters.h"
#include "Machine/Clock.h"
#include "Machine/Kernel.h"
#include "Message.h"

namespace bquant::sim {

class Block;

/// Why a path cannot go on.
struct Wait {
  enum Kind : uint8_t { None, Lanes, Barrier, Phase };
  Kind kind = None;
  /// The missing lanes, the barrier's number or the mbarrier's address.
  uint32_t subject = 0;
};

struct Path {
  uint32_t pc = 0;
  LaneMask lanes = 0;
  Wait wait;
};

/// A read of shared memory that lasts until a `wgmma.wait_group`.
struct OpenRead {
  /// The addresses of its 16-byte pieces.
  std::vector<uint32_t> pieces;
  Time start = 0;
  uint64_t group = 0;
};

/// What instructions keep for a warp between their executions.
struct WarpState {
  Clock clock;
  /// Whether the warp is counted at a barrier, and in which of its rounds.
  std::optional<uint64_t> barrierRound;
  /// The lanes whose last test of an mbarrier failed.
  LaneMask failedPolls = 0;
  /// Whether the next such test fails again instead of blocking.
  bool mayTimeOut = false;
  AsyncRegisters asyncRegisters;
  bool hasFencedProducts = false;
  uint64_t productGroups = 0;
  std::deque<OpenRead> openReads;
  /// The clock at the last `tcgen05.fence::after_thread_sync`.
  Clock tensorFence;
  /// The lanes whose carry flag is set.
  LaneMask carries = 0;
};

class Warp : public WarpState {
public:
  Warp(Block &block, unsigned index);

  /// Readies the warp for a new block.
  void start();
  /// Runs until all paths block or end, or a time slice is over. Returns
  /// whether an instruction finished.
  bool run();
  LaneMask getLiveLanes() const { return live; }
  const std::vector<Path> &getPaths() const { return parked; }

  // The rest is for the running instruction.

  Row *getRows(Register reg) { return &file[reg.row]; }
  const Row &read(Register reg) const { return file[reg.row]; }
  uint64_t get(Register reg, unsigned lane) const {
    return reg.isWide ? loadLane<uint64_t>(&file[reg.row], lane)
                      : file[reg.row][lane];
  }
  void set(Register reg, unsigned lane, uint64_t value) {
    file[reg.row][lane] = value;
    if (reg.isWide)
      file[reg.row + 1][lane] = value >> 32;
  }
  /// Writes the active lanes of one row.
  void write(uint32_t row, const Row &values) {
    if (active == kAllLanes)
      file[row] = values;
    else
      blend(file[row], values);
  }

  /// Sends `lanes` of the running path to `target`.
  void jump(LaneMask lanes, uint32_t target);
  void exit();
  /// Blocks the path. The instruction will be tried again.
  void suspend(Wait wait);
  /// Blocks the path and returns false unless it holds all live `lanes`.
  bool gather(LaneMask lanes = kAllLanes);
  /// The same for the lanes that a member mask names.
  bool gatherMembers(Register members);
  /// The same for an instruction that needs 32 active lanes.
  bool gatherFullWarp();
  /// Stops the launch.
  void fail(unsigned lane, Message message);
  void fail(Message message) { fail(getFirstLane(active), message); }
  uint32_t getPc() const { return path.pc; }
  unsigned getThread(unsigned lane) const { return index * kLanes + lane; }

  /// Orders the warp's accesses so far before whoever joins `into`.
  void release(Clock &into);
  /// Delivers asynchronous results, all but the `pending` newest groups.
  void deliverResults(uint64_t pending);

  Block &block;
  const unsigned index;
  /// The lanes of the running path whose guard holds.
  LaneMask active = 0;

private:
  void blend(Row &row, const Row &values) const;
  uint32_t evaluate(const Preset &preset, unsigned lane) const;
  bool resumeLowestPath();
  void absorbPathsHere();
  bool runPath();

  std::vector<Row> file;
  LaneMask live = 0;
  Path path;
  std::vector<Path> parked;
  /// Whether the running instruction has redirected or stopped its path.
  bool isInterrupted = false;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_WARP_H
