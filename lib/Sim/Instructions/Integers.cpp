//===- Integers.cpp - Integers of any PTX type ----------------------------===//

#include "Instructions/Integers.h"

namespace bquant::sim {

static bool isLess(uint64_t a, uint64_t b, Type type) {
  uint64_t flip = type.isSigned() ? uint64_t{1} << 63 : 0;
  return (extend(a, type) ^ flip) < (extend(b, type) ^ flip);
}

IntegerReduction takeIntegerReduction(Decoder &d) {
  using U = uint64_t;
  static constexpr IntegerReduction kReductions[] = {
      [](U a, U b, Type) { return a + b; },
      [](U a, U b, Type) { return a & b; },
      [](U a, U b, Type) { return a | b; },
      [](U a, U b, Type) { return a ^ b; },
      [](U a, U b, Type type) { return isLess(a, b, type) ? a : b; },
      [](U a, U b, Type type) { return isLess(a, b, type) ? b : a; },
      [](U a, U b, Type type) -> U { return isLess(a, b, type) ? a + 1 : 0; },
      [](U a, U b, Type type) { return !a || isLess(b, a, type) ? b : a - 1; },
      [](U, U b, Type) { return b; }};
  return kReductions[d.takeOne(
      {"add", "and", "or", "xor", "min", "max", "inc", "dec", "exch"})];
}

} // namespace bquant::sim
