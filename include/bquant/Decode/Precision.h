//===- Precision.h - Which numbers a term can give --------------*- C++ -*-===//

#ifndef BQUANT_DECODE_PRECISION_H
#define BQUANT_DECODE_PRECISION_H

#include "bquant/Format/Format.h"

namespace bquant {

/// Bounds that hold for every finite value of a term.
struct Precision {
  /// The significant bits: 1 for powers of two.
  int bits = 1;
  /// A power of two that divides the value.
  double step = 1;
  double largest = 1;

  /// Whether all such values are exact in the float type `encoding`.
  bool fits(Encoding encoding) const;
};

Precision getExactPrecision(double value);
Precision getPrecision(Encoding encoding, unsigned width = 0);
Precision getPrecision(const Format &format, const Term &term);
/// Of `scale * code + offset`.
Precision getPrecision(const Format &format);
Precision operator*(const Precision &lhs, const Precision &rhs);

/// Codes that are `unit` times an integer from `min` to `max`.
struct IntegerCodes {
  double unit = 1;
  int64_t min = 0;
  int64_t max = 0;

  bool fitsSignedByte() const { return min >= INT8_MIN && max <= INT8_MAX; }
};

/// Empty unless the codes take at most 256 consecutive multiples of a unit.
std::optional<IntegerCodes> getIntegerCodes(const Format &format);

} // namespace bquant

#endif // BQUANT_DECODE_PRECISION_H
