//===- Encodings.h - Facts about the encodings ------------------*- C++ -*-===//

#ifndef BQUANT_FORMAT_ENCODINGS_H
#define BQUANT_FORMAT_ENCODINGS_H

#include "bquant/Format/Format.h"

namespace bquant {

inline constexpr Encoding kFloatEncodings[] = {
    Encoding::F16,  Encoding::BF16, Encoding::F32,
    Encoding::E2M1, Encoding::E4M3, Encoding::E8M0,
    Encoding::E5M2, Encoding::E2M3, Encoding::E3M2};

unsigned getFloatWidth(Encoding encoding);

/// How a small float is laid over an f16 or a bf16, which keeps its subnormals.
/// The sign goes to the sign.
struct HalfOverlay {
  HalfOverlay(Encoding encoding, Encoding over);

  /// Of the other bits.
  int shift;
  /// What makes up for the difference in bias.
  double factor;
};

/// The largest finite number of an encoding.
double getLargest(Encoding encoding, unsigned width);

/// As a format spells it: "i8", "e2m1".
std::string getReaderName(Encoding encoding, unsigned width);

} // namespace bquant

#endif // BQUANT_FORMAT_ENCODINGS_H
