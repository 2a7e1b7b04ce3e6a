//===- TileBuilder.cpp - A kernel of a variant ----------------------------===//

#include "bquant/Dialect/Tile/Utils/TileBuilder.h"

#include "bquant/Emit/Gpu.h"

namespace bquant {

Val TileBuilder::getChunkDepth(Val chunk) {
  const Size &depth = geometry.product.depth;
  int64_t tileDepth = geometry.schedule.tileDepth;
  if (depth.getKnownDivisor() % tileDepth == 0)
    return e.i32(tileDepth);
  Val whole = e.toI32(getSize(depth));
  if (geometry.getChunks().getConstant() == 1)
    return whole;
  return min(whole - chunk * tileDepth, tileDepth);
}

Val TileBuilder::countSlices(Val chunk) {
  int64_t across = geometry.getLanesDepth();
  return (getChunkDepth(chunk) + (across - 1)) / across *
         geometry.getLanesSlices();
}

void TileBuilder::waitForPredecessor() {
  if (geometry.target.hasDependentLaunch)
    bquant::waitForPredecessor(e);
}

void TileBuilder::releaseSuccessor() {
  if (geometry.target.hasDependentLaunch)
    bquant::releaseSuccessor(e);
}

} // namespace bquant
