//===- TensorMemoryEngine.cpp - FP4 products by tcgen05 -------------------===//

#include "TensorMemoryEngine.h"

#include "TileSums.h"
#include "bquant/Emit/Gpu.h"

using namespace llvm;

namespace bquant {

static constexpr int64_t kDrainedBarrier = 1, kAllocatedBarrier = 2;

TensorMemoryEngine::TensorMemoryEngine(Pipeline &pipeline)
    : pipeline(pipeline), e(pipeline.e), geometry(pipeline.geometry),
      sums(e, TensorMap::kSumStages,
           pipeline.shared + geometry.shared.sumBarriers, pipeline.shared,
           /*stageBytes=*/0) {}

void TensorMemoryEngine::prepare(Val warp, Val lane) {
  e.when(eq(lane, 0), [&] {
    sums.initialize(warp, geometry.threads / kWarpSize, 1,
                    geometry.schedule.warps * kWarpSize);
  });
}

Val TensorMemoryEngine::loadBase() {
  fenceTensorBeforeSync(e);
  syncThreads(e, kAllocatedBarrier, (geometry.schedule.warps + 1) * kWarpSize);
  fenceTensorAfterSync(e);
  return loadWords(e, pipeline.shared + geometry.shared.tensorAddress, 1)
      .front();
}

Val TensorMemoryEngine::getSums(Val base, Val position, int64_t stream) const {
  return base + (sums.getStage(position) * geometry.getStreams() + stream) *
                    geometry.tensor.streamColumns;
}

void TensorMemoryEngine::moveSigns(Ptr stage, Val slices, Val lane) {
  constexpr int64_t kLaneRows = ScaleAtom::kRows / kWarpSize;
  constexpr int64_t kGroupBytes = 8;
  auto getSlice = [&](Val index) {
    return ScaledSlice{geometry, stage, index};
  };
  if (!getSlice(0).hasSignedScales())
    return;
  auto gather = [&](Val index, ArrayRef<Val> state) {
    Val signs = state.front();
    for (int64_t stream : seq(geometry.getStreams()))
      for (Val word : loadWords(e,
                                getSlice(index).getScales(stream) +
                                    ScaleAtom::getOffset(lane),
                                kLaneRows))
        signs = signs | word;
    return Vals{signs};
  };
  auto flip = [&](Val item) {
    ScaledSlice slice = getSlice(item / kLaneRows);
    const PlaneTile &tile = geometry.planes[slice.getPlanes().codes];
    Val row = item % kLaneRows * kWarpSize + lane;
    for (int64_t stream : seq(geometry.getStreams())) {
      Ptr place = slice.getScales(stream) + ScaleAtom::getOffset(row);
      Val scales = loadWords(e, place, 1).front();
      e.when(ne(scales & ScaledSlice::kScaleSigns, 0), [&] {
        storeWords(e, scales & ~ScaledSlice::kScaleSigns, place);
        for (int64_t group : seq(ScaleAtom::kScales)) {
          Ptr codes = slice.getCodes(stream, 0) +
                      tile.getOffset(row, group * kGroupBytes);
          Vals words = loadWords(e, codes, kGroupBytes / 4);
          for (Val &word : words)
            word = word ^ ScaledSlice::getFlips(scales, group);
          storeWords(e, words, codes);
        }
      });
    }
  };
  Val signs = e.loop(0, slices, 1, e.i32(0), gather).front();
  e.when(ne(ballot(e, ne(signs & ScaledSlice::kScaleSigns, 0)), 0),
         [&] { e.loop(0, slices * kLaneRows, 1, flip); });
}

void TensorMemoryEngine::issueProducts(const ScaledSlice &slice, Val scales,
                                       Val base, Val sumPosition, Val isFirst) {
  int64_t columns = geometry.schedule.tileColumns;
  copyScaleAtom(e, scales, slice.unit + geometry.packed.getScalesOffset(0));
  for (int64_t stream : seq(geometry.getStreams())) {
    Val rowScales = scales + (stream + 1) * TensorMap::kAtomColumns;
    copyScaleAtom(e, rowScales, slice.getScales(stream));
    for (int64_t step : seq(slice.getSteps()))
      multiplyScaledAsync(
          e, slice.getScaleChoice(step),
          {describeTile(e, slice.getCodes(stream, step), ScaleAtom::kRows),
           rowScales},
          {describeTile(e, slice.getOperands(step), columns), scales}, columns,
          getSums(base, sumPosition, stream),
          (isFirst ^ 1) | (slice.index + step > 0));
  }
}

void TensorMemoryEngine::issueChunk(Val base, Val position, Val sumPosition,
                                    Val chunk, Val isFirst, Val lane) {
  Val slices = pipeline.countSlices(chunk);
  Ptr stage = pipeline.weights.acquireToRead(position);
  moveSigns(stage, slices, lane);
  Ptr units = pipeline.activations.acquireToRead(position);
  // The tensor core reads through another proxy than `cp.async` and this warp
  // write.
  fenceAsyncProxy(e);
  syncWarp(e);
  e.when(electLane(e), [&] {
    fenceTensorAfterSync(e);
    Val scales =
        base + geometry.tensor.scales +
        pipeline.weights.getStage(position) * geometry.tensor.stageColumns;
    int64_t sliceColumns =
        (geometry.getStreams() + 1) * TensorMap::kAtomColumns;
    e.loop(0, slices, 1, [&](Val index) {
      issueProducts({geometry, stage, index,
                     units + index * geometry.packed.getUnitBytes()},
                    scales + index * sliceColumns, base, sumPosition, isFirst);
    });
    commitTensorWork(e, pipeline.weights.getEmptyBarrier(position));
    commitTensorWork(e, pipeline.activations.getEmptyBarrier(position));
  });
}

void TensorMemoryEngine::issue(Val lane) {
  Val base = loadBase();
  if (geometry.product.experts)
    pipeline.waitForPredecessor();
  pipeline.forEachAssignment(
      {e.i32(0), e.i32(0)},
      [&](const Assignment &assignment, ArrayRef<Val> state) {
        return pipeline.forEachTile(
            assignment, state, [&](Val, ArrayRef<Val> state) {
              Val sumPosition = state.back();
              sums.acquireToFill(sumPosition);
              Vals next = pipeline.forEachChunk(
                  assignment, state.front(),
                  [&](Val chunk, ArrayRef<Val> position) {
                    issueChunk(base, position.front(), sumPosition, chunk,
                               eq(chunk, assignment.firstChunk), lane);
                    return Vals{pipeline.weights.advance(position.front())};
                  });
              // The same lane is elected each time, and a commit covers its
              // thread's work.
              syncWarp(e);
              e.when(electLane(e), [&] {
                commitTensorWork(e, sums.getFullBarrier(sumPosition));
              });
              next.push_back(sums.advance(sumPosition));
              return next;
            });
      });
}

void TensorMemoryEngine::drainTile(const Assignment &assignment, Val place,
                                   Val base, Val position) {
  constexpr int64_t kColumnsAtOnce = 8;
  auto [row, exists] = pipeline.jobs.getRow(place, assignment.endRow);
  // A part of K may be empty, and then nothing has written the sums.
  Val hasSums = assignment.firstChunk < assignment.endChunk;
  e.loop(0, assignment.job.columns, kColumnsAtOnce, [&](Val first) {
    std::array<Vals, kColumnsAtOnce> columns;
    syncWarp(e);
    for (int64_t stream : seq(geometry.getStreams()))
      for (auto [column, sum] :
           zip(columns,
               loadTensorMemory(e, getSums(base, position, stream) + first,
                                kColumnsAtOnce)))
        column.push_back(e.select(hasSums, sum, e.f32(0)));
    for (int64_t i : seq(kColumnsAtOnce))
      e.when(exists & (first + i < assignment.job.columns), [&] {
        emitResults(pipeline.jobs, assignment, row,
                    ColumnSums{first + i, columns[i]});
      });
  });
}

void TensorMemoryEngine::drain(Val warp, Val lane) {
  // Tensor memory taken earlier could be what the predecessor still waits for.
  pipeline.waitForPredecessor();
  e.when(eq(warp, 0), [&] {
    allocateTensorMemory(e, pipeline.shared + geometry.shared.tensorAddress,
                         geometry.tensor.columns);
  });
  Val base = loadBase();
  releaseSuccessor(e);
  // A warp reaches only its own quarter of the lanes.
  Val quarter = base + (warp * kWarpSize << 16);
  pipeline.forEachAssignment(
      e.i32(0),
      [&](const Assignment &assignment, ArrayRef<Val> state) {
        return pipeline.forEachTile(
            assignment, state, [&](Val firstRow, ArrayRef<Val> carried) {
              Val position = carried.front();
              sums.acquireToRead(position);
              fenceTensorAfterSync(e);
              drainTile(assignment, firstRow + warp * kWarpSize + lane, quarter,
                        position);
              fenceTensorBeforeSync(e);
              sums.release(position);
              return Vals{sums.advance(position)};
            });
      },
      [&](const Assignment &assignment) {
        finishMissing(pipeline.jobs, {lane, warp}, assignment);
      });
  syncThreads(e, kDrainedBarrier, geometry.schedule.warps * kWarpSize);
  e.when(eq(warp, 0), [&] {
    fenceTensorAfterSync(e);
    freeTensorMemory(e, base, geometry.tensor.columns);
  });
}

} // namespace bquant
