//===- TensorMemoryEngine.cpp - FP4 products by tcgen05 -------------------===//
//
// One thread has the tensor core multiply the stages where they lie. The sums
// pass through a ring in tensor memory to the four warps that finish them, so a
// tile's epilogue overlaps the next tile's products.
//
//===----------------------------------------------------------------------===//

#include "../Ring.h"
#include "../TileLowering.h"
#include "../TileSums.h"
#include "ScaledEngine.h"
#include "ScaledSlice.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace llvm;

namespace bquant {

static constexpr int64_t kDrainedBarrier = 1, kAllocatedBarrier = 2;

namespace {
class TensorMemoryLowering {
public:
  TensorMemoryLowering(Jobs &jobs, mlir::Operation *op)
      : jobs(jobs), e(jobs.e), geometry(jobs.geometry) {
    std::tie(warp, lane) = getWarpAndLane(e, op);
  }

  void lower(tile::AccumulatorsOp op);
  void lower(tile::IssueOp op);
  void lower(tile::CommitOp op);
  void lower(tile::DrainOp op);
  void lower(tile::FreeOp op);

private:
  /// The address of one stream's sums in a stage of theirs.
  Val getSums(Val base, const Stage &sums, int64_t stream) const {
    return base + (sums.ring.getStage(sums.position) * geometry.getStreams() +
                   stream) *
                      geometry.tensor.streamColumns;
  }
  /// Moves the signs of a stage's scales to its codes, if it has any.
  void moveSigns(Ptr stage, Val slices);
  void issueProducts(const ScaledSlice &slice, Val scales, Val base,
                     const Stage &sums, Val isFirst);

  Jobs &jobs;
  Emitter &e;
  const Geometry &geometry;
  Val warp, lane;
};
} // namespace

void TensorMemoryLowering::lower(tile::AccumulatorsOp op) {
  Ptr address = getSharedMemory(e) + geometry.shared.tensorAddress;
  if (op.getAllocate())
    e.when(eq(warp, 0),
           [&] { allocateTensorMemory(e, address, geometry.tensor.columns); });
  fenceTensorBeforeSync(e);
  syncThreads(e, kAllocatedBarrier, (geometry.schedule.warps + 1) * kWarpSize);
  fenceTensorAfterSync(e);
  op.replaceAllUsesWith(e.loadWords(address, 1).front().get());
}

void TensorMemoryLowering::moveSigns(Ptr stage, Val slices) {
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
      for (Val word : e.loadWords(getSlice(index).getScales(stream) +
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
      Val scales = e.loadWords(place, 1).front();
      e.when(ne(scales & ScaledSlice::kScaleSigns, 0), [&] {
        e.storeWords(scales & ~ScaledSlice::kScaleSigns, place);
        for (int64_t group : seq(ScaleAtom::kScales)) {
          Ptr codes = slice.getCodes(stream, 0) +
                      tile.getOffset(row, group * kGroupBytes);
          Vals words = e.loadWords(codes, kGroupBytes / 4);
          for (Val &word : words)
            word = word ^ ScaledSlice::getFlips(scales, group);
          e.storeWords(words, codes);
        }
      });
    }
  };
  Val signs = e.loop(0, slices, 1, e.i32(0), gather).front();
  e.when(ne(ballot(e, ne(signs & ScaledSlice::kScaleSigns, 0)), 0),
         [&] { e.loop(0, slices * kLaneRows, 1, flip); });
}

void TensorMemoryLowering::issueProducts(const ScaledSlice &slice, Val scales,
                                         Val base, const Stage &sums,
                                         Val isFirst) {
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
          getSums(base, sums, stream),
          (isFirst ^ 1) | (slice.index + step > 0));
  }
}

void TensorMemoryLowering::lower(tile::IssueOp op) {
  Stage weights(e, op.getStage()), sums(e, op.getSums());
  Val chunk = e.wrap(op.getChunk()), base = e.wrap(op.getAccumulators());
  Val isFirst = eq(chunk, jobs.read(op.getJob()).firstChunk);
  Val slices = jobs.kernel.countSlices(chunk);
  moveSigns(weights.memory, slices);
  Stage units(e, e.create<tile::AcquireOp>(op.getActivations(),
                                           weights.position.get(),
                                           /*empty=*/false));
  // The tensor core reads through another proxy than `cp.async` and this warp
  // write.
  fenceAsyncProxy(e);
  syncWarp(e);
  e.when(electLane(e), [&] {
    fenceTensorAfterSync(e);
    Val scales =
        base + geometry.tensor.scales +
        weights.ring.getStage(weights.position) * geometry.tensor.stageColumns;
    int64_t sliceColumns =
        (geometry.getStreams() + 1) * TensorMap::kAtomColumns;
    e.loop(0, slices, 1, [&](Val index) {
      issueProducts({geometry, weights.memory, index,
                     units.memory + index * geometry.packed.getUnitBytes()},
                    scales + index * sliceColumns, base, sums, isFirst);
    });
    commitTensorWork(e, weights.getEmptyBarrier());
    commitTensorWork(e, units.getEmptyBarrier());
  });
}

