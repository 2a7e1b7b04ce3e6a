//===- GlobalMemory.cpp - The ranges that a launch may touch --------------===//

#include "Machine/GlobalMemory.h"

#include "Machine/Warp.h"

namespace bquant::sim {

static uint64_t getOffset(const Range &range, uint64_t address) {
  return address - reinterpret_cast<uintptr_t>(range.data);
}

static bool contains(const Range &range, uint64_t address, uint64_t bytes) {
  uint64_t offset = getOffset(range, address);
  return offset <= range.bytes && bytes <= range.bytes - offset;
}

/// Why `range` forbids the access, or null.
static const char *findObjection(const Range &range, const Warp &warp,
                                 Access kind) {
  if (kind == Access::Write && range.readOnly)
    return ", which is read-only";
  if (!range.needsDependencyWait || kind == Access::Prefetch)
    return nullptr;
  if (kind == Access::NoncoherentRead)
    return " through the noncoherent cache, but the preceding kernel may "
           "write it";
  return warp.clock.isAfterDependencyWait ? nullptr
                                          : " before griddepcontrol.wait";
}

uint8_t *GlobalMemory::access(Warp &warp, unsigned lane, uint64_t address,
                              uint64_t bytes, uint64_t alignment, Access kind) {
  // Ranges may overlap, and one that allows the access is enough.
  for (size_t tried = 0; tried < ranges.size(); ++tried) {
    const Range &range = ranges[recent];
    if (contains(range, address, bytes) && !(address & (alignment - 1)) &&
        !findObjection(range, warp, kind))
      return static_cast<uint8_t *>(range.data) + getOffset(range, address);
    recent = recent + 1 == ranges.size() ? 0 : recent + 1;
  }
  explainFault(warp, lane, address, bytes, alignment, kind);
  return nullptr;
}

void GlobalMemory::explainFault(Warp &warp, unsigned lane, uint64_t address,
                                uint64_t bytes, uint64_t alignment,
                                Access kind) const {
  const char *verb = kind == Access::Write      ? "write"
                     : kind == Access::Prefetch ? "prefetch"
                                                : "read";
  auto getDistance = [&](const Range &range) -> uint64_t {
    uint64_t offset = getOffset(range, address);
    if (contains(range, address, bytes))
      return 0;
    return offset < range.bytes ? 1
                                : 2 + std::min(-offset, offset - range.bytes);
  };
  auto nearest = std::ranges::min_element(ranges, {}, getDistance);
  if (nearest == ranges.end() || getDistance(*nearest) >> 32)
    return warp.fail(lane, {"out-of-bounds ", verb, " of ", bytes, " bytes at ",
                            toHex(address), ", far from every operand"});

  std::string what =
      join({verb, " of ", bytes, " bytes at offset ",
            getOffset(*nearest, address), " of '", nearest->name, "'"});
  if (!contains(*nearest, address, bytes))
    warp.fail(lane, {"out-of-bounds ", what, ", which has ", nearest->bytes,
                     " bytes"});
  else if (const char *objection = findObjection(*nearest, warp, kind))
    warp.fail(lane, {what, objection});
  else
    warp.fail(lane, {"misaligned ", what,
                     ": the address must be a multiple of ", alignment});
}

} // namespace bquant::sim
