//===- SharedMemory.cpp - A block's memory, and races on it ---------------===//

#include "Machine/SharedMemory.h"

#include "Machine/Block.h"

#include <cstring>

namespace bquant::sim {

static uint32_t getFirstWord(Span span) {
  return (span.address - kSharedStart) / 4;
}

static uint32_t getEndWord(Span span) {
  return getFirstWord(span) + (span.bytes + 3) / 4;
}

/// Which bytes of each of its words an aligned span covers.
static uint8_t getByteMask(Span span) {
  return span.bytes >= 4 ? 15 : ((1 << span.bytes) - 1) << span.address % 4;
}

static std::string describeWord(uint32_t index) {
  return join({"shared memory at offset ", index * 4});
}

SharedMemory::SharedMemory(uint32_t bytes, unsigned warps)
    : warps(warps), data(bytes), words((bytes + 3) / 4),
      lastReads(words.size() * (warps + 1)) {}

void SharedMemory::reset() {
  std::ranges::fill(data, kPoisonByte);
  std::ranges::fill(words, Word());
}

bool SharedMemory::checkBounds(Warp &warp, unsigned lane, uint64_t address,
                               uint64_t bytes, uint32_t alignment) const {
  uint64_t offset = address - kSharedStart;
  if (offset > data.size() || bytes > data.size() - offset)
    warp.fail(lane,
              {"out-of-bounds access of ", bytes, " bytes at offset ", offset,
               " of shared memory, which has ", data.size(), " bytes"});
  else if (address & (alignment - 1))
    warp.fail(lane, {"misaligned access at offset ", offset,
                     " of shared memory: the address must be a multiple of ",
                     alignment});
  else
    return true;
  return false;
}

void SharedMemory::explainRace(Warp &warp, unsigned lane, uint32_t index,
                               const char *verb) const {
  const Word &word = words[index];
  std::string what = join({verb, " of ", describeWord(index)});
  std::string where = warp.block.locate(word.pc);
  if (word.isInFlight)
    warp.fail(lane, {"missing wait: ", what, ", while the copy of ", where,
                     " is in flight"});
  else if (word.writer == warp.index ||
           word.written <= warp.clock.ordered[word.writer])
    warp.fail(lane, {"missing fence.proxy.async between the write of ", where,
                     " and this ", what});
  else if (word.writer < kCopyAgents)
    warp.fail(lane, {"race: ", what, ", with no barrier since warp ",
                     word.writer, " wrote it at ", where});
  else
    warp.fail(lane,
              {"missing wait: ", what,
               ", by a warp that has not waited for the copy of ", where});
}

inline bool SharedMemory::checkAfterWrite(Warp &warp, unsigned lane,
                                          uint32_t index, uint8_t bytes,
                                          Proxy proxy, const char *verb) const {
  const Word &word = words[index];
  bool isOrdered = proxy == Proxy::Async && word.writer < kTensorAgent
                       ? word.written <= warp.clock.fenced[word.writer]
                       : word.written <= warp.clock.ordered[word.writer] ||
                             word.writer == warp.index;
  if ((isOrdered && !word.isInFlight) || !(word.writtenBytes & bytes))
    return true;
  explainRace(warp, lane, index, verb);
  return false;
}

inline bool SharedMemory::checkAfterReads(Warp &warp, unsigned lane,
                                          uint32_t index, uint8_t bytes,
                                          Proxy proxy) const {
  for (unsigned reader : EachLane(words[index].readers)) {
    LastRead last = lastReads[reader * words.size() + index];
    Agent agent = reader == warps ? kTensorAgent : reader;
    bool isOrdered =
        reader == warp.index || last.time <= warp.clock.ordered[agent];
    // A barrier does not keep a bulk copy from overtaking an ordinary load.
    bool lacksFence = proxy == Proxy::Async && !last.isAsync &&
                      last.time > warp.clock.fenced[agent];
    if ((isOrdered && !lacksFence) || !(last.bytes & bytes))
      continue;
    std::string who =
        reader == warps ? "the tensor core" : join({"warp ", reader});
    if (isOrdered)
      warp.fail(lane, {"missing fence.proxy.async between the read by ", who,
                       " and this write of ", describeWord(index)});
    else
      warp.fail(lane, {"race: write of ", describeWord(index),
                       ", with no barrier since ", who, " read it"});
    return false;
  }
  return true;
}

inline void SharedMemory::recordRead(uint32_t index, unsigned reader, Time time,
                                     uint8_t bytes, Proxy proxy) {
  words[index].readers |= uint64_t{1} << reader;
  lastReads[reader * words.size() + index] = {time, bytes,
                                              proxy == Proxy::Async};
}

bool SharedMemory::read(Warp &warp, unsigned lane, Span span, Proxy proxy) {
  uint8_t bytes = getByteMask(span);
  for (uint32_t i = getFirstWord(span), end = getEndWord(span); i < end; ++i) {
    if (!checkAfterWrite(warp, lane, i, bytes, proxy, "read"))
      return false;
    // An asynchronous read is recorded when it finishes.
    if (proxy == Proxy::Generic)
      recordRead(i, warp.index, warp.block.time, bytes, proxy);
  }
  return true;
}

bool SharedMemory::recordWrite(Warp &warp, unsigned lane, Span span,
                               Proxy proxy, bool isAtomic, bool isInFlight) {
  uint8_t bytes = getByteMask(span);
  for (uint32_t i = getFirstWord(span), end = getEndWord(span); i < end; ++i) {
    Word &word = words[i];
    if (word.isBarrier) {
      warp.fail(lane, {"write of ", describeWord(i), ", which is an mbarrier"});
      return false;
    }
    if (!(isAtomic && word.isAtomic) &&
        !checkAfterWrite(warp, lane, i, bytes, proxy, "write"))
      return false;
    if (!checkAfterReads(warp, lane, i, bytes, proxy))
      return false;
    bool extendsLast =
        word.writer == warp.index && word.written == warp.block.time;
    word = {.readers = bytes == 15 && !isAtomic ? 0 : word.readers,
            .written = warp.block.time,
            .pc = warp.getPc(),
            .writer = static_cast<Agent>(warp.index),
            .writtenBytes = static_cast<uint8_t>(
                extendsLast ? word.writtenBytes | bytes : bytes),
            .isInFlight = isInFlight,
            .isAtomic = isAtomic};
  }
  return true;
}

bool SharedMemory::write(Warp &warp, unsigned lane, Span span) {
  return recordWrite(warp, lane, span, Proxy::Generic, /*isAtomic=*/false,
                     /*isInFlight=*/false);
}

bool SharedMemory::updateAtomically(Warp &warp, unsigned lane, Span span) {
  return recordWrite(warp, lane, span, Proxy::Generic, /*isAtomic=*/true,
                     /*isInFlight=*/false);
}

bool SharedMemory::reserve(Warp &warp, unsigned lane, Span span, Proxy proxy) {
  std::memset(at(span.address), kPoisonByte, span.bytes);
  return recordWrite(warp, lane, span, proxy, /*isAtomic=*/false,
                     /*isInFlight=*/true);
}

void SharedMemory::land(Span span, const uint8_t *source, uint32_t validBytes,
                        Agent agent, Time time) {
  uint8_t *zeros = std::copy_n(source, validBytes, at(span.address));
  std::fill_n(zeros, span.bytes - validBytes, 0);
  for (uint32_t i = getFirstWord(span), end = getEndWord(span); i < end; ++i) {
    words[i].isInFlight = false;
    words[i].writer = agent;
    words[i].written = time;
  }
}

bool SharedMemory::finishRead(Warp &warp, Span span, Agent reader, Time start) {
  for (uint32_t i = getFirstWord(span), end = getEndWord(span); i < end; ++i) {
    if (words[i].written > start) {
      warp.fail({"missing wait: ", warp.block.locate(words[i].pc), " wrote ",
                 describeWord(i), " while the tensor core was reading it"});
      return false;
    }
    recordRead(i, reader == kTensorAgent ? warps : reader, warp.block.time, 15,
               Proxy::Async);
  }
  return true;
}

void SharedMemory::setIsBarrier(Span span, bool isBarrier) {
  for (uint32_t i = getFirstWord(span), end = getEndWord(span); i < end; ++i)
    words[i].isBarrier = isBarrier;
}

unsigned countWavefronts(const Row &addresses, LaneMask lanes, unsigned bytes) {
  // Wide accesses are served by halves or quarters of the warp, and take whole
  // groups of banks.
  unsigned shift = std::countr_zero(std::max(bytes, 4U));
  unsigned groups = 128 >> shift;
  unsigned total = 0;
  for (unsigned first = 0; first < kLanes; first += groups) {
    std::array<uint8_t, kLanes> depths{};
    std::array<Row, kLanes> served;
    unsigned deepest = 0;
    for (unsigned lane :
         EachLane(lanes & kAllLanes >> (kLanes - groups) << first)) {
      uint32_t unit = addresses[lane] >> shift;
      unsigned group = unit & (groups - 1);
      uint32_t *units = served[group].data();
      // Lanes that want the same bytes share a pass.
      if (std::find(units, units + depths[group], unit) ==
          units + depths[group])
        units[depths[group]++] = unit;
      deepest = std::max<unsigned>(deepest, depths[group]);
    }
    total += deepest;
  }
  return total;
}

} // namespace bquant::sim
