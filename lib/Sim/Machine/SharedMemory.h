//===- SharedMemory.h - A block's memory, and races on it -------*- C++ -*-===//
//
// Each word remembers its last write and each warp's last read. An access that
// conflicts with one of these and is not ordered after it is a race, in
// whatever order the warps happened to run.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_SIM_MACHINE_SHAREDMEMORY_H
#define BQUANT_LIB_SIM_MACHINE_SHAREDMEMORY_H

#include "Machine/Kernel.h"
#include "Machine/Warp.h"

namespace bquant::sim {

/// Bytes of shared memory.
struct Span {
  uint32_t address = 0;
  uint32_t bytes = 0;
};

/// Tensor cores and bulk copies use the asynchronous proxy.
enum class Proxy : uint8_t { Generic, Async };

/// The functions that take a lane return false after a fault.
class SharedMemory {
public:
  SharedMemory(uint32_t bytes, unsigned warps);

  /// Poisons the memory and forgets all accesses.
  void reset();
  uint8_t *at(uint32_t address) { return &data[address - kSharedStart]; }
  bool checkBounds(Warp &warp, unsigned lane, uint64_t address, uint64_t bytes,
                   uint32_t alignment) const;

  /// These check an access for races, and record it.
  bool read(Warp &warp, unsigned lane, Span span, Proxy proxy = Proxy::Generic);
  bool write(Warp &warp, unsigned lane, Span span);
  bool updateAtomically(Warp &warp, unsigned lane, Span span);

  /// Poisons the target of a copy. Any access to it is a fault until `land`.
  bool reserve(Warp &warp, unsigned lane, Span span, Proxy proxy);
  /// Fills `span` with `validBytes` of `source` and then zeros.
  void land(Span span, const uint8_t *source, uint32_t validBytes, Agent agent,
            Time time);

  /// Ends a read by `reader`, a warp or the tensor agent, that began at
  /// `start`. It is a fault if `span` has been written since.
  bool finishRead(Warp &warp, Span span, Agent reader, Time start);
  /// Marks an mbarrier, which no ordinary write may then touch.
  void setIsBarrier(Span span, bool isBarrier);

private:
  struct Word {
    /// Bit i is warp i, and the bit after the last warp is the tensor agent.
    uint64_t readers = 0;
    Time written = 0;
    uint32_t pc = 0;
    Agent writer = 0;
    /// Bit i is byte i.
    uint8_t writtenBytes = 0;
    bool isInFlight = false;
    bool isAtomic = false;
    bool isBarrier = false;
  };
  struct LastRead {
    Time time : 27;
    uint32_t bytes : 4;
    uint32_t isAsync : 1;
  };

  bool checkAfterWrite(Warp &warp, unsigned lane, uint32_t index, uint8_t bytes,
                       Proxy proxy, const char *verb) const;
  bool checkAfterReads(Warp &warp, unsigned lane, uint32_t index, uint8_t bytes,
                       Proxy proxy) const;
  bool recordWrite(Warp &warp, unsigned lane, Span span, Proxy proxy,
                   bool isAtomic, bool isInFlight);
  void recordRead(uint32_t index, unsigned reader, Time time, uint8_t bytes,
                  Proxy proxy);
  void explainRace(Warp &warp, unsigned lane, uint32_t index,
                   const char *verb) const;

  unsigned warps;
  std::vector<uint8_t> data;
  std::vector<Word> words;
  /// By reader, then by word.
  std::vector<LastRead> lastReads;
};

/// The passes over the banks that `lanes` need to access `bytes` each.
unsigned countWavefronts(const Row &addresses, LaneMask lanes, unsigned bytes);

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_SHAREDMEMORY_H
