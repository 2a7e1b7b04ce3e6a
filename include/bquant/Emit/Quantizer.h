//===- Quantizer.h - The arithmetic of bquant.quantize ----------*- C++ -*-===//
//
// Every kernel that quantizes goes through this class, and it uses only exactly
// rounded operations, so the bits are the same on every device.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_EMIT_QUANTIZER_H
#define BQUANT_EMIT_QUANTIZER_H

#include "bquant/Emit/Numbers.h"

namespace bquant {

/// The largest magnitude among f32 `values`, as the bits of an f32 in an i32.
/// Such bits are combined further by the integer `max`, under which NaN wins.
Val emitLargestMagnitude(Emitter &e, llvm::ArrayRef<Val> values);

/// Quantizes one group, to a format that `bquant.quantize` accepts.
class Quantizer {
public:
  /// `largestMagnitude` covers the whole group; `tensorScale` is an f32.
  Quantizer(Emitter &e, const Format &format, Val largestMagnitude,
            std::optional<Val> tensorScale);

  /// For a group whose divisions another thread has done.
  Quantizer(Emitter &e, const Format &format, Encoded scale,
            std::optional<Val> tensorScale, std::optional<Val> reciprocal);

  Val getReciprocal() const { return reciprocal; }
  /// The scale as it is stored, without the tensor scale. It is NaN if the
  /// group holds a NaN or an infinity, and then all codes are zero.
  const Encoded &getScale() const { return scale; }
  /// The code of `value`, an f32 of the group.
  Encoded quantize(Val value) const;

private:
  Val divide(Val dividend) const;

  Emitter &e;
  const Term &code;
  Encoded scale;
  /// A signed power of two that makes the divisor positive and keeps its
  /// reciprocal and the remainders normal.
  Val prescale;
  Val divisor, reciprocal;
  /// The largest code and the sign bit, or zeros if there is no divisor.
  Val limit, signMask;
};

} // namespace bquant

#endif // BQUANT_EMIT_QUANTIZER_H
