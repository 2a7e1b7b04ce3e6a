//===- Roles.cpp - What each kind of warp does ----------------------------===//

#include "Roles.h"

#include "bquant/Emit/Gpu.h"

using namespace mlir;

namespace bquant {

RoleWriter::RoleWriter(TileBuilder &kernel, const Rings &rings,
                       tile::RoleOp role)
    : kernel(kernel), e(kernel.e), geometry(kernel.geometry),
      schedule(geometry.schedule), rings(rings), warp(e.wrap(role.getWarp())) {}

//===----------------------------------------------------------------------===//
// Loops and rings
//===----------------------------------------------------------------------===//

void RoleWriter::forEachJob(State state, bool finishes,
                            function_ref<Vals(const Extent &, State)> body) {
  SmallVector<Value> first = e.unwrapAll(state);
  TypeRange types = mlir::ValueRange(first).getTypes();
  auto loop = e.create<tile::ForJobsOp>(types, first);
  OpBuilder::InsertionGuard guard(e.builder);
  Block *block = e.builder.createBlock(&loop.getRegion());
  Value job = block->addArgument(e.builder.getType<tile::JobType>(), e.loc);
  Vals carried;
  for (Type type : types)
    carried.push_back(e.wrap(block->addArgument(type, e.loc)));

  auto visit = [&] {
    Vals bounds = e.wrapAll(e.create<tile::ExtentOp>(job).getResults());
    return body({job, bounds[0], bounds[1], bounds[2], bounds[3]}, carried);
  };
  auto skip = [&] {
    if (finishes)
      e.create<tile::FinishMissingOp>(job);
    return carried;
  };
  Val hasMatrix = geometry.product.experts && geometry.tileSlots == 1
                      ? e.wrap(e.create<tile::HasMatrixOp>(job))
                      : 1;
  e.create<tile::YieldOp>(e.unwrapAll(e.choose(hasMatrix, visit, skip)));
}

Vals RoleWriter::forEachTile(const Extent &extent, State state, Body body) {
  return e.loop(extent.firstRow, extent.endRow, geometry.getTileHeight(), state,
                body);
}

Vals RoleWriter::forEachChunk(const Extent &extent, State state, Body body) {
  if (schedule.splitDepth == 1 && geometry.getChunks().getConstant() == 1)
    return body(e.i32(0), state);
  return e.loop(extent.firstChunk, extent.endChunk, 1, state, body);
}

void RoleWriter::forEachStep(State state,
                             function_ref<Vals(Value, Val, Val, State)> body) {
  forEachJob(state, /*finishes=*/false, [&](const Extent &extent, State state) {
    return forEachTile(extent, state, [&](Val row, State state) {
      return forEachChunk(extent, state, [&](Val chunk, State state) {
        return body(extent.job, row, chunk, state);
      });
    });
  });
}

Value RoleWriter::acquireFull(Value ring, Val position) {
  return e.create<tile::AcquireOp>(ring, position.get(), /*empty=*/false);
}

Value RoleWriter::acquireEmpty(Value ring, Val position) {
  return e.create<tile::AcquireOp>(ring, position.get(), /*empty=*/true);
}

void RoleWriter::release(Value ring, Val position) {
  e.create<tile::ReleaseOp>(ring, position.get());
}

Val RoleWriter::advance(Value ring, Val position, int64_t steps) {
  return e.wrap(e.create<tile::AdvanceOp>(ring, position.get(), steps));
}

//===----------------------------------------------------------------------===//
// Copying
//===----------------------------------------------------------------------===//

void RoleWriter::copyWeights() {
  if (geometry.product.experts || geometry.product.computesWeights)
    kernel.waitForPredecessor();
  bool paces = schedule.startLookahead < schedule.stages;
  Vals first = {e.i32(0)};
  if (paces)
    first.push_back(e.boolean(true));

  forEachStep(first, [&](Value job, Val row, Val chunk, State state) {
    Vals next(state);
    Value stage = acquireEmpty(rings.weights, state[0]);
    if (paces)
      next[1] = e.wrap(e.create<tile::PaceOp>(
          rings.weights, state[0].get(), schedule.lookahead,
          schedule.startLookahead, state[1].get()));
    e.create<tile::FillOp>(stage, job, row.get(), chunk.get());
    next[0] = advance(rings.weights, state[0]);
    return next;
  });
  if (geometry.usesAsyncCopies())
    waitForCopies(e);
}

void RoleWriter::copyActivations() {
  auto copyChunk = [&](Value job, Val, Val chunk, State state) {
    auto stream = [&](Val offset, Val bytes, Val position) {
      Value stage = acquireEmpty(rings.activations, position);
      // As late as can be, since everything waits for the first copy.
      if (geometry.target.hasDependentLaunch)
        e.when(eq(position, 0), [&] { waitForPredecessor(e); });
      SmallVector<Value> range = e.unwrapAll({offset, bytes});
      e.create<tile::StreamOp>(stage, job, chunk.get(), range[0], range[1]);
      return Vals{advance(rings.activations, position)};
    };
    Val bytes = kernel.countSlices(chunk) * geometry.getSliceBytes();
    if (!geometry.streamsPieces())
      return stream(0, bytes, state.front());
    return e.loop(0, bytes, geometry.activationBytes, state,
                  [&](Val offset, State state) {
                    return stream(offset, geometry.activationBytes,
                                  state.front());
                  });
  };
  e.when(geometry.target.hasBulkCopy ? electLane(e) : Val(1), [&] {
    if (geometry.product.experts)
      kernel.waitForPredecessor();
    forEachStep(e.i32(0), copyChunk);
    if (!geometry.target.hasBulkCopy)
      waitForCopies(e);
  });
}

//===----------------------------------------------------------------------===//
// Multiplying
//===----------------------------------------------------------------------===//

/// The state is the position of the weights, that of any pieces, and the sums.
Vals RoleWriter::multiplyChunk(const Extent &extent, Val row, Val chunk,
                               Val hasRows, State state) {
  Val position = state.consume_front();
  Value stage = acquireFull(rings.weights, position), units;
  if (rings.activations && !takesPieces())
    units = acquireFull(rings.activations, position);
  Val slices = kernel.countSlices(chunk);
  // Pieces must be released even by a warp that has no rows.
  if (!geometry.streamsPieces())
    slices = e.select(hasRows, slices, 0);

  auto multiplySlice = [&](Val index, State state) {
    Value sums = state.back().get(), pieces, piece;
    if (takesPieces()) {
      pieces = rings.activations;
      piece = state.front().get();
    }
    Vals next(state);
    next.back() = e.wrap(e.create<tile::SliceOp>(
        sums.getType(), sums, stage, index.get(), extent.job, row.get(),
        chunk.get(), units, pieces, piece));
    if (takesPieces())
      next.front() =
          advance(rings.activations, state.front(), geometry.slicePieces);
    return next;
  };
  Vals next =
      geometry.getChunkSlices() > schedule.depthWarps
          ? e.loop(ownSlice, slices, schedule.depthWarps, state, multiplySlice)
          : e.choose(
                ownSlice < slices,
                [&] { return multiplySlice(ownSlice, state); },
                [&] { return Vals(state); });

  if (!geometry.runsInLockstep()) {
    release(rings.weights, position);
    if (units)
      release(rings.activations, position);
  }
  next.insert(next.begin(), advance(rings.weights, position));
  return next;
}

/// The state is the positions, and then any choice among copies of scratch.
Vals RoleWriter::multiplyTile(const Extent &extent, Val row, State state) {
  Val hasRows = row + ownRow < extent.endRow;
  Vals carried(state);
  Val copy = geometry.scratchCopies > 1 ? carried.pop_back_val() : Val();
  carried.push_back(e.wrap(e.create<tile::ZeroOp>(
      e.builder.getType<tile::SumsType>(geometry.getSumCount()))));
  carried = forEachChunk(extent, carried, [&](Val chunk, State state) {
    return geometry.runsInLockstep()
               ? stepInLockstep(extent, row, chunk, hasRows, state)
               : multiplyChunk(extent, row, chunk, hasRows, state);
  });

  Value sums = carried.pop_back_val().get();
  Val finishes = geometry.finishesTogether() ? e.boolean(true) : hasRows;
  e.when(finishes, [&] {
    e.create<tile::FinishOp>(sums, extent.job, row.get(), copy.get());
  });
  if (copy.get())
    carried.push_back(copy ^ e.toI32(finishes));
  return carried;
}

void RoleWriter::findOwnPart() {
  ownRow = warp / schedule.depthWarps * geometry.warpRows;
  if (geometry.tileSlots > 1)
    ownRow = ownRow % geometry.getTileHeight();
  ownSlice = warp % schedule.depthWarps;
}

void RoleWriter::multiply() {
  findOwnPart();
  if (geometry.copiesTables() || geometry.zeroBytes != 0)
    e.create<tile::LoadConstantsOp>();
  kernel.waitForPredecessor();
  kernel.releaseSuccessor();

  Vals first(1 + takesPieces() + (geometry.scratchCopies > 1), e.i32(0));
  forEachJob(first, /*finishes=*/true, [&](const Extent &extent, State state) {
    if (!rings.activations)
      e.create<tile::LoadActivationsOp>(extent.job);
    return forEachTile(extent, state, [&](Val row, State state) {
      return multiplyTile(extent, row, state);
    });
  });
}

void RoleWriter::issue() {
  Value memory = e.create<tile::AccumulatorsOp>(/*allocate=*/false);
  if (geometry.product.experts)
    kernel.waitForPredecessor();

  // The state is the position of the weights, and that of the sums.
  auto issueTile = [&](const Extent &extent, State state) {
    Value sums = acquireEmpty(rings.sums, state[1]);
    Vals next = forEachChunk(extent, state[0], [&](Val chunk, State position) {
      e.create<tile::IssueOp>(acquireFull(rings.weights, position[0]),
                              extent.job, chunk.get(), rings.activations,
                              memory, sums);
      return Vals{advance(rings.weights, position[0])};
    });
    e.create<tile::CommitOp>(sums);
    next.push_back(advance(rings.sums, state[1]));
    return next;
  };
  forEachJob(Vals(2, e.i32(0)), /*finishes=*/false,
             [&](const Extent &extent, State state) {
               return forEachTile(extent, state, [&](Val, State state) {
                 return issueTile(extent, state);
               });
             });
}

void RoleWriter::drain() {
  // Memory that is taken earlier could be what the predecessor still waits for.
  kernel.waitForPredecessor();
  Value memory = e.create<tile::AccumulatorsOp>(/*allocate=*/true);
  kernel.releaseSuccessor();
  forEachJob(
      e.i32(0), /*finishes=*/true, [&](const Extent &extent, State state) {
        return forEachTile(extent, state, [&](Val row, State position) {
          e.create<tile::DrainOp>(memory, acquireFull(rings.sums, position[0]),
                                  extent.job, row.get());
          release(rings.sums, position[0]);
          return Vals{advance(rings.sums, position[0])};
        });
      });
  e.create<tile::FreeOp>(memory);
}

} // namespace bquant
