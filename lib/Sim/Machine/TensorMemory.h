//===- TensorMemory.h - The memory of tcgen05 -------------------*- C++ -*-===//
//
// Work takes effect when it is issued, but counts as running until a warp waits
// for a commit that follows it. Until then its columns may not be loaded, and
// what it reads of shared memory may not be written.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_SIM_MACHINE_TENSORMEMORY_H
#define BQUANT_LIB_SIM_MACHINE_TENSORMEMORY_H

#include "Clock.h"
#include "Lanes.h"

#include <deque>
#include <limits>
#include <map>
#include <optional>
#include <vector>

namespace bquant::sim {

class Warp;

/// The functions that take a warp return false, or nothing, after a fault.
class TensorMemory {
public:
  static constexpr uint32_t kRows = 128;
  static constexpr uint32_t kColumns = 512;

  struct Columns {
    uint32_t first = 0, count = 0;
  };

  std::optional<uint32_t> allocate(Warp &warp, uint32_t count);
  void free(Warp &warp, Columns range);
  void relinquish() { mayAllocate = false; }
  bool isAllocated() const { return !allocations.empty(); }

  bool checkAllocated(Warp &warp, Columns range) const;
  uint32_t &at(uint32_t row, uint32_t column) {
    return columns[column].cells[row];
  }

  /// Starts work that writes `range` and reads these 16-byte pieces of shared
  /// memory.
  bool issue(Warp &warp, Columns range, std::vector<uint32_t> pieces);
  uint64_t countIssued() const { return finished + running.size(); }
  /// Ends the first `count` pieces of work ever issued.
  void finish(Warp &waiter, uint64_t count);

  /// A load lasts until its warp's `fenceLoads`.
  bool beginLoad(Warp &warp, Columns range);
  void fenceLoads(Warp &warp);

private:
  static constexpr Time kNever = std::numeric_limits<Time>::max();

  struct Column {
    std::array<uint32_t, kRows> cells{};
    /// The last work that writes it, where that was issued, and when it ended.
    uint64_t work = 0;
    uint32_t pc = 0;
    Time written = 0;
    /// By warp.
    std::map<unsigned, Time> loads;
  };
  struct Work {
    Columns range;
    std::vector<uint32_t> pieces;
    Time start = 0;
  };

  bool checkWritten(Warp &warp, Columns range) const;
  bool checkLoaded(Warp &warp, Columns range) const;

  std::vector<Column> columns;
  /// Their lengths, by first column.
  std::map<uint32_t, uint32_t> allocations;
  bool mayAllocate = true;
  std::deque<Work> running;
  uint64_t finished = 0;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_TENSORMEMORY_H
