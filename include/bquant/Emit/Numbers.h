//===- Numbers.h - Between bits and numbers ---------------------*- C++ -*-===//

#ifndef BQUANT_EMIT_NUMBERS_H
#define BQUANT_EMIT_NUMBERS_H

#include "bquant/Emit/Emitter.h"
#include "bquant/Format/Encodings.h"

namespace bquant {

/// The number that the low `width` bits of the i32 `bits` stand for: an i32 if
/// it is signed, else an f32. Higher bits are ignored.
Val emitDecode(Emitter &e, Encoding encoding, Val bits, unsigned width);

/// A number in a narrow encoding.
struct Encoded {
  /// An i32 that is zero above the encoding's width.
  Val bits;
  /// The f32 that the bits stand for.
  Val value;
  /// For an integer: `bits`, with anything above them.
  Val lowBits = bits;
};

/// Rounds to nearest even in an encoding other than e8m0. `magnitude` is an f32
/// from 0 to the largest number, and `sign` an i32 with no bit but the top one.
Encoded emitEncode(Emitter &e, Encoding encoding, Val magnitude, Val sign,
                   unsigned width);

} // namespace bquant

#endif // BQUANT_EMIT_NUMBERS_H
