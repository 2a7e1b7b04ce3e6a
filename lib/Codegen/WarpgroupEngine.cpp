//===- WarpgroupEngine.cpp - Products of many columns, by wgmma -----------===//
//
// The order of K is free, so the four lanes that share a fragment's rows each
// decode a slice of their own. Weights then go from registers to the tensor
// core, which leaves shared memory's bandwidth to the activations.
//
//===----------------------------------------------------------------------===//

#include "Engines.h"

using namespace llvm;

namespace bquant {

void multiplyInWarpgroup(Slice &slice, Vals &sums) {
  // Of each lane's slice: what one instruction takes, and one group of them.
  constexpr int64_t kStepDepth = 4, kGroupDepth = 8;
  Emitter &e = slice.e;
  const Geometry &geometry = slice.geometry;
  const PackedLayout &layout = geometry.packed;
  int64_t pieceDepth = geometry.schedule.slice / geometry.slicePieces;
  size_t tiles = slice.rows.size() / 2, tileSums = sums.size() / tiles;

  Val descriptor;
  for (int64_t first = 0; first < geometry.schedule.slice;
       first += kGroupDepth) {
    SmallVector<Vals> fragments;
    for (int64_t position = first; position < first + kGroupDepth;
         position += kStepDepth)
      for (size_t tile : seq(tiles)) {
        Vals &words = fragments.emplace_back();
        for (int64_t i : seq(4))
          words.push_back(
              slice.rows[2 * tile + i % 2].getOperands(position + i / 2 * 2));
      }
    bool startsPiece = first % pieceDepth == 0;
    if (startsPiece)
      descriptor =
          describeTile(e, slice.acquire(first / pieceDepth), layout.columns);

    fenceAsyncProducts(e);
    for (auto [index, words] : enumerate(fragments)) {
      int64_t position =
          first % pieceDepth + static_cast<int64_t>(index / tiles) * kStepDepth;
      MutableArrayRef<Val> own =
          MutableArrayRef(sums).slice(index % tiles * tileSums, tileSums);
      copy(multiplyAsync(e, getMmaInput(geometry), words,
                         descriptor +
                             layout.getOperandOffset(position, 0, 0) / 16,
                         own, e.boolean(true)),
           own.begin());
    }
    commitAsyncProducts(e);
    // The next group is decoded while this one runs.
    waitForAsyncProducts(e, 1, {});
    if (startsPiece && first > 0)
      slice.release(first / pieceDepth - 1);
  }
  sums = waitForAsyncProducts(e, 0, sums);
  slice.release(geometry.slicePieces - 1);
}

} // namespace bquant
