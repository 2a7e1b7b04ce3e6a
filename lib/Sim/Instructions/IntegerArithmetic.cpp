//===- IntegerArithmetic.cpp - Integer arithmetic -------------------------===//

#include "Instructions/Families.h"
#include "Instructions/Integers.h"

#include <limits>

namespace bquant::sim {

/// The type of a full product.
template <typename T>
using Twice = std::conditional_t<
    sizeof(T) == 8,
    std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>,
    std::conditional_t<
        sizeof(T) == 4,
        std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>,
        std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>>>;

/// `add`, `sub` and `mad` of extended precision: `.cc` sets the carry flag, and
/// a name that ends in "c" reads it.
static Action decodeWithCarry(Decoder &d, bool setsCarry) {
  bool readsCarry = d.getName().ends_with('c');
  bool subtracts = d.getName().starts_with("sub");
  bool multiplies = d.getName().starts_with("mad");
  unsigned shift = multiplies ? 32 * d.takeOne({"lo", "hi"}) : 0;
  d.takeOne({"u32"});
  Register to = d.result(), first = d.source();
  Register factor = multiplies ? d.source() : first, second = d.source();
  return [=](Warp &warp) {
    for (unsigned lane : EachLane(warp.active)) {
      uint64_t a = warp.get(first, lane), b = warp.get(second, lane);
      if (multiplies)
        a = static_cast<uint32_t>(a * warp.get(factor, lane) >> shift);
      b += readsCarry ? warp.carries >> lane & 1 : 0;
      uint64_t sum = subtracts ? a - b : a + b;
      warp.set(to, lane, sum);
      if (setsCarry)
        warp.carries = (warp.carries & ~(1U << lane)) | (sum >> 32 & 1) << lane;
    }
  };
}

static Action decodeCarryIn(Decoder &d) {
  return decodeWithCarry(d, d.take("cc"));
}

static Action decodeAdd(Decoder &d) {
  if (d.take("cc"))
    return decodeWithCarry(d, /*setsCarry=*/true);
  return withWord(d.takeType(), [&]<typename T>(T) {
    return d.map([](T a, T b) -> T { return a + b; });
  });
}

static Action decodeSub(Decoder &d) {
  if (d.take("cc"))
    return decodeWithCarry(d, /*setsCarry=*/true);
  return withWord(d.takeType(), [&]<typename T>(T) {
    return d.map([](T a, T b) -> T { return a - b; });
  });
}

static Action decodeNeg(Decoder &d) {
  return withWord(d.takeType(), [&]<typename T>(T) {
    return d.map([](T a) -> T { return -a; });
  });
}

/// `mul`, and `mad`, which adds a third operand to the `product`.
template <typename T, typename Sum, typename Fn>
static Action mapProduct(Decoder &d, Fn product) {
  if (d.getName() == "mul")
    return d.map([=](T a, T b) -> Sum { return product(a, b); });
  return d.map([=](T a, T b, Sum c) -> Sum { return product(a, b) + c; });
}

static Action decodeProduct(Decoder &d) {
  if (d.take("cc"))
    return decodeWithCarry(d, /*setsCarry=*/true);
  enum Part : uint8_t { Low, High, Wide };
  unsigned part = d.takeOne({"lo", "hi", "wide"});
  Type type = d.takeType();
  if (part == Low)
    return withWord(type, [&]<typename T>(T) {
      return mapProduct<T, T>(d, std::multiplies<T>());
    });
  return withInteger(d, type, [&]<typename T>(T) {
    if (part == High)
      return mapProduct<T, std::make_unsigned_t<T>>(d, [](T a, T b) {
        return static_cast<std::make_unsigned_t<T>>(Twice<T>{a} * b >>
                                                    8 * sizeof(T));
      });
    if constexpr (sizeof(T) < 8)
      return mapProduct<T, std::make_unsigned_t<Twice<T>>>(
          d, [](T a, T b) { return Twice<T>{a} * b; });
    else
      return d.failUnsupported();
  });
}

static Action decodeDivision(Decoder &d) {
  bool wantsRemainder = d.getName() == "rem";
  return withInteger(d, d.takeType(), [&]<typename T>(T) {
    return d.map([=](T a, T b) -> T {
      // The manual leaves division by zero open. Neither case may trap here.
      if (b == 0)
        return static_cast<T>(-1);
      if (std::is_signed_v<T> && b == static_cast<T>(-1))
        return wantsRemainder ? 0 : -static_cast<uint64_t>(a);
      return wantsRemainder ? a % b : a / b;
    });
  });
}

static Action decodeAbs(Decoder &d) {
  Type type = d.takeType();
  return withWord(type, [&]<typename T>(T) {
    return d.map([=](T a) -> T { return a >> (type.bits - 1) & 1 ? -a : a; });
  });
}

static Action decodeMinMax(Decoder &d) {
  bool isMax = d.getName() == "max";
  bool clampsAtZero = d.take("relu");
  return withInteger(d, d.takeType(), [&]<typename T>(T) {
    T floor = clampsAtZero ? 0 : std::numeric_limits<T>::min();
    return d.map([=](T a, T b) -> T {
      return std::max(floor, (a < b) == isMax ? b : a);
    });
  });
}

/// `dp4a`, and `dp2a`, whose first operand holds two halves.
static Action decodeDotProduct(Decoder &d) {
  // Flipping a field's top bit and subtracting it extends the sign.
  int32_t signOfA = d.takeType().isSigned();
  int32_t signOfB = d.takeType().isSigned() << 7;
  auto getField = [](uint32_t word, uint32_t mask, int32_t sign) {
    return (static_cast<int32_t>(word & mask) ^ sign) - sign;
  };
  if (d.getName() == "dp4a")
    return d.map([=](uint32_t a, uint32_t b, uint32_t sum) {
      for (unsigned shift = 0; shift < 32; shift += 8)
        sum += getField(a >> shift, 0xff, signOfA << 7) *
               getField(b >> shift, 0xff, signOfB);
      return sum;
    });
  unsigned start = 16 * d.takeOne({"lo", "hi"});
  return d.map([=](uint32_t a, uint32_t b, uint32_t sum) {
    for (unsigned i = 0; i < 2; ++i)
      sum += getField(a >> 16 * i, 0xffff, signOfA << 15) *
             getField(b >> (start + 8 * i), 0xff, signOfB);
    return sum;
  });
}

static Action decodeComparison(Decoder &d) {
  // Bits 0 to 2: whether less, equal and greater give true.
  static constexpr uint8_t kOutcomes[] = {2, 5, 1, 3, 4, 6, 1, 3, 4, 6};
  uint8_t outcomes = kOutcomes[d.takeOne(
      {"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"})];
  uint32_t ifLess = outcomes & 1;
  uint32_t ifEqual = outcomes >> 1 & 1;
  uint32_t ifGreater = outcomes >> 2;
  return withInteger(d, d.takeType(), [&]<typename T>(T) {
    return d.map([=](T a, T b) {
      return a < b ? ifLess : a == b ? ifEqual : ifGreater;
    });
  });
}

InstructionSet getIntegerInstructions() {
  return {{"add", decodeAdd},         {"sub", decodeSub},
          {"neg", decodeNeg},         {"abs", decodeAbs},
          {"mul", decodeProduct},     {"mad", decodeProduct},
          {"div", decodeDivision},    {"rem", decodeDivision},
          {"min", decodeMinMax},      {"max", decodeMinMax},
          {"dp4a", decodeDotProduct}, {"dp2a", decodeDotProduct},
          {"addc", decodeCarryIn},    {"subc", decodeCarryIn},
          {"madc", decodeCarryIn},    {"setp", decodeComparison}};
}

} // namespace bquant::sim
