//===- Multiply.cpp - The warps that decode and multiply ------------------===//

#include "ActivationPacker.h"
#include "Engines.h"
#include "Pipeline.h"
#include "TileSums.h"
#include "WeightCopier.h"

using namespace llvm;

namespace bquant {

/// The barriers of all multiplying warps, before and after they write shared
/// memory. Those between are the row groups'. One would do, but racecheck
/// confuses two waits in a row.
static constexpr int64_t kReadBarrier = 0, kWrittenBarrier = 15;

namespace {

/// What a warp carries from step to step.
struct Progress {
  Val weightPosition, activationPosition;
  Val scratchCopy;
  Vals sums;

  static Progress unpack(ArrayRef<Val> state) {
    return {state[0], state[1], state[2], Vals(state.drop_front(3))};
  }
  Vals pack() const {
    Vals state = {weightPosition, activationPosition, scratchCopy};
    state.append(sums);
    return state;
  }
};

/// One stage of weights, as a warp sees it.
struct Step {
  WeightCopier &copier;
  Val firstRow, chunk;
  Ptr weights;
  /// The chunk's units, unless those come one by one.
  Ptr units;
};

class MultiplyingWarp {
public:
  MultiplyingWarp(Pipeline &pipeline, Val warp, Val lane)
      : pipeline(pipeline), jobs(pipeline.jobs), e(pipeline.e),
        geometry(pipeline.geometry), schedule(geometry.schedule),
        self{lane, warp, warp / schedule.depthWarps,
             warp % schedule.depthWarps},
        thread(warp * kWarpSize + lane), threads(schedule.warps * kWarpSize) {}

  void run();

private:
  bool streamsPieces() const {
    return geometry.streamsPieces() && geometry.activationStages > 0;
  }
  void sync(int64_t barrier = kWrittenBarrier) {
    syncThreads(e, barrier, threads);
  }
  /// Spreads the 16-byte pieces of `bytes` over the threads.
  void forEachPiece(Val bytes, function_ref<void(Val offset)> body);

  void copyTables(Ptr source);
  void prepareConstants();
  void loadActivations(const Assignment &assignment);
  Vals multiplyTile(const Assignment &assignment, WeightCopier &copier,
                    Val firstRow, Progress progress);
  void multiplyChunk(const Step &step, Val slices, Progress &progress);
  void multiplySlice(const Step &step, Val index, Progress &progress);
  SmallVector<WordSource, 2> locatePeriod(const Step &step, unsigned stream,
                                          int64_t threadRow, Val period);

