//===- Tiles.h - The matrices that tensor cores multiply --------*- C++ -*-===//
//
// In every fragment, lane 4g + t holds elements of row or column g.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_SIM_INSTRUCTIONS_TILES_H
#define BQUANT_LIB_SIM_INSTRUCTIONS_TILES_H

#include "Instructions/Decoder.h"

namespace bquant::sim {

/// The rows that one warp multiplies.
inline constexpr unsigned kTileRows = 16;
/// The columns of one fragment of B, C or D.
inline constexpr unsigned kTileColumns = 8;
inline constexpr unsigned kMaxDepth = 64;

/// Floats hold every input exactly, and every sum of int8 products too.
using TileA = std::array<std::array<float, kMaxDepth>, kTileRows>;
using TileB = std::array<std::array<float, kTileColumns>, kMaxDepth>;
using TileD = std::array<std::array<float, kTileColumns>, kTileRows>;

/// `m16n8k32` and the like.
struct Shape {
  static Shape take(Decoder &d);

  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;
};

/// The elements of 32 words: element j of word i is at [j][i].
using Elements = std::array<std::array<float, kLanes>, 8>;
Elements unpackElements(const Row &words, Type type);

TileA gatherA(const Warp &warp, const Registers &fragment, Type type);
TileB gatherB(const Warp &warp, const Registers &fragment, Type type);
/// The product over `depth` values of k, from `start`.
TileD multiply(const TileA &a, const TileB &b, unsigned depth,
               unsigned start = 0);

/// The scales of each row and column: a word holds one byte for each block.
struct BlockScales {
  Type::Kind kind = Type::UE4M3;
  unsigned blocks = 4;
  std::array<uint32_t, kTileRows> ofRows{};
  std::array<uint32_t, kTileColumns> ofColumns{};
};
/// The product of two FP4 tiles of the greatest depth.
TileD multiplyScaled(const TileA &a, const TileB &b, const BlockScales &scales);

/// What register `index` of an accumulator fragment holds in `lane`.
inline float getAccumulated(const TileD &d, unsigned index, unsigned lane) {
  return d[lane / 4 + 8 * (index / 2)][2 * (lane % 4) + index % 2];
}

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_INSTRUCTIONS_TILES_H
