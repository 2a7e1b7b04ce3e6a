//===- WaveTiles.h - A kernel's view of the waves ---------------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_WAVETILES_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_WAVETILES_H

#include "Jobs.h"

namespace bquant {

/// `Waves`, in a kernel. All numbers are i64.
class WaveTiles {
public:
  explicit WaveTiles(Jobs &jobs);

  /// The job of a tile, and its first row; both i32.
  std::pair<Val, Val> locate(Val tile);
  /// Where a block's run of the tail's chunks starts.
  Val getTailStart(Val block) { return block * tailChunks / tailBlocks; }
  /// The block whose run holds that chunk.
  Val getOwner(Val chunk) {
    return ((chunk + 1) * tailBlocks - 1) / max(tailChunks, 1);
  }
  /// A partial sum, by its `place` and its position in the tile.
  Ptr getPart(Val place, int64_t stream, Val tileColumn, Val tileRow);

  Val chunks, wholeTiles, tailChunks;
  /// At least 1, so that it can divide.
  Val tailBlocks;

private:
  Jobs &jobs;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_WAVETILES_H
