//===- OverlayPlanner.h - Small floats, as pairs of halves ------*- C++ -*-===//

#ifndef BQUANT_LIB_DECODE_OVERLAYPLANNER_H
#define BQUANT_LIB_DECODE_OVERLAYPLANNER_H

#include "TermPlanner.h"
#include "bquant/Decode/DecodePlan.h"

namespace bquant {

/// F16 or BF16, if `code` becomes that type once its bits are moved.
std::optional<Encoding> findOverlay(const Term &code,
                                    const PlanRequest &request);

/// Plans such codes and their order. Returns what the scales must be multiplied
/// by.
double planOverlay(TermPlanner &terms, const PlanRequest &request,
                   Encoding half, const DecodePlan *like, DecodePlan &plan);

} // namespace bquant

#endif // BQUANT_LIB_DECODE_OVERLAYPLANNER_H