void TensorMemoryLowering::lower(tile::CommitOp op) {
  // The same lane is elected each time, and a commit covers its thread's work.
  syncWarp(e);
  e.when(electLane(e),
         [&] { commitTensorWork(e, Stage(e, op.getSums()).getFullBarrier()); });
}

void TensorMemoryLowering::lower(tile::DrainOp op) {
  constexpr int64_t kColumnsAtOnce = 8;
  Assignment assignment = jobs.read(op.getJob());
  Stage sums(e, op.getSums());
  Val quarter;
  {
    // A warp reaches only its own quarter of the lanes.
    Hoisted hoisted(e, op, op.getAccumulators());
    quarter = e.wrap(op.getAccumulators()) + (warp * kWarpSize << 16);
  }

  fenceTensorAfterSync(e);
  auto [row, exists] = jobs.getRow(
      e.wrap(op.getRow()) + warp * kWarpSize + lane, assignment.endRow);
  // A part of K may be empty, and then nothing has written the sums.
  Val hasSums = assignment.firstChunk < assignment.endChunk;
  e.loop(0, assignment.job.columns, kColumnsAtOnce, [&](Val first) {
    std::array<Vals, kColumnsAtOnce> columns;
    syncWarp(e);
    for (int64_t stream : seq(geometry.getStreams()))
      for (auto [column, sum] :
           zip(columns,
               loadTensorMemory(e, getSums(quarter, sums, stream) + first,
                                kColumnsAtOnce)))
        column.push_back(e.select(hasSums, sum, e.f32(0)));
    for (int64_t i : seq(kColumnsAtOnce))
      e.when(exists & (first + i < assignment.job.columns), [&] {
        emitResults(jobs, assignment, row, ColumnSums{first + i, columns[i]});
      });
  });
  fenceTensorBeforeSync(e);
}

void TensorMemoryLowering::lower(tile::FreeOp op) {
  syncThreads(e, kDrainedBarrier, geometry.schedule.warps * kWarpSize);
  e.when(eq(warp, 0), [&] {
    fenceTensorAfterSync(e);
    freeTensorMemory(e, e.wrap(op.getAccumulators()), geometry.tensor.columns);
  });
}

namespace {
class TensorMemoryEngine : public ScaledEngine<AsynchronousEngine> {
public:
  TensorMemoryEngine() : ScaledEngine(/*isAsynchronous=*/true) {}

  bool serves(GeometryCache &cache, const Schedule &) const override {
    return cache.target.blockScaledMma == BlockScaledMma::TensorMemory;
  }

  void checkTile(const Geometry &geometry, Rules &rules) const override {
    ScaledEngine::checkTile(geometry, rules);
    const Schedule &schedule = geometry.schedule;
    rules.require(
        schedule.warps == kWarpGroup && schedule.depthWarps == 1 &&
            schedule.packing == Packing::Streamed,
        "block_scaled on " + geometry.target.name +
            " needs warps = 4, depth_warps = 1 and packing = streamed");
  }

  Error planOperands(Geometry &geometry, GeometryCache &cache) const override {
    if (Error error = ScaledEngine::planOperands(geometry, cache))
      return error;
    const Schedule &schedule = geometry.schedule;
    geometry.packed.hasScaleAtoms = true;
    TensorMap &map = geometry.tensor;
    map.streamColumns =
        divideCeilSigned<int64_t>(schedule.tileColumns, 32) * 32;
    map.scales =
        TensorMap::kSumStages * geometry.getStreams() * map.streamColumns;
    map.stageColumns = geometry.getChunkSlices() * (geometry.getStreams() + 1) *
                       TensorMap::kAtomColumns;
    map.columns = static_cast<int64_t>(
        PowerOf2Ceil(map.scales + schedule.stages * map.stageColumns));
    return Error::success();
  }

  // Counted, not fitted to a card. No warp loads a fragment.
  SliceCost estimateSlice(const Geometry &geometry) const override {
    return {.tensorCycles = countProducts(geometry)};
  }

  void lower(Jobs &jobs, mlir::Operation *operation) const override {
    TypeSwitch<mlir::Operation *>(operation)
        .Case<tile::AccumulatorsOp, tile::IssueOp, tile::CommitOp,
              tile::DrainOp, tile::FreeOp>(
            [&](auto op) { TensorMemoryLowering(jobs, op).lower(op); });
  }
};
} // namespace

std::unique_ptr<Engine> createTensorMemoryEngine() {
  return std::make_unique<TensorMemoryEngine>();
}

} // namespace bquant
