//===- Descriptors.h - Matrices that lie in shared memory -------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_INSTRUCTIONS_DESCRIPTORS_H
#define BQUANT_LIB_SIM_INSTRUCTIONS_DESCRIPTORS_H

#include "Instructions/Tiles.h"

namespace bquant::sim {

/// A K-major operand of `wgmma` or `tcgen05`, without a swizzle. It consists of
/// core matrices of 8 rows of 16 bytes.
struct SharedMatrix {
  /// `fixedBits` is what bits 46 to 63 must be. Empty after a fault.
  static std::optional<SharedMatrix> decode(Warp &warp, uint64_t descriptor,
                                            uint64_t fixedBits);

  /// The address of a row's 16-byte piece.
  uint32_t locate(unsigned row, unsigned piece) const {
    return start + strideOffset * (row / 8) + leadingOffset * piece +
           16 * (row % 8);
  }
  /// Checks an asynchronous read of `rows` rows, and lists its pieces.
  std::vector<uint32_t> beginRead(Warp &warp, unsigned rows,
                                  unsigned pieces) const;
  /// 32 bytes of each of eight rows from `first` on, as the columns of a tile.
  TileB getColumns(Warp &warp, unsigned first, Type type) const;

  uint32_t start = 0, leadingOffset = 0, strideOffset = 0;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_INSTRUCTIONS_DESCRIPTORS_H
