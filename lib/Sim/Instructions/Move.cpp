//===- Move.cpp - Moves, selections and address conversions ---------------===//

#include "Instructions/Families.h"
#include "Instructions/Integers.h"

namespace bquant::sim {

/// `mov d, {a, b}`.
static Action decodePack(Decoder &d, Register whole, unsigned bits) {
  size_t count = d.peekLength();
  unsigned partBits = bits / count;
  Registers parts = d.sources(count, partBits);
  if (partBits < 8)
    return d.failUnsupported();
  uint32_t mask = ~0U >> (32 - partBits);
  return [=](Warp &warp) {
    std::array<Row, 2> rows{};
    for (unsigned i = 0; i < count; ++i) {
      const Row &part = warp.read(parts[i]);
      unsigned start = i * partBits;
      for (unsigned lane = 0; lane < kLanes; ++lane)
        rows[start / 32][lane] |= (part[lane] & mask) << start % 32;
    }
    warp.write(whole.row, rows[0]);
    if (whole.isWide)
      warp.write(whole.row + 1, rows[1]);
  };
}

/// `mov {a, b}, s`.
static Action decodeUnpack(Decoder &d, unsigned bits) {
  size_t count = d.peekLength();
  unsigned partBits = bits / count;
  Registers parts = d.results(count, partBits);
  Register whole = d.source(bits);
  return [=](Warp &warp) {
    for (unsigned i = 0; i < count; ++i) {
      unsigned start = i * partBits;
      Row part = warp.getRows(whole)[start / 32];
      for (uint32_t &value : part)
        value >>= start % 32;
      warp.write(parts[i].row, part);
    }
  };
}

static Action decodeMove(Decoder &d) {
  unsigned bits = d.takeType().getTotalBits();
  if (d.peekLength() > 1)
    return decodeUnpack(d, bits);
  Register to = d.results(1, bits)[0];
  if (d.peekLength() > 1)
    return decodePack(d, to, bits);
  Register from = d.sources(1, bits)[0];
  d.role = Decoder::Role::Moves;
  return [=](Warp &warp) {
    warp.write(to.row, warp.read(from));
    if (to.isWide)
      warp.write(to.row + 1, warp.getRows(from)[1]);
  };
}

static Action decodeSelect(Decoder &d) {
  return withWord(d.takeType(), [&]<typename T>(T) {
    return d.map([](T a, T b, bool picksA) { return picksA ? a : b; });
  });
}

static Action decodeAddressConversion(Decoder &d) {
  bool isFromGeneric = d.take("to");
  Space space = d.takeSpace();
  d.takeOne({"u64"});
  if (space == Space::Generic || space == Space::Param)
    return d.failUnsupported();
  uint64_t window = space == Space::Shared  ? kSharedWindow
                    : space == Space::Local ? kLocalWindow
                                            : 0;
  uint64_t offset = isFromGeneric ? -window : window;
  return d.map([=](uint64_t address) { return address + offset; });
}

InstructionSet getMoveInstructions() {
  return {{"mov", decodeMove},
          {"selp", decodeSelect},
          {"cvta", decodeAddressConversion}};
}

} // namespace bquant::sim
