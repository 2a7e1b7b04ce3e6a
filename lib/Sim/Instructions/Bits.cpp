//===- Bits.cpp - Logic, shifts and bit fields ----------------------------===//

#include "Instructions/Families.h"
#include "Instructions/Integers.h"

namespace bquant::sim {

template <typename Op>
static Action decodeLogic(Decoder &d) {
  return withWord(d.takeType(), [&]<typename T>(T) {
    return d.map([](T a, T b) -> T { return Op()(a, b); });
  });
}

static Action decodeNot(Decoder &d) {
  return withWord(d.takeType(), [&]<typename T>(T) {
    return d.map([](T a) -> T { return ~a; });
  });
}

static Action decodeLop3(Decoder &d) {
  d.takeOne({"b32"});
  std::optional<uint64_t> table = d.takeLastLiteral();
  if (!table)
    return d.fail({"the table must be a literal"});
  std::array<uint32_t, 8> masks;
  for (unsigned i = 0; i < masks.size(); ++i)
    masks[i] = *table >> i & 1 ? ~0U : 0;
  return d.map([=](uint32_t a, uint32_t b, uint32_t c) {
    auto pick = [](uint32_t by, uint32_t ifClear, uint32_t ifSet) {
      return ifClear ^ (by & (ifClear ^ ifSet));
    };
    return pick(
        a, pick(b, pick(c, masks[0], masks[1]), pick(c, masks[2], masks[3])),
        pick(b, pick(c, masks[4], masks[5]), pick(c, masks[6], masks[7])));
  });
}

/// Maps `fn`, whose last operand is often a literal. Knowing that it is the
/// same in all lanes lets the host use its vector instructions.
template <typename... Args, typename Fn>
static Action mapWithControl(Decoder &d, Fn fn) {
  if (std::optional<uint32_t> literal = d.takeLastLiteral())
    return d.map(
        [fn, last = *literal](Args... args) { return fn(args..., last); });
  return d.map([=](Args... args, uint32_t last) { return fn(args..., last); });
}

static Action decodeShiftLeft(Decoder &d) {
  return withWord(d.takeType(), [&]<typename T>(T) {
    return mapWithControl<T>(d, [](T a, uint32_t count) -> T {
      return count < 8 * sizeof(T) ? a << count : 0;
    });
  });
}

static Action decodeShiftRight(Decoder &d) {
  return withInteger(d, d.takeType(), [&]<typename T>(T) {
    return mapWithControl<T>(d, [](T a, uint32_t count) -> T {
      constexpr uint32_t kLast = 8 * sizeof(T) - 1;
      return count > kLast && !std::is_signed_v<T>
                 ? 0
                 : a >> std::min(count, kLast);
    });
  });
}

static Action decodeFunnelShift(Decoder &d) {
  bool isLeft = d.takeOne({"r", "l"});
  bool clamps = d.takeOne({"wrap", "clamp"});
  d.takeOne({"b32"});
  return mapWithControl<uint32_t, uint32_t>(
      d, [=](uint32_t low, uint32_t high, uint32_t count) -> uint32_t {
        count = clamps ? std::min(count, 32U) : count % 32;
        return (uint64_t{high} << 32 | low) >> (isLeft ? 32 - count : count);
      });
}

static Action decodePermute(Decoder &d) {
  d.takeOne({"b32"});
  bool extractsForward = d.take("f4e");
  return mapWithControl<uint32_t, uint32_t>(
      d, [=](uint32_t low, uint32_t high, uint32_t selector) {
        if (extractsForward)
          selector = 0x3210 + 0x1111 * (selector & 3);
        uint32_t bytes = 0;
        for (unsigned i = 0; i < 4; ++i) {
          uint32_t nibble = selector >> 4 * i;
          uint32_t byte = (nibble & 4 ? high : low) >> 8 * (nibble & 3);
          bytes |= ((nibble & 8 ? -(byte >> 7 & 1) : byte) & 0xff) << 8 * i;
        }
        return bytes;
      });
}

/// The low `count` bits, or all.
template <typename T>
static T getLowBits(uint32_t count) {
  return count < 8 * sizeof(T) ? (T{1} << count) - 1 : ~T{0};
}

static Action decodeExtract(Decoder &d) {
  Type type = d.takeType();
  return withWord(type, [&]<typename T>(T) {
    return d.map([=](T a, uint8_t start, uint8_t length) -> T {
      constexpr uint32_t kBits = 8 * sizeof(T);
      uint32_t end = std::min<uint32_t>(start + length, kBits);
      T mask = start < end ? getLowBits<T>(end - start) : 0;
      bool isNegative = type.isSigned() && length && (a >> (end - 1) & 1);
      return (a >> start % kBits & mask) | (isNegative ? ~mask : 0);
    });
  });
}

static Action decodeInsert(Decoder &d) {
  return withWord(d.takeType(), [&]<typename T>(T) {
    return d.map([](T field, T into, uint8_t start, uint8_t length) -> T {
      if (start >= 8 * sizeof(T))
        return into;
      T mask = getLowBits<T>(length) << start;
      return (into & ~mask) | (field << start & mask);
    });
  });
}

static Action decodeCount(Decoder &d) {
  bool countsOnes = d.getName() == "popc";
  return withWord(d.takeType(), [&]<typename T>(T) {
    return d.map([=](T a) -> uint32_t {
      return countsOnes ? std::popcount(a) : std::countl_zero(a);
    });
  });
}

static Action decodeFind(Decoder &d) {
  bool wantsShift = d.take("shiftamt");
  Type type = d.takeType();
  return withWord(type, [&]<typename T>(T) {
    return d.map([=](T a) -> uint32_t {
      if (type.isSigned() && std::countl_one(a))
        a = ~a;
      return a && wantsShift ? std::countl_zero(a) : std::bit_width(a) - 1;
    });
  });
}

static Action decodeReverse(Decoder &d) {
  return withWord(d.takeType(), [&]<typename T>(T) {
    return d.map([](T a) {
      T reversed = 0;
      for (unsigned bit = 0; bit < 8 * sizeof(T); ++bit)
        reversed = reversed << 1 | (a >> bit & 1);
      return reversed;
    });
  });
}

InstructionSet getBitInstructions() {
  return {{"and", decodeLogic<std::bit_and<>>},
          {"or", decodeLogic<std::bit_or<>>},
          {"xor", decodeLogic<std::bit_xor<>>},
          {"not", decodeNot},
          {"lop3", decodeLop3},
          {"shl", decodeShiftLeft},
          {"shr", decodeShiftRight},
          {"shf", decodeFunnelShift},
          {"prmt", decodePermute},
          {"bfe", decodeExtract},
          {"bfi", decodeInsert},
          {"popc", decodeCount},
          {"clz", decodeCount},
          {"bfind", decodeFind},
          {"brev", decodeReverse}};
}

} // namespace bquant::sim
