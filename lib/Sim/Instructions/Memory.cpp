//===- Memory.cpp - Loads, stores and atomics -----------------------------===//

#include "Instructions/Families.h"
#include "Instructions/Integers.h"
#include "Machine/Block.h"

#include <cstring>

namespace bquant::sim {
namespace {

/// The memory that an instruction touches in each lane.
struct Location {
  /// Calls `visit(lane, pointer)` for each active lane, unless one faults.
  template <typename Fn>
  void forEachLane(Warp &warp, Fn visit) const {
    std::array<uint8_t *, kLanes> pointers;
    if (resolve(warp, pointers))
      for (unsigned lane : EachLane(warp.active))
        visit(lane, pointers[lane]);
  }

  bool resolve(Warp &warp, std::array<uint8_t *, kLanes> &pointers) const {
    Row sharedAddresses;
    LaneMask sharedLanes = 0;
    for (unsigned lane : EachLane(warp.active)) {
      uint64_t at = address.get(warp, lane);
      Space actual = space == Space::Generic ? leaveWindow(at) : space;
      if (actual == Space::Shared) {
        sharedAddresses[lane] = at;
        sharedLanes |= 1U << lane;
        pointers[lane] = resolveShared(warp, lane, at);
      } else if (actual == Space::Local || actual == Space::Param) {
        pointers[lane] = resolvePrivate(warp, lane, at, actual);
      } else {
        pointers[lane] =
            warp.block.global.access(warp, lane, at, bytes, bytes, access);
      }
      if (!pointers[lane])
        return false;
    }
    if (sharedLanes)
      warp.block.counts[warp.getPc()].wavefronts +=
          countWavefronts(sharedAddresses, sharedLanes, bytes);
    return true;
  }

  /// Makes a generic address one of the space that it points into.
  static Space leaveWindow(uint64_t &at) {
    uint64_t window = at >> 56 << 56;
    if (window != kSharedWindow && window != kLocalWindow)
      return Space::Global;
    at -= window;
    return window == kSharedWindow ? Space::Shared : Space::Local;
  }

  uint8_t *resolveShared(Warp &warp, unsigned lane, uint64_t at) const {
    SharedMemory &shared = warp.block.shared;
    if (!shared.checkBounds(warp, lane, at, bytes, bytes))
      return nullptr;
    Span span{static_cast<uint32_t>(at), bytes};
    bool isSafe = isAtomic ? shared.updateAtomically(warp, lane, span)
                  : access == Access::Write ? shared.write(warp, lane, span)
                                            : shared.read(warp, lane, span);
    return isSafe ? shared.at(span.address) : nullptr;
  }

  uint8_t *resolvePrivate(Warp &warp, unsigned lane, uint64_t at,
                          Space actual) const {
    Block &block = warp.block;
    bool isLocal = actual == Space::Local;
    uint64_t size = isLocal ? block.kernel.localBytes : block.parameters.size();
    if (at < size && bytes <= size - at && at % bytes == 0)
      return isLocal ? &block.local[warp.getThread(lane) * size + at]
                     : &block.parameters[at];
    warp.fail(lane, {at % bytes ? "misaligned" : "out-of-bounds", " access of ",
                     bytes, " bytes at offset ", at, " of ",
                     isLocal ? "local" : "parameter", " memory, which has ",
                     size, " bytes"});
    return nullptr;
  }

