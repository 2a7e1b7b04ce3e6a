//===- TileSums.cpp - From a thread's sums to results ---------------------===//

#include "TileSums.h"

#include "EarlyLoads.h"
#include "Engines/GpuEngine.h"
#include "TileLowering.h"
#include "WaveTiles.h"
#include "bquant/Emit/Gpu.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace bquant {

static constexpr int64_t kSumBytes = 4;
static constexpr int64_t kColumnsFinishedAtOnce = 8;

Multiplier::Multiplier(Jobs &jobs, mlir::Operation *op) {
  std::tie(warp, lane) = getWarpAndLane(jobs.e, op);
  mlir::OpBuilder::InsertionGuard guard(jobs.e.builder);
  jobs.e.builder.setInsertionPointAfterValue(warp.get());
  rowGroup = warp / jobs.geometry.schedule.depthWarps;
  depthWarp = warp % jobs.geometry.schedule.depthWarps;
  if (jobs.geometry.tileSlots > 1)
    slot = warp / (jobs.geometry.schedule.warps / jobs.geometry.tileSlots);
}

static Ptr getPartialSum(Jobs &jobs, Val split, int64_t stream, Val result) {
  Val results = jobs.kernel.getSize(jobs.variant.getResultCount());
  return jobs.kernel.getMemory(jobs.variant.partialSums) +
         (results * (split * jobs.geometry.getStreams() + stream) + result) *
             kSumBytes;
}

static Ptr getPartialSum(Jobs &jobs, Val split, int64_t stream,
                         const ProductAccess::Element &element) {
  const Product &product = jobs.geometry.product;
  Val line =
      jobs.kernel.getSize(product.columns) * element.batch + element.column;
  return getPartialSum(jobs, split, stream,
                       line * jobs.kernel.getSize(product.rows) + element.row);
}

/// Sums over the lanes of each row, into `scratch`. While it can, each step has
/// the two partners finish half of the sums each.
static void spillRowSums(Emitter &e, const Geometry &geometry, Val lane,
                         Vals sums, Ptr scratch) {
  Val first = 0, writes = e.boolean(true);
  int64_t lanes = geometry.schedule.segmentLanes;
  for (int64_t mask = geometry.schedule.depthLanes / 2; mask >= lanes;
       mask /= 2) {
    Val isLow = eq(lane & mask, 0);
    if (sums.size() % 2 != 0) {
      for (Val &sum : sums)
        sum = sum + shuffleXor(e, sum, mask);
      writes = writes & isLow;
      continue;
    }
    int64_t half = std::ssize(sums) / 2;
    for (int64_t i : seq(half)) {
      Val given = shuffleXor(e, e.select(isLow, sums[half + i], sums[i]), mask);
      sums[i] = e.select(isLow, sums[i], sums[half + i]) + given;
    }
    sums.resize(half);
    first = first + e.select(isLow, 0, half);
  }
  int64_t columns = geometry.getOwnColumns();
  e.when(writes, [&] {
    for (auto [step, sum] : enumerate(sums)) {
      Val index = first + static_cast<int64_t>(step);
      Val slot = gatherIndexBits(index / columns * geometry.getRowLanes() +
                                     lane / geometry.schedule.depthLanes,
                                 geometry.warpOrder);
      // Lanes that share segments have two columns in turn.
      Val column = index % columns;
      if (lanes > 1)
        column = (column / 2 * lanes + lane % lanes) * 2 + column % 2;
      e.store(sum,
              scratch +
                  (column * geometry.getScratchPitch() + slot) * kSumBytes,
              kSumBytes);
    }
  });
}

void emitResults(Jobs &jobs, const Assignment &assignment, Val row,
                 ArrayRef<ColumnSums> columns) {
  Emitter &e = jobs.e;
  const Geometry &geometry = jobs.geometry;
  int64_t streams = geometry.getStreams(),
          run = std::ssize(columns.front().sums) / streams;
  auto getElement = [&](const ColumnSums &own) {
    auto [batch, column] = jobs.locate(assignment.job, own.tileColumn);
    return ProductAccess::Element{batch, column, row, own.sums};
  };
  auto leave = [&] {
    for (const ColumnSums &own : columns)
      for (int64_t stream : seq(streams)) {
        Vals words;
        for (int64_t i : seq(run))
          words.push_back(e.asI32(own.sums[i * streams + stream]));
        e.storeWords(words, geometry.dividesTail()
                                ? WaveTiles(jobs).getPart(
                                      assignment.split, stream, own.tileColumn,
                                      row - assignment.firstRow)
                                : getPartialSum(jobs, assignment.split, stream,
                                                getElement(own)));
      }
    return Vals();
  };
  e.choose(geometry.dividesTail() ? assignment.split >= 0
                                  : Val(geometry.leavesSums()),
           leave, [&] {
             jobs.access.finishRuns(map_to_vector(columns, getElement), run);
             return Vals();
           });
}

