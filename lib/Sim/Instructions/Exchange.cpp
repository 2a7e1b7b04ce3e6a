//===- Exchange.cpp - Shuffles, votes and reductions in a warp ------------===//

#include "Instructions/Families.h"
#include "Instructions/Integers.h"

namespace bquant::sim {

/// The lane that `lane` reads in a shuffle, if it lies in the segment.
static std::optional<unsigned> findPartner(unsigned mode, int lane, uint32_t b,
                                           uint32_t c) {
  enum Mode : uint8_t { Up, Down, Butterfly, Index };
  auto offset = static_cast<int>(b & 31);
  auto segment = static_cast<int>(c >> 8 & 31);
  int first = lane & segment;
  int limit = first | (static_cast<int>(c & 31) & ~segment);
  int partner = mode == Up          ? lane - offset
                : mode == Down      ? lane + offset
                : mode == Butterfly ? lane ^ offset
                                    : first | (offset & ~segment);
  if (mode == Up ? partner < limit : partner > limit)
    return std::nullopt;
  return partner;
}

static Action decodeShuffle(Decoder &d) {
  d.takeOne({"sync"});
  d.takeOne({"b32"});
  unsigned mode = d.takeOne({"up", "down", "bfly", "idx"});
  Registers to = d.results(std::min<size_t>(d.peekLength(), 2));
  Register value = d.source();
  Register b = d.source();
  Register c = d.source();
  Register members = d.source();
  return [=](Warp &warp) {
    if (!warp.gatherMembers(members))
      return;
    std::array<Row, 2> rows{};
    for (unsigned lane : EachLane(warp.active)) {
      std::optional<unsigned> partner = findPartner(
          mode, static_cast<int>(lane), warp.read(b)[lane], warp.read(c)[lane]);
      unsigned from = partner.value_or(lane);
      bool takesPart = hasLane(warp.active & warp.read(members)[lane], from);
      rows[0][lane] = takesPart ? warp.read(value)[from] : kPoisonWord;
      rows[1][lane] = partner.has_value();
    }
    for (size_t i = 0; i < to.size(); ++i)
      warp.write(to[i].row, rows[i]);
  };
}

/// The action that sets `to` in each lane to `fn(warp, lane, its members)`.
template <typename Fn>
static Action mapOverMembers(Register to, Register members, Fn fn) {
  return [=](Warp &warp) {
    if (!warp.gatherMembers(members))
      return;
    Row row{};
    for (unsigned lane : EachLane(warp.active))
      row[lane] = fn(warp, lane, warp.read(members)[lane] & warp.active);
    warp.write(to.row, row);
  };
}

static Action decodeVote(Decoder &d) {
  enum Mode : uint8_t { All, Any, Uniform, Ballot };
  d.takeOne({"sync"});
  unsigned mode = d.takeOne({"all", "any", "uni", "ballot"});
  d.takeType();
  Register to = d.result();
  std::pair<Register, bool> vote = d.condition();
  return mapOverMembers(
      to, d.source(), [=](Warp &warp, unsigned, LaneMask members) -> uint32_t {
        LaneMask holds = toMask(warp.read(vote.first));
        LaneMask ayes = (vote.second ? ~holds : holds) & members;
        if (mode == Ballot)
          return ayes;
        if (mode == Any)
          return ayes != 0;
        return ayes == members || (mode == Uniform && !ayes);
      });
}

static Action decodeMatch(Decoder &d) {
  d.takeOne({"any"});
  d.takeOne({"sync"});
  Register to = d.result();
  Register value = d.source(d.takeType().bits);
  return mapOverMembers(to, d.source(),
                        [=](Warp &warp, unsigned lane, LaneMask members) {
                          LaneMask equal = 0;
                          for (unsigned other : EachLane(members))
                            if (warp.get(value, other) == warp.get(value, lane))
                              equal |= 1U << other;
                          return equal;
                        });
}

static Action decodeReduction(Decoder &d) {
  d.takeOne({"sync"});
  IntegerReduction combine = takeIntegerReduction(d);
  Type type{d.takeOne({"u32", "b32", "s32"}) == 2 ? Type::Signed : Type::Bits};
  Register to = d.result();
  Register value = d.source();
  return mapOverMembers(
      to, d.source(), [=](Warp &warp, unsigned lane, LaneMask members) {
        uint64_t total = warp.get(value, lane);
        for (unsigned other : EachLane(members & ~(1U << lane)))
          total = combine(total, warp.get(value, other), type);
        return total;
      });
}

static Action decodeElection(Decoder &d) {
  d.requireVersion(90);
  d.takeOne({"sync"});
  Registers to = d.results(2);
  Register members = d.source();
  return [=](Warp &warp) {
    if (!warp.gatherMembers(members))
      return;
    for (unsigned lane : EachLane(warp.active)) {
      unsigned leader = getFirstLane(warp.read(members)[lane] & warp.active);
      warp.set(to[0], lane, leader);
      warp.set(to[1], lane, lane == leader);
    }
  };
}

static Action decodeActiveMask(Decoder &d) {
  d.takeOne({"b32"});
  return [to = d.result()](Warp &warp) {
    Row row;
    row.fill(warp.active);
    warp.write(to.row, row);
  };
}

InstructionSet getExchangeInstructions() {
  return {{"shfl", decodeShuffle},   {"vote", decodeVote},
          {"match", decodeMatch},    {"redux", decodeReduction},
          {"elect", decodeElection}, {"activemask", decodeActiveMask}};
}

} // namespace bquant::sim
