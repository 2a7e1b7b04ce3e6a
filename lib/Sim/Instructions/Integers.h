//===- Integers.h - Integers of any PTX type --------------------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_INSTRUCTIONS_INTEGERS_H
#define BQUANT_LIB_SIM_INSTRUCTIONS_INTEGERS_H

#include "Instructions/Decoder.h"

namespace bquant::sim {

/// Calls `fn` with a zero of the type that matches in width and sign.
template <typename Fn>
Action withInteger(Decoder &d, Type type, Fn fn) {
  if (type.isFloat() || type.bits < 16)
    return d.failUnsupported();
  if (type.bits == 16)
    return type.isSigned() ? fn(int16_t{}) : fn(uint16_t{});
  if (type.bits == 32)
    return type.isSigned() ? fn(int32_t{}) : fn(uint32_t{});
  return type.isSigned() ? fn(int64_t{}) : fn(uint64_t{});
}

/// The same where the low bits of the result depend only on the low bits of the
/// operands, so that one type serves all that fit a row.
template <typename Fn>
Action withWord(Type type, Fn fn) {
  return type.getTotalBits() == 64 ? fn(uint64_t{}) : fn(uint32_t{});
}

/// The low bits of `value`, extended by the sign of `type`.
inline uint64_t extend(uint64_t value, Type type) {
  unsigned unused = 64 - type.getTotalBits();
  if (type.isSigned())
    return static_cast<int64_t>(value << unused) >> unused;
  return value << unused >> unused;
}

/// Combines two values of a type, for an atomic or a reduction.
using IntegerReduction = uint64_t (*)(uint64_t, uint64_t, Type);
IntegerReduction takeIntegerReduction(Decoder &d);

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_INSTRUCTIONS_INTEGERS_H
