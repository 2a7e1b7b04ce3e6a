//===- Lockstep.cpp - The role that both copies and multiplies ------------===//
//
// With two stages, a step starts the copies of the next and then multiplies, so
// the block meets once in each. With one, it meets before and after, or at each
// slice if activations come in pieces.
//
//===----------------------------------------------------------------------===//

#include "Roles.h"
#include "bquant/Emit/Gpu.h"

using namespace mlir;

namespace bquant {

void RoleWriter::fillStages(const Extent &extent, Val position, Val row,
                            Val chunk) {
  e.create<tile::FillOp>(acquireEmpty(rings.weights, position), extent.job,
                         row.get(), chunk.get());
  if (!rings.activations)
    return;
  Value stage = acquireEmpty(rings.activations, position);
  SmallVector<Value> range =
      e.unwrapAll({0, kernel.countSlices(chunk) * geometry.getSliceBytes()});
  e.create<tile::StreamOp>(stage, extent.job, chunk.get(), range[0], range[1]);
}

void RoleWriter::meet() {
  waitForCopies(e);
  syncBlock(e);
}

void RoleWriter::streamSlice(const Extent &extent, Val position, Val chunk,
                             Val index) {
  Value stage = acquireEmpty(rings.activations, position);
  SmallVector<Value> range =
      e.unwrapAll({index * geometry.activationBytes, geometry.activationBytes});
  e.create<tile::StreamOp>(stage, extent.job, chunk.get(), range[0], range[1]);
}

Vals RoleWriter::stepBySlices(const Extent &extent, Val row, Val chunk,
                              State state) {
  Val only = e.i32(0), slices = kernel.countSlices(chunk),
      nextChunk =
          e.select(chunk + 1 < extent.endChunk, chunk + 1, extent.firstChunk);
  e.create<tile::FillOp>(acquireEmpty(rings.weights, only), extent.job,
                         row.get(), chunk.get());
  meet();
  Value stage = acquireFull(rings.weights, only);
  auto multiplySlice = [&](Val index, State state) {
    Val next = advance(rings.activations, state[0]),
        goesOn = index + 1 < slices;
    // Even after the last, since a branch would keep loads from running ahead.
    streamSlice(extent, next, e.select(goesOn, chunk, nextChunk),
                e.select(goesOn, index + 1, 0));
    Val added = e.wrap(e.create<tile::SliceOp>(
        state[1].getType(), state[1].get(), stage, index.get(), extent.job,
        row.get(), chunk.get(), Value(), rings.activations, state[0].get()));
    meet();
    return Vals{next, added};
  };
  return e.loop(0, slices, 1, state, multiplySlice);
}

Vals RoleWriter::stepInLockstep(const Extent &extent, Val row, Val chunk,
                                Val hasRows, State state) {
  if (takesPieces())
    return stepBySlices(extent, row, chunk, state);
  if (schedule.stages == 1) {
    fillStages(extent, state.front(), row, chunk);
    meet();
    Vals next = multiplyChunk(extent, row, chunk, hasRows, state);
    syncBlock(e);
    return next;
  }
  Val goesOn = chunk + 1 < extent.endChunk,
      nextRow = e.select(goesOn, row, row + geometry.getTileHeight()),
      nextChunk = e.select(goesOn, chunk + 1, extent.firstChunk);
  e.when(nextRow < extent.endRow, [&] {
    fillStages(extent, advance(rings.weights, state.front()), nextRow,
               nextChunk);
  });
  Vals next = multiplyChunk(extent, row, chunk, hasRows, state);
  meet();
  return next;
}

void RoleWriter::copyAndMultiply() {
  findOwnPart();
  kernel.waitForPredecessor();
  kernel.releaseSuccessor();
  // The state of the tiles, and then whether constants are still to be loaded.
  Vals first(1 + (geometry.scratchCopies > 1), e.i32(0));
  first.push_back(
      e.boolean(geometry.copiesTables() || geometry.zeroBytes != 0));
  forEachJob(first, /*finishes=*/true, [&](const Extent &extent, State state) {
    // The first weights are on their way during the rest.
    if (schedule.stages > 1) {
      Val hasRows = extent.firstRow < extent.endRow;
      e.when(hasRows & (extent.firstChunk < extent.endChunk), [&] {
        fillStages(extent, state.front(), extent.firstRow, extent.firstChunk);
      });
    }
    if (takesPieces())
      e.when(extent.firstChunk < extent.endChunk, [&] {
        streamSlice(extent, state.front(), extent.firstChunk, 0);
        waitForCopies(e);
      });
    if (first.back().getConstant() == 1)
      e.when(state.back(), [&] { e.create<tile::LoadConstantsOp>(); });
    if (geometry.keepsActivations())
      e.create<tile::LoadActivationsOp>(extent.job);
    if (schedule.stages > 1)
      meet();
    Vals next = forEachTile(extent, state.drop_back(), [&](Val row, State own) {
      return multiplyTile(extent, row, own);
    });
    next.push_back(e.boolean(false));
    return next;
  });
}

} // namespace bquant
