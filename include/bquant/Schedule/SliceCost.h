//===- SliceCost.h - What a warp does for one slice -------------*- C++ -*-===//

#ifndef BQUANT_SCHEDULE_SLICECOST_H
#define BQUANT_SCHEDULE_SLICECOST_H

#include "bquant/Schedule/Geometry.h"

namespace bquant {

struct SliceCost {
  double instructions = 0;
  /// Passes over the banks of shared memory.
  double wavefronts = 0;
  double tensorCycles = 0;
};

/// The cycles of a tensor core for one `mma.sync`.
inline constexpr double kMmaCycles = 6.5;

/// For `Engine::estimateSlice`. It starts as the cost of loading and decoding
/// rows, and the engine adds that of multiplying them.
struct DecodedSliceCost {
  explicit DecodedSliceCost(const Geometry &geometry);

  SliceCost getTotal() const;

  /// The rows of a thread, and the columns of a tile.
  double rows, columns;
  /// In a row's slice: the words of operands, the segments, and for each column
  /// the words of records.
  double words, segments, recordWords;

  /// For each row.
  double rowInstructions, rowWavefronts;
  /// The loads of activations, and what each takes.
  double loads, loadWavefronts = 4;
  double otherWavefronts = 0, tensorCycles = 0;
};

} // namespace bquant

#endif // BQUANT_SCHEDULE_SLICECOST_H
