//===- Waves.cpp - Whole tiles in turn, and stream-K for the rest ---------===//

#include "bquant/Schedule/Waves.h"

#include "bquant/Schedule/CostModel.h"

using namespace mlir;

namespace bquant {

Waves::Waves(const Geometry &geometry, const Size &tiles, const Size &chunks,
             const Size &slots)
    : slots(slots) {
  Size rest = tiles % slots, parts = min(min(slots / rest, chunks), kMostParts);
  // With as many blocks for each tile, none has to leave two parts.
  Size even = rest * parts, most = min(slots, rest * min(chunks, kMostParts));
  Size blocks = max(even, most * atMost(even * 8, most * 7));
  Size isWorth = atMost(estimateChunksOfTail(geometry),
                        chunks - ceilDiv(rest * chunks, blocks));
  tailTiles = rest * isWorth;
  tailBlocks = blocks * isWorth;
  wholeTiles = tiles - tailTiles;
}

} // namespace bquant