  Pipeline &pipeline;
  Jobs &jobs;
  Emitter &e;
  const Geometry &geometry;
  const Schedule &schedule;
  Multiplier self;
  Val thread;
  int64_t threads;
  Ptr tables;
};

} // namespace

void MultiplyingWarp::forEachPiece(Val bytes, function_ref<void(Val)> body) {
  e.loop(thread * 16, bytes, threads * 16, body);
}

void MultiplyingWarp::copyTables(Ptr source) {
  const Plan &plan = *geometry.plan;
  if (schedule.tableCopies == 1)
    return forEachPiece(plan.tableBytes, [&](Val offset) {
      storeWords(e, loadWords(e, source + offset, 4), tables + offset);
    });
  for (auto [view, place] : zip_equal(plan.program.getViews(), plan.views)) {
    int64_t copies = view.copies, together = std::min<int64_t>(copies, 4);
    e.loop(thread * 4, place.bytes, threads * 4, [&](Val byte) {
      Vals words(together,
                 loadWords(e, source + place.start + byte, 1).front());
      // Neighbouring lanes start in different banks.
      for (int64_t step : seq(copies / together))
        storeWords(
            e, words,
            tables + place.offset +
                (byte * copies +
                 (self.lane + step) % (copies / together) * (4 * together)));
    });
  }
}

void MultiplyingWarp::prepareConstants() {
  ArrayRef<uint8_t> data = geometry.plan->tableData;
  bool copiesTables = !data.empty() && geometry.hasSharedTables;
  if (!data.empty())
    tables = jobs.kernel.getConstantData(data);
  if (copiesTables)
    copyTables(std::exchange(tables, pipeline.shared + geometry.shared.tables));
  if (geometry.meetsZeros())
    forEachPiece(geometry.packed.getOperandBytes(), [&](Val offset) {
      storeWords(e, Vals(4, e.i32(0)),
                 pipeline.shared + geometry.shared.zeros + offset);
    });
  if (copiesTables || geometry.meetsZeros())
    sync();
}

void MultiplyingWarp::loadActivations(const Assignment &assignment) {
  Ptr units = pipeline.shared + geometry.shared.activations;
  e.when(assignment.isFirst ^ 1, [&] { sync(kReadBarrier); });
  if (schedule.packing == Packing::Separate) {
    Ptr source = pipeline.getPackedChunk(assignment.job, assignment.firstChunk);
    forEachPiece(
        (assignment.endChunk - assignment.firstChunk) *
            geometry.getChunkBytes(),
        [&](Val offset) { copyAsync(e, units + offset, source + offset, 16); });
    waitForCopies(e);
    return sync();
  }

  constexpr int64_t kMostRunsInFlight = 4;
  int64_t depth =
      geometry.getOwnChunks().getConstant().value_or(0) * schedule.tileDepth;
  ActivationPacker packer(jobs, assignment.job,
                          assignment.firstChunk * schedule.tileDepth, depth,
                          units);
  int64_t rounds = divideCeilSigned(
      depth / ActivationPacker::kRun * schedule.tileColumns, threads);
  int64_t together =
      divideCeilSigned(rounds, divideCeilSigned(rounds, kMostRunsInFlight));
  e.loop(self.warp * kWarpSize, packer.getRuns(), together * threads,
         [&](Val first) {
           Vals runs;
           for (int64_t i : seq(together))
             runs.push_back(first + self.lane + i * threads);
           packer.pack(runs);
         });
  sync();
}

SmallVector<WordSource, 2> MultiplyingWarp::locatePeriod(const Step &step,
                                                         unsigned stream,
                                                         int64_t threadRow,
                                                         Val period) {
  Val slot =
      self.rowGroup * geometry.warpRows + self.lane / schedule.depthLanes;
  int64_t further = threadRow * geometry.getRowLanes();
  Val row = gatherIndexBits(step.firstRow + slot + further, geometry.rowOrder);
  SmallVector<WordSource, 2> sources;
  for (auto [plane, tile] : enumerate(geometry.planes)) {
    Val before = period * tile.periodBytes;
    Ptr start =
        step.weights + (slot * tile.pitch + before) +
        step.copier.getMisalignment(stream, plane, row, step.chunk) +
        (tile.offset + (stream * schedule.tileRows + further) * tile.pitch);
    sources.push_back({start, tile.periodAlignment});
    if (geometry.product.depth.getKnownDivisor() % geometry.period != 0)
      sources.back().validBytes =
          step.copier.getValidBytes(plane, step.chunk) - before;
  }
  return sources;
}

void MultiplyingWarp::multiplySlice(const Step &step, Val index,
                                    Progress &progress) {
  if (geometry.isBlockScaled())
    return multiplyBlockScaled(
        e,
        {geometry, step.weights, index,
         step.units + index * geometry.packed.getUnitBytes()},
        self.lane, self.rowGroup * geometry.warpRows, progress.sums);
  int64_t lanes = schedule.segmentLanes;
  int64_t parts = geometry.period / (schedule.slice * lanes);
  Val period = self.lane % schedule.depthLanes / lanes;
  // A warp that always takes the same slice of a period knows it outside all
  // loops.
  Val part = (schedule.depthWarps % parts == 0 ? self.depthWarp : index) %
                 parts * lanes +
             self.lane % lanes;
  if (geometry.usesWgmma()) {
    Val own = period + index * schedule.depthLanes;
    part = (schedule.depthLanes % parts == 0 ? period : own) % parts;
    period = schedule.tileDepth > geometry.period ? own / parts : 0;
  } else if (schedule.tileDepth > geometry.getLanesDepth()) {
    period = period + index / parts * geometry.packed.lanes;
  }
  // Lanes past K meet zeros, but stale bytes could hold a NaN: they decode the
  // last period again.
  if (geometry.product.depth.getKnownDivisor() % geometry.getLanesDepth() != 0)
    period =
        min(period, (jobs.getChunkDepth(step.chunk) - 1) / geometry.period);

  const Ring &ring = pipeline.activations;
  auto acquire = [&](int64_t unit) {
    if (streamsPieces())
      return ring.acquireToRead(
          ring.advance(progress.activationPosition, unit));
    return step.units + index * geometry.getSliceBytes() +
           unit * geometry.packed.getUnitBytes();
  };
  auto release = [&](int64_t unit) {
    if (streamsPieces())
      ring.release(ring.advance(progress.activationPosition, unit));
  };
  SmallVector<SmallVector<WordSource, 2>> sources;
  for (unsigned stream : seq(geometry.product.weights.size()))
    for (int64_t threadRow : seq(geometry.threadRows))
      sources.push_back(locatePeriod(step, stream, threadRow, period));

  std::vector<SliceDecoder> rows =
      decodeSlices(e, geometry, part, sources, tables);
  Ptr scratch = pipeline.shared + geometry.shared.scratch +
                self.warp * geometry.scratchBytes;
  Slice slice{e,       geometry, self.lane, rows, pipeline.shared,
              scratch, acquire,  release};
  if (!geometry.usesTensorCores())
    multiplyOnCudaCores(slice, progress.sums);

  else if (geometry.usesWgmma())
    multiplyInWarpgroup(slice, progress.sums);
  else if (geometry.exchanges())
    multiplyExchanged(slice, progress.sums);
  else if (geometry.isDiagonal())
    multiplyDiagonally(slice, progress.sums);
  else
    multiplyFolded(slice, progress.sums);
  if (streamsPieces())
    progress.activationPosition =
        ring.advance(progress.activationPosition, geometry.slicePieces);
}

void MultiplyingWarp::multiplyChunk(const Step &step, Val slices,
                                    Progress &progress) {
  auto body = [&](Val index, ArrayRef<Val> state) {
    Progress inner = Progress::unpack(state);
    multiplySlice(step, index, inner);
    return inner.pack();
  };
  Vals state = progress.pack();
  if (geometry.getChunkSlices() > schedule.depthWarps)
    state = e.loop(self.depthWarp, slices, schedule.depthWarps, state, body);
  else
    state = e.choose(
        self.depthWarp < slices, [&] { return body(self.depthWarp, state); },
        [&] { return state; });
  progress = Progress::unpack(state);
}

Vals MultiplyingWarp::multiplyTile(const Assignment &assignment,
                                   WeightCopier &copier, Val firstRow,
                                   Progress progress) {
  bool streamsChunks = geometry.activationStages > 0 && !streamsPieces();
  Val hasRows =
      firstRow + self.rowGroup * geometry.warpRows < assignment.endRow;
  auto runStep = [&](Val chunk, ArrayRef<Val> state) {
    Progress inner = Progress::unpack(state);
    Step step{copier, firstRow, chunk,
              pipeline.weights.acquireToRead(inner.weightPosition)};
    step.units =
        streamsChunks
            ? pipeline.activations.acquireToRead(inner.weightPosition)
            : pipeline.shared + geometry.shared.activations +
                  (chunk - assignment.firstChunk) * geometry.getChunkBytes();
    Val slices = pipeline.countSlices(chunk);
    multiplyChunk(
        step, geometry.streamsPieces() ? slices : e.select(hasRows, slices, 0),
        inner);
    pipeline.weights.release(inner.weightPosition);
    if (streamsChunks)
      pipeline.activations.release(inner.weightPosition);
    inner.weightPosition = pipeline.weights.advance(inner.weightPosition);
    return inner.pack();
  };
  progress.sums.assign(geometry.getSumCount(), e.f32(0));
  progress = Progress::unpack(
      pipeline.forEachChunk(assignment, progress.pack(), runStep));
  e.when(hasRows, [&] {
    finishTile(jobs, self, assignment, firstRow, progress.sums,
               geometry.scratchCopies > 1 ? progress.scratchCopy : 0);
  });
  progress.sums.clear();
  progress.scratchCopy = progress.scratchCopy ^ e.toI32(hasRows);
  return progress.pack();
}

void MultiplyingWarp::run() {
  prepareConstants();
  pipeline.waitForPredecessor();
  if (geometry.target.hasDependentLaunch)
    releaseSuccessor(e);
  Progress start{e.i32(0), e.i32(0), e.i32(0)};
  auto multiplyAssignment = [&](const Assignment &assignment,
                                ArrayRef<Val> state) {
    if (geometry.activationStages == 0)
      loadActivations(assignment);
    WeightCopier copier(jobs, assignment.job.matrix);
    return pipeline.forEachTile(
        assignment, state, [&](Val firstRow, ArrayRef<Val> carried) {
          return multiplyTile(assignment, copier, firstRow,
                              Progress::unpack(carried));
        });
  };
  pipeline.forEachAssignment(start.pack(), multiplyAssignment,
                             [&](const Assignment &assignment) {
                               finishMissing(jobs, self, assignment);
                             });
}

void multiply(Pipeline &pipeline, Val warp, Val lane) {
  MultiplyingWarp(pipeline, warp, lane).run();
}

} // namespace bquant
