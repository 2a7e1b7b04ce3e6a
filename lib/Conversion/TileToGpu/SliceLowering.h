//===- SliceLowering.h - One bquant_tile.slice ------------------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_SLICELOWERING_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_SLICELOWERING_H

#include "Jobs.h"

namespace bquant {

/// Finds the slice's weights and activations, and has the engine add their
/// products to `sums`.
void lowerSlice(Jobs &jobs, tile::SliceOp op, Vals &sums);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_SLICELOWERING_H
