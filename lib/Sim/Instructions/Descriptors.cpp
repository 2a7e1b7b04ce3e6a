//===- Descriptors.cpp - Matrices that lie in shared memory ---------------===//

#include "Instructions/Descriptors.h"

#include "Machine/Block.h"

#include <cstring>

namespace bquant::sim {

std::optional<SharedMatrix>
SharedMatrix::decode(Warp &warp, uint64_t descriptor, uint64_t fixedBits) {
  if (descriptor >> 46 != fixedBits || (descriptor & 0xc000c000) != 0) {
    warp.fail({"the matrix descriptor has a swizzle, a base offset or wrong "
               "fixed bits"});
    return std::nullopt;
  }
  auto get = [&](unsigned bit) {
    return static_cast<uint32_t>(descriptor >> bit & 0x3fff) << 4;
  };
  return SharedMatrix{get(0), get(16), get(32)};
}

std::vector<uint32_t> SharedMatrix::beginRead(Warp &warp, unsigned rows,
                                              unsigned pieces) const {
  SharedMemory &shared = warp.block.shared;
  unsigned lane = getFirstLane(warp.active);
  std::vector<uint32_t> addresses;
  for (unsigned i = 0; i < rows * pieces; ++i) {
    uint32_t address = locate(i / pieces, i % pieces);
    if (!shared.checkBounds(warp, lane, address, 16, 16) ||
        !shared.read(warp, lane, {address, 16}, Proxy::Async))
      break;
    addresses.push_back(address);
  }
  return addresses;
}

TileB SharedMatrix::getColumns(Warp &warp, unsigned first, Type type) const {
  TileB tile;
  unsigned perWord = 32 / type.bits;
  for (unsigned piece = 0; piece < 2; ++piece) {
    Row words;
    std::memcpy(words.data(), warp.block.shared.at(locate(first, piece)),
                sizeof(words));
    Elements elements = unpackElements(words, type);
    for (unsigned word = 0; word < kLanes; ++word)
      for (unsigned j = 0; j < perWord; ++j)
        tile[(4 * piece + word % 4) * perWord + j][word / 4] =
            elements[j][word];
  }
  return tile;
}

} // namespace bquant::sim
