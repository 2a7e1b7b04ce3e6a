//===- ScalePlanner.h - Scales and offsets as f32 ---------------*- C++ -*-===//

#ifndef BQUANT_LIB_DECODE_SCALEPLANNER_H
#define BQUANT_LIB_DECODE_SCALEPLANNER_H

#include "TermPlanner.h"

namespace bquant {

/// `term` times `unit`, a power of two or its negative, as an f32.
Word planScale(TermPlanner &terms, const Term &term, Site site, double unit);

} // namespace bquant

#endif // BQUANT_LIB_DECODE_SCALEPLANNER_H
