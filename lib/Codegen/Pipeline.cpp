//===- Pipeline.cpp - The rings of a product's kernel ---------------------===//

#include "Pipeline.h"

#include "TensorMemoryEngine.h"
#include "WeightCopier.h"
#include "bquant/Schedule/Fields.h"

using namespace llvm;

namespace bquant {

Pipeline::Pipeline(Jobs &jobs)
    : jobs(jobs), e(jobs.e), geometry(jobs.geometry),
      shared(jobs.kernel.getSharedMemory()),
      weights(e, geometry.schedule.stages,
              shared + geometry.shared.weightBarriers,
              shared + geometry.shared.weights, geometry.stageBytes,
              WeightCopier::usesBulkCopies(geometry)),
      activations(e, geometry.activationStages,
                  shared + geometry.shared.activationBarriers,
                  shared + geometry.shared.activations,
                  geometry.activationBytes, geometry.target.hasBulkCopy) {}

Vals Pipeline::forEachAssignment(
    ArrayRef<Val> state,
    function_ref<Vals(const Assignment &, ArrayRef<Val>)> body,
    function_ref<void(const Assignment &)> missing) {
  return jobs.forEachAssignment(
      state, [&](const Assignment &assignment, ArrayRef<Val> carried) {
        return e.choose(
            geometry.product.experts ? assignment.job.matrix >= 0 : Val(1),
            [&] { return body(assignment, carried); },
            [&] {
              if (missing)
                missing(assignment);
              return Vals(carried);
            });
      });
}

Vals Pipeline::forEachTile(const Assignment &assignment, ArrayRef<Val> state,
                           function_ref<Vals(Val, ArrayRef<Val>)> body) {
  return e.loop(assignment.firstRow, assignment.endRow,
                geometry.schedule.tileRows, state, body);
}

Vals Pipeline::forEachChunk(const Assignment &assignment, ArrayRef<Val> state,
                            function_ref<Vals(Val, ArrayRef<Val>)> body) {
  if (assignment.endChunk.getConstant() == 1)
    return body(e.i32(0), state);
  return e.loop(assignment.firstChunk, assignment.endChunk, 1, state, body);
}

Val Pipeline::countSlices(Val chunk) {
  int64_t across = geometry.getLanesDepth();
  return (jobs.getChunkDepth(chunk) + (across - 1)) / across *
         geometry.getLanesSlices();
}

Ptr Pipeline::getPackedChunk(const Job &job, Val chunk) {
  return jobs.kernel.getMemory(jobs.plan.packedActivations) +
         (jobs.kernel.getSize(geometry.getChunks()) * job.index + chunk) *
             geometry.getChunkBytes();
}

void Pipeline::waitForPredecessor() {
  if (geometry.target.hasDependentLaunch)
    bquant::waitForPredecessor(e);
}

/// Waits until few enough stages are on their way. More requests than memory
/// can serve only queue up, and delay all that the first stage still waits for:
/// the preceding kernel's end, and the activations. Returns whether it still
/// does.
static Val pace(Pipeline &pipeline, Val position, Val isStarting) {
  Emitter &e = pipeline.e;
  const Schedule &schedule = pipeline.geometry.schedule;
  const Ring &ring = pipeline.weights;
  auto allow = [&](int64_t stages) {
    if (stages < schedule.stages)
      ring.acquireToRead(ring.advance(position, 2 * schedule.stages - stages));
  };
  allow(schedule.lookahead);
  if (schedule.startLookahead == schedule.lookahead)
    return isStarting;
  isStarting = e.choose(
                    isStarting, [&] { return Vals{ring.isFirstStageUnread()}; },
                    [&] { return Vals{isStarting}; })
                   .front();
  e.when(isStarting, [&] { allow(schedule.startLookahead); });
  return isStarting;
}

void copyWeights(Pipeline &pipeline, Val warp, Val lane) {
  const Geometry &geometry = pipeline.geometry;
  const Ring &ring = pipeline.weights;
  if (geometry.product.experts || geometry.product.computesWeights)
    pipeline.waitForPredecessor();
  pipeline.forEachAssignment(
      {pipeline.e.i32(0), pipeline.e.boolean(true)},
      [&](const Assignment &assignment, ArrayRef<Val> state) {
        WeightCopier copier(pipeline.jobs, assignment.job.matrix);
        return pipeline.forEachTile(
            assignment, state, [&](Val row, ArrayRef<Val> state) {
              return pipeline.forEachChunk(
                  assignment, state, [&](Val chunk, ArrayRef<Val> state) {
                    Val position = state.front();
                    Ptr stage = ring.acquireToFill(position);
                    Val isStarting = pace(pipeline, position, state.back());
                    copier.fill({row, assignment.endRow, chunk}, warp, lane,
                                stage, ring.getFullBarrier(position));
                    return Vals{ring.advance(position), isStarting};
                  });
            });
      });
  if (WeightCopier::copiesAsynchronously(geometry))
    waitForCopies(pipeline.e);
}

void copyActivations(Pipeline &pipeline, Val lane) {
  Emitter &e = pipeline.e;
  const Geometry &geometry = pipeline.geometry;
  const Ring &ring = pipeline.activations;

  auto fill = [&](Val position, Ptr source, Val bytes) {
    Ptr stage = ring.acquireToFill(position),
        barrier = ring.getFullBarrier(position);
    // As late as can be, since everything waits for the first copy.
    e.when(eq(position, 0), [&] { pipeline.waitForPredecessor(); });
    if (geometry.target.hasBulkCopy) {
      arriveExpecting(e, barrier, bytes);
      copyBulk(e, geometry.target, stage, source, bytes, barrier,
               /*readOnce=*/false);
    } else {
      e.loop(lane * 16, bytes, kWarpSize * 16,
             [&](Val byte) { copyAsync(e, stage + byte, source + byte, 16); });
      arriveAfterCopies(e, barrier);
    }
    return Vals{ring.advance(position)};
  };
  auto copyAssignment = [&](const Assignment &assignment, ArrayRef<Val> state) {
    return pipeline.forEachTile(
        assignment, state, [&](Val, ArrayRef<Val> state) {
          return pipeline.forEachChunk(
              assignment, state, [&](Val chunk, ArrayRef<Val> state) {
                Ptr source = pipeline.getPackedChunk(assignment.job, chunk);
                Val bytes =
                    pipeline.countSlices(chunk) * geometry.getSliceBytes();
                if (!geometry.streamsPieces())
                  return fill(state.front(), source, bytes);
                return e.loop(0, bytes, geometry.activationBytes, state,
                              [&](Val byte, ArrayRef<Val> state) {
                                return fill(state.front(), source + byte,
                                            geometry.activationBytes);
                              });
              });
        });
  };
  e.when(geometry.target.hasBulkCopy ? electLane(e) : Val(1), [&] {
    if (geometry.product.experts)
      pipeline.waitForPredecessor();
    pipeline.forEachAssignment(e.i32(0), copyAssignment);
    if (!geometry.target.hasBulkCopy)
      waitForCopies(e);
  });
}

static void emitMainKernel(Jobs &jobs) {
  Emitter &e = jobs.e;
  const Geometry &geometry = jobs.geometry;
  const Schedule &schedule = geometry.schedule;
  Pipeline pipeline(jobs);
  Val thread = getThreadIndex(e);
  // The shuffle tells ptxas that branches on the warp do not diverge.
  Val warp = shuffleFrom(e, thread / kWarpSize, 0), lane = thread % kWarpSize;
  std::optional<TensorMemoryEngine> tensorEngine;
  if (geometry.usesTensorMemory())
    tensorEngine.emplace(pipeline).prepare(warp, lane);
  int64_t warps = geometry.threads / kWarpSize,
          readers = tensorEngine ? 1 : schedule.warps * kWarpSize;
  e.when(geometry.target.hasBulkCopy ? electLane(e) : eq(lane, 0), [&] {
    pipeline.weights.initialize(warp, warps,
                                WeightCopier::getArrivals(geometry), readers);
    pipeline.activations.initialize(warps - 1 - warp, warps,
                                    geometry.target.hasBulkCopy ? 1 : kWarpSize,
                                    readers);
  });
  if (geometry.target.hasBulkCopy)
    fenceAsyncProxy(e);
  syncBlock(e);

  auto multiplying = [&] {
    if (geometry.raisesRegisters)
      setRegisterLimit(e, geometry.registers, /*raises=*/true);
    if (tensorEngine)
      tensorEngine->drain(warp, lane);
    else
      multiply(pipeline, warp, lane);
    return Vals();
  };
  auto copying = [&] {
    if (geometry.raisesRegisters)
      setRegisterLimit(e, Geometry::kCopierRegisters, /*raises=*/false);
    Val own = warp - schedule.warps;
    e.when(own < schedule.copyWarps, [&] { copyWeights(pipeline, own, lane); });
    if (geometry.activationStages > 0)
      e.when(eq(own, schedule.copyWarps),
             [&] { copyActivations(pipeline, lane); });
    if (tensorEngine)
      e.when(own > schedule.copyWarps, [&] { tensorEngine->issue(lane); });
    return Vals();
  };
  e.choose(warp >= schedule.warps, copying, multiplying);
}

void addMainKernel(const ProductPlan &plan, LaunchSequence &launches) {
  const Geometry &geometry = plan.geometry;
  KernelConfig config{.role = "product",
                      .blocks = plan.getBlocks() * plan.isChosen,
                      .threads = geometry.threads,
                      .sharedBytes = geometry.shared.bytes,
                      .residentBlocks = geometry.residentBlocks,
                      .waitsForPredecessor = geometry.target.hasDependentLaunch,
                      .schedule = formatSchedule(geometry.schedule)};
  launches.addKernel(config, [&](KernelBuilder &kernel) {
    Jobs jobs(kernel, plan);
    emitMainKernel(jobs);
  });
}

} // namespace bquant
