//===- Waves.h - Whole tiles in turn, and stream-K for the rest -*- C++ -*-===//
//
// Tiles are numbered so that those of one wave share their weights and their
// activations. Block b takes tiles b, b + blocks and so on. The chunks of the
// *tail*, the tiles that fill no wave, form one sequence, of which the first
// blocks each take an equal run. A kernel then adds each tile's parts in order.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_SCHEDULE_WAVES_H
#define BQUANT_SCHEDULE_WAVES_H

#include "bquant/Schedule/Geometry.h"

namespace bquant {

struct Waves {
  /// The tiles of columns that go through the rows together.
  static constexpr int64_t kBandJobs = 8;
  /// The most blocks for each tile of the tail.
  static constexpr int64_t kMostParts = 8;

  /// `slots` blocks run at once.
  Waves(const Geometry &geometry, const Size &tiles, const Size &chunks,
        const Size &slots);

  Size getBlocks() const { return max(min(wholeTiles, slots), tailBlocks); }
  /// Block b keeps its part of tile t of the tail in place b + t.
  Size getPlaces() const { return tailBlocks + tailTiles; }

  Size slots, wholeTiles;
  /// Both are zero if the last wave is not worth dividing.
  Size tailTiles, tailBlocks;
};

} // namespace bquant

#endif // BQUANT_SCHEDULE_WAVES_H