/// Adds a run of f32 to those of `stream` in `sums`, or with `isFirst` sets
/// them.
static void addRun(Jobs &jobs, Ptr address, int64_t stream, bool isFirst,
                   Vals &sums) {
  int64_t streams = jobs.geometry.getStreams();
  for (auto [i, word] :
       enumerate(jobs.e.loadWords(address, std::ssize(sums) / streams))) {
    Val &sum = sums[i * streams + stream];
    sum = isFirst ? jobs.e.asF32(word) : sum + jobs.e.asF32(word);
  }
}

/// What the warps of a row group left for `run` rows at `first`, a place in the
/// scratch memory of the first of them.
static Vals addDepthWarps(Jobs &jobs, Ptr first, int64_t run = 1) {
  const Geometry &geometry = jobs.geometry;
  Vals sums(run * geometry.getStreams());
  for (int64_t stream : seq(geometry.getStreams()))
    for (int64_t warp : seq(geometry.schedule.depthWarps))
      addRun(jobs,
             first + (stream * geometry.warpRows * kSumBytes +
                      warp * geometry.scratchBytes),
             stream, warp == 0, sums);
  return sums;
}

/// Has `e` add where the tile from `firstRow` on begins, if a loop gives that.
static void moveToTileStart(Emitter &e, Val firstRow,
                            const Assignment &assignment) {
  auto row = dyn_cast<mlir::BlockArgument>(firstRow.get());
  if (row && assignment.endRow.get().getParentRegion()->isProperAncestor(
                 row.getParentRegion()))
    e.builder.setInsertionPointToStart(row.getOwner());
}

/// Has all warps finish the slots that they left in `scratch`, a thread for
/// each row.
static void gatherSlots(Jobs &jobs, const Multiplier &self,
                        const Assignment &assignment, Val firstRow,
                        Ptr scratch) {
  Emitter &e = jobs.e;
  const Geometry &geometry = jobs.geometry;
  const Schedule &schedule = geometry.schedule;
  mlir::OpBuilder::InsertPoint end = e.builder.saveInsertionPoint();
  moveToTileStart(e, firstRow, assignment);
  Val row = self.warp * kWarpSize + self.lane;
  Val exists =
      row < min(assignment.endRow - firstRow, geometry.getTileHeight());
  EarlyLoads epilogue(
      e, geometry.tileSlots * geometry.getStreams(), [&](ArrayRef<Val> sums) {
        ProductAccess::Element element{assignment.job.batch, e.i32(0),
                                       firstRow + e.select(exists, row, 0)};
        for (int64_t slot : seq(geometry.tileSlots)) {
          // One whose expert id is out of range has sums of stale bytes.
          Val hasMatrix = jobs.access.getMatrix(element.batch + slot) >= 0;
          for (Val sum :
               sums.slice(slot * geometry.getStreams(), geometry.getStreams()))
            element.sums.push_back(e.select(hasMatrix, sum, 0));
        }
        jobs.access.finish(element);
      });
  e.builder.restoreInsertionPoint(end);
  e.when(exists, [&] {
    Ptr first = scratch + (row / geometry.warpRows *
                               (schedule.depthWarps * geometry.scratchBytes) +
                           row % geometry.warpRows * kSumBytes);
    Vals sums;
    for (int64_t slot : seq(geometry.tileSlots))
      sums.append(addDepthWarps(
          jobs, first + slot * (schedule.warps / geometry.tileSlots) *
                            geometry.scratchBytes));
    epilogue.finish(sums);
  });
}

/// As `gatherRound`, where a row group has a thread for each result of a tile.
static void gatherTile(Jobs &jobs, const Multiplier &self,
                       const Assignment &assignment, Val firstRow,
                       Ptr scratch) {
  Emitter &e = jobs.e;
  const Geometry &geometry = jobs.geometry;
  mlir::OpBuilder::InsertPoint end = e.builder.saveInsertionPoint();
  moveToTileStart(e, firstRow, assignment);
  Val thread = self.depthWarp * kWarpSize + self.lane;
  Val slot = thread % geometry.warpRows, column = thread / geometry.warpRows;
  auto [row, hasRow] = jobs.getRow(
      firstRow + self.rowGroup * geometry.warpRows + slot, assignment.endRow);
  Val exists = hasRow & (column < assignment.job.columns);
  EarlyLoads epilogue(e, geometry.getStreams(), [&](ArrayRef<Val> sums) {
    Val own = geometry.schedule.tileColumns == 1 ? e.i32(0)
                                                 : e.select(exists, column, 0);
    emitResults(jobs, assignment, e.select(exists, row, 0),
                ColumnSums{own, Vals(sums)});
  });
  e.builder.restoreInsertionPoint(end);
  e.when(exists, [&] {
    epilogue.finish(addDepthWarps(
        jobs,
        scratch + (column * geometry.getScratchPitch() + slot) * kSumBytes));
  });
}