  Space space = Space::Generic;
  Access access = Access::Read;
  bool isAtomic = false;
  uint32_t bytes = 0;
  Address address;
};

/// The modifiers that loads, stores and atomics share.
struct Transfer {
  Transfer(Decoder &d, Access access) {
    d.takeOrdering();
    d.takeAny({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
    hasPolicy = d.take("L2::cache_hint");
    while (d.takePrefixed("L1::") || d.takePrefixed("L2::"))
      continue;
    if (std::optional<unsigned> width = d.takeAny({"v2", "v4", "v8"}))
      count = 2U << *width;
    type = d.takeType();
    location.space = d.takeSpace();
    location.access = access;
    location.bytes = count * type.getTotalBits() / 8;
    if (type.getTotalBits() < 8 || location.bytes > 32 ||
        (access == Access::Write &&
         (location.space == Space::Param || location.space == Space::Const)))
      d.failUnsupported();
    if (location.bytes == 32)
      d.requireVersion(100);
  }

  void takePolicy(Decoder &d) const {
    if (hasPolicy)
      d.source(64);
  }

  Location location;
  Type type;
  unsigned count = 1;
  bool hasPolicy = false;
};

} // namespace

/// Calls `fn` with a zero of the unsigned type of that size.
template <typename Fn>
static Action withElement(Type type, Fn fn) {
  if (type.getTotalBits() == 8)
    return fn(uint8_t{});
  return type.getTotalBits() == 16 ? fn(uint16_t{}) : withWord(type, fn);
}

static Action decodeLoad(Decoder &d) {
  Transfer transfer(d, d.take("nc") ? Access::NoncoherentRead : Access::Read);
  Type type = transfer.type;
  Registers to =
      d.results(transfer.count, type.getTotalBits(), /*mayBeWider=*/true);
  transfer.location.address = d.address();
  transfer.takePolicy(d);
  return withElement(type, [&]<typename T>(T) -> Action {
    uint64_t sign = type.isSigned() ? uint64_t{1} << (type.bits - 1) : 0;
    return [to, sign, location = transfer.location](Warp &warp) {
      location.forEachLane(warp, [&](unsigned lane, const uint8_t *from) {
        for (Register reg : to) {
          T value;
          std::memcpy(&value, from, sizeof(T));
          warp.set(reg, lane, (value ^ sign) - sign);
          from += sizeof(T);
        }
      });
    };
  });
}

static Action decodeStore(Decoder &d) {
  Transfer transfer(d, Access::Write);
  transfer.location.address = d.address();
  Registers from = d.sources(transfer.count, transfer.type.getTotalBits(),
                             /*mayBeWider=*/true);
  transfer.takePolicy(d);
  return withElement(transfer.type, [&]<typename T>(T) -> Action {
    return [from, location = transfer.location](Warp &warp) {
      location.forEachLane(warp, [&](unsigned lane, uint8_t *to) {
        for (Register reg : from) {
          auto value = static_cast<T>(warp.get(reg, lane));
          std::memcpy(to, &value, sizeof(T));
          to += sizeof(T);
        }
      });
    };
  });
}

/// `atom`, and `red`, which has no result.
static Action decodeAtomic(Decoder &d) {
  Transfer transfer(d, Access::Write);
  Type type = transfer.type;
  if (type.isFloat() || transfer.count > 1)
    return d.fail({"only integer atomics are simulated, since the order of "
                   "others would change the result"});
  IntegerReduction combine = d.take("cas") ? nullptr : takeIntegerReduction(d);
  std::optional<Register> to;
  if (d.getName() == "atom")
    to = d.result(type.bits);
  Location location = transfer.location;
  location.isAtomic = true;
  location.address = d.address();
  Register operand = d.source(type.bits);
  Register replacement = combine ? operand : d.source(type.bits);
  transfer.takePolicy(d);
  return [=](Warp &warp) {
    location.forEachLane(warp, [&](unsigned lane, uint8_t *pointer) {
      uint64_t old = 0;
      std::memcpy(&old, pointer, location.bytes);
      uint64_t value = warp.get(operand, lane);
      if (combine)
        value = combine(old, value, type);
      else
        value = extend(old ^ value, type) ? old : warp.get(replacement, lane);
      std::memcpy(pointer, &value, location.bytes);
      if (to)
        warp.set(*to, lane, old);
    });
  };
}

static Action decodePrefetch(Decoder &d) {
  d.takeOne({"L1", "L2", "L2::evict_last", "L2::evict_normal"});
  Location location{.space = d.takeSpace(),
                    .access = Access::Prefetch,
                    .bytes = 1,
                    .address = d.address()};
  return [=](Warp &warp) {
    location.forEachLane(warp, [](unsigned, uint8_t *) {});
  };
}

static Action decodePolicy(Decoder &d) {
  d.takeOne({"fractional"});
  d.takeOne({"b64"});
  while (d.takePrefixed("L2::evict_"))
    continue;
  Register to = d.result(64);
  if (d.hasOperand())
    d.source();
  return [=](Warp &warp) {
    for (unsigned lane : EachLane(warp.active))
      warp.set(to, lane, 0);
  };
}

InstructionSet getMemoryInstructions() {
  return {{"ld", decodeLoad},
          {"ldu", decodeLoad},
          {"st", decodeStore},
          {"atom", decodeAtomic},
          {"red", decodeAtomic},
          {"prefetch", decodePrefetch},
          {"createpolicy", decodePolicy}};
}

} // namespace bquant::sim
