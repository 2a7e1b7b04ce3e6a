//===- TensorMemoryEngine.cpp - FP4 products by tcgen05 -------------------===//

#include "TensorMemoryEngine.h"

#include "ScaledSlice.h"
#include "TileSums.h"
#include "bquant/Emit/Gpu.h"

using namespace llvm;

namespace bquant {

TensorMemoryEngine::TensorMemoryEngine(Pipeline &pipeline)
    : pipeline(pipeline), e(pipeline.e), geometry(pipeline.geometry),
      sums(e, TensorMap::kSumStages,
           pipeline.shared + geometry.shared.sumBarriers, pipeline.shared,
           /*stageBytes=*/0) {}

void TensorMemoryEngine::prepare(Val warp, Val lane) {
  e.when(eq(warp, 0), [&] {
    allocateTensorMemory(e, pipeline.shared + geometry.shared.tensorAddress,
                         geometry.tensor.columns);
  });
  e.when(eq(lane, 0), [&] {
    sums.initialize(warp, geometry.threads / kWarpSize, 1,
                    geometry.schedule.warps * kWarpSize);
  });
  fenceTensorBeforeSync(e);
}

Val TensorMemoryEngine::loadBase() {
  fenceTensorAfterSync(e);
  return loadWords(e, pipeline.shared + geometry.shared.tensorAddress, 1)
      .front();
}

Val TensorMemoryEngine::getSums(Val base, Val position, int64_t stream) const {
  return base + (sums.getStage(position) * geometry.getStreams() + stream) *
                    geometry.tensor.streamColumns;
}

void TensorMemoryEngine::issueChunk(Val base, Val position, Val sumPosition,
                                    Val chunk, Val isFirst) {
  constexpr int64_t kAtom = TensorMap::kAtomColumns;
  int64_t streams = geometry.getStreams(),
          columns = geometry.schedule.tileColumns;
  Ptr stage = pipeline.weights.acquireToRead(position),
      units = pipeline.activations.acquireToRead(position);
  // The tensor core reads through another proxy than `cp.async` writes.
  fenceAsyncProxy(e);
  fenceTensorAfterSync(e);
  Val stageScales =
      base + geometry.tensor.scales +
      pipeline.weights.getStage(position) * geometry.tensor.stageColumns;
  e.loop(0, pipeline.countSlices(chunk), 1, [&](Val index) {
    ScaledSlice slice{geometry, stage, index,
                      units + index * geometry.packed.getUnitBytes()};
    Val columnScales = stageScales + index * ((streams + 1) * kAtom);
    copyScaleAtom(e, columnScales,
                  slice.unit + geometry.packed.getScalesOffset(0));
    for (int64_t stream : seq(streams)) {
      Val rowScales = columnScales + (stream + 1) * kAtom;
      copyScaleAtom(e, rowScales, slice.getScales(stream));
      for (int64_t step : seq(slice.getSteps()))
        multiplyScaledAsync(
            e, slice.getScaleChoice(step),
            {describeTile(e, slice.getCodes(stream, step), ScaleAtom::kRows),
             rowScales},
            {describeTile(e, slice.getOperands(step), columns), columnScales},
            columns, getSums(base, sumPosition, stream),
            (isFirst ^ 1) | (index + step > 0));
    }
  });
  commitTensorWork(e, pipeline.weights.getEmptyBarrier(position));
  commitTensorWork(e, pipeline.activations.getEmptyBarrier(position));
}

void TensorMemoryEngine::issue() {
  e.when(electLane(e), [&] {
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
                                 eq(chunk, assignment.firstChunk));
                      return Vals{pipeline.weights.advance(position.front())};
                    });
                commitTensorWork(e, sums.getFullBarrier(sumPosition));
                next.push_back(sums.advance(sumPosition));
                return next;
              });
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
        emitResult(pipeline.jobs, assignment, first + i, row, columns[i]);
      });
  });
}

void TensorMemoryEngine::drain(Val warp, Val lane) {
  constexpr int64_t kDrainedBarrier = 1;
  Val base = loadBase();
  pipeline.waitForPredecessor();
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