/// Has the warps of a row group finish what they left in `scratch`, that of the
/// first of them.
static void gatherRound(Jobs &jobs, const Multiplier &self,
                        const Assignment &assignment, Val firstRow,
                        Val firstColumn, Ptr scratch) {
  Emitter &e = jobs.e;
  const Geometry &geometry = jobs.geometry;
  int64_t threads = geometry.schedule.depthWarps * kWarpSize,
          run = geometry.getResultRun();
  auto addUp = [&](Val slot, Val column) {
    Ptr first =
        scratch + (column * geometry.getScratchPitch() + slot) * kSumBytes;
    return ColumnSums{firstColumn + column, addDepthWarps(jobs, first, run)};
  };
  auto finish = [&](Val slot, ArrayRef<Val> columns) {
    slot = slot * run;
    auto [row, exists] = jobs.getRow(
        firstRow + self.rowGroup * geometry.warpRows + slot, assignment.endRow);
    e.when(exists, [&] {
      emitResults(jobs, assignment, row, map_to_vector(columns, [&](Val own) {
                    return addUp(slot, own);
                  }));
    });
  };
  Val thread = self.depthWarp * kWarpSize + self.lane;
  Val columns =
      min(assignment.job.columns - firstColumn, geometry.roundColumns);
  int64_t rows = geometry.warpRows / run;
  if (threads % rows != 0)
    return e.loop(thread, columns * rows, threads,
                  [&](Val item) { finish(item % rows, item / rows); });

  // One at a time, each would wait for its residual from global memory.
  int64_t step = threads / rows;
  int64_t together = geometry.schedule.tileColumns > geometry.roundColumns
                         ? std::clamp<int64_t>(geometry.roundColumns / step, 1,
                                               kColumnsFinishedAtOnce / run)
                         : 1;
  e.loop(thread / rows, columns, step * together, [&](Val first) {
    Vals own = {first};
    for (int64_t i : seq<int64_t>(1, together))
      own.push_back(
          e.select(first + i * step < columns, first + i * step, first));
    finish(thread % rows, own);
  });
}

void finishTile(Jobs &jobs, const Multiplier &self,
                const Assignment &assignment, Val firstRow, Vals sums,
                Val copy) {
  Emitter &e = jobs.e;
  const Geometry &geometry = jobs.geometry;
  const Schedule &schedule = geometry.schedule;
  if (geometry.plan->sumFactor != 1)
    for (Val &sum : sums)
      sum = sum * e.f32(geometry.plan->sumFactor);
  auto syncRowGroup = [&] {
    bool isSubgroup = schedule.depthWarps == 1 && geometry.tileSlots == 1 &&
                      geometry.target.subgroup == kWarpSize;
    if (geometry.finishesTogether() && !isSubgroup)
      syncThreads(e, 1, schedule.warps * kWarpSize);
    else if (schedule.depthWarps == 1)
      syncWarp(e);
    else
      syncThreads(e, self.rowGroup + 1, schedule.depthWarps * kWarpSize);
  };
  Ptr all = getSharedMemory(e) + geometry.shared.scratch +
            copy * (schedule.warps * geometry.scratchBytes);
  Ptr own = all + self.warp * geometry.scratchBytes;
  int64_t rounds =
      divideCeilSigned(schedule.tileColumns, geometry.roundColumns);
  auto runRound = [&](Val round) {
    if (geometry.traits.holdsFragments)
      for (int64_t known : seq(rounds))
        e.when(eq(round, known), [&] {
          static_cast<const SliceEngine &>(geometry.engine)
              .spillFragments(e, geometry, self.lane, sums, known, own);
        });
    else
      spillRowSums(e, geometry, self.lane, sums, own);
    syncRowGroup();
    Ptr group =
        all + self.rowGroup * (schedule.depthWarps * geometry.scratchBytes);
    if (geometry.tileSlots > 1)
      gatherSlots(jobs, self, assignment, firstRow, all);
    else if (rounds == 1 && geometry.warpRows * schedule.tileColumns <=
                                schedule.depthWarps * kWarpSize)
      gatherTile(jobs, self, assignment, firstRow, group);
    else
      gatherRound(jobs, self, assignment, firstRow,
                  round * geometry.roundColumns, group);
    if (geometry.scratchCopies == 1)
      syncRowGroup();
  };
  // The engine may still be reading the scratch memory.
  if (geometry.engineScratchBytes != 0 && !geometry.runsInLockstep())
    syncWarp(e);
  if (rounds == 1)
    runRound(0);
  else
    e.loop(0,
           (assignment.job.columns + (geometry.roundColumns - 1)) /
               geometry.roundColumns,
           1, runRound);
}

