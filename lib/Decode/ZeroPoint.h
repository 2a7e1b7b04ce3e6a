//===- ZeroPoint.h - What a group adds to all its codes ---------*- C++ -*-===//

#ifndef BQUANT_LIB_DECODE_ZEROPOINT_H
#define BQUANT_LIB_DECODE_ZEROPOINT_H

#include "bquant/Format/Format.h"

namespace bquant {

/// A format whose integer codes are `rest.code - zero`.
struct ZeroPoint {
  Format rest;
  /// A term of the element, but the same throughout a group.
  Term zero;
};

/// Empty unless a part of the code is stored once for each group.
std::optional<ZeroPoint> findZeroPoint(const Format &format);

} // namespace bquant

#endif // BQUANT_LIB_DECODE_ZEROPOINT_H