void finishMissing(Jobs &jobs, const Multiplier &self,
                   const Assignment &assignment) {
  Emitter &e = jobs.e;
  const Schedule &schedule = jobs.geometry.schedule;
  if (jobs.geometry.leavesSums())
    return;
  e.loop(0, assignment.job.columns, 1, [&](Val column) {
    Val batch = jobs.locate(assignment.job, column).first;
    e.loop(assignment.firstRow + self.warp * kWarpSize + self.lane,
           assignment.endRow, schedule.warps * kWarpSize, [&](Val place) {
             auto [row, exists] = jobs.getRow(place, assignment.endRow);
             e.when(exists, [&] { jobs.access.finishMissing(batch, row); });
           });
  });
}

void addParts(Jobs &jobs, Val result) {
  Emitter &e = jobs.e;
  const Product &product = jobs.geometry.product;
  Val rows = jobs.kernel.getSize(max(product.rows, 1));
  Val columns = jobs.kernel.getSize(max(product.columns, 1));
  Val line = result / rows, row = e.toI32(result - line * rows);
  Val batch = product.batches.getConstant() == 1 ? e.i64(0) : line / columns;
  Val column = e.toI32(line - batch * columns);
  int64_t slots = std::max<int64_t>(product.epilogue.mixedSlots, 1);
  ProductAccess::Element element{e.toI32(batch) * slots, column, row};
  for (int64_t slot : seq(slots)) {
    Val own = (line * slots + slot) * rows + row;
    Vals zeros(jobs.geometry.getStreams(), e.f32(0));
    auto add = [&] {
      Vals sums = zeros;
      for (int64_t split : seq(jobs.geometry.schedule.splitDepth))
        for (int64_t stream : seq(std::ssize(sums)))
          sums[stream] =
              sums[stream] + e.load(e.builder.getF32Type(),
                                    getPartialSum(jobs, split, stream, own),
                                    kSumBytes);
      return sums;
    };
    Val hasMatrix = product.experts
                        ? jobs.access.getMatrix(element.batch + slot) >= 0
                        : Val(1);
    element.sums.append(e.choose(hasMatrix, add, [&] { return zeros; }));
  }
  jobs.access.finish(element);
}

void addTail(Jobs &jobs, Val item) {
  constexpr int64_t kPartsInFlight = 4;
  Emitter &e = jobs.e;
  const Geometry &geometry = jobs.geometry;
  const Schedule &schedule = geometry.schedule;
  int64_t run = geometry.getResultRun(), down = schedule.tileRows / run;
  WaveTiles waves(jobs);
  Val tile = item / (down * schedule.tileColumns),
      own = e.toI32(item % (down * schedule.tileColumns));
  Val tileColumn = own / down, tileRow = own % down * run;
  auto [index, firstRow] = waves.locate(waves.wholeTiles + tile);
  Val first = e.toI32(waves.getOwner(tile * waves.chunks) + tile);
  Val last = e.toI32(waves.getOwner((tile + 1) * waves.chunks - 1) + tile);
  Job job = jobs.get(index);
  Val hasRow = firstRow + tileRow < jobs.getSize(geometry.product.rows);
  jobs.kernel.waitForPredecessor();
  e.when(hasRow & (tileColumn < job.columns), [&] {
    auto add = [&](Val place, ArrayRef<Val> before) {
      Vals sums(before), part(before);
      for (int64_t i : seq(kPartsInFlight)) {
        for (int64_t stream : seq(geometry.getStreams()))
          addRun(
              jobs,
              waves.getPart(min(place + i, last), stream, tileColumn, tileRow),
              stream, /*isFirst=*/true, part);
        for (auto [sum, term] : zip(sums, part))
          sum = e.select(place + i <= last, sum + term, sum);
      }
      return sums;
    };
    auto [batch, column] = jobs.locate(job, tileColumn);
    Vals sums = e.loop(first, last + 1, kPartsInFlight,
                       Vals(run * geometry.getStreams(), e.f32(0)), add);
    jobs.access.finishRuns(
        ProductAccess::Element{batch, column, firstRow + tileRow, sums}, run);
  });
}

} // namespace bquant
