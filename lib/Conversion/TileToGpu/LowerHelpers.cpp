//===- LowerHelpers.cpp - Small kernels around a product's own ------------===//

#include "ActivationPacker.h"
#include "ExpertGroups.h"
#include "TileSums.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_LOWERHELPERSPASS
#include "bquant/Passes.h.inc"

/// Replaces `op` by a kernel. It lets its successor start at once, so that
/// weights can be fetched while it waits and works. If `waitsLate`, the body
/// waits for the predecessor itself, before it touches memory.
static void
replaceByKernel(Operation *op, const Variant &variant, const Launch &launch,
                function_ref<void(Jobs &, Val block, Val thread)> body,
                bool waitsLate = false) {
  Jobs jobs(
      createLaunch(op, variant.geometry.product.placement.function, launch),
      variant);
  op->erase();
  jobs.kernel.releaseSuccessor();
  if (!waitsLate)
    jobs.kernel.waitForPredecessor();
  Val block = getBlockIndex(jobs.e);
  body(jobs, block, getThreadIndex(jobs.e));
  // Even without work, or the successor could pass the predecessor.
  if (waitsLate)
    jobs.kernel.waitForPredecessor();
}

/// The most columns or slots that a job has.
static Size countLines(const Geometry &geometry) {
  int64_t width = geometry.schedule.tileColumns;
  return geometry.groupsByExpert()
             ? width
             : min(geometry.product.columns, width) * geometry.tileSlots;
}

/// Gives each job `jobBlocks` blocks. `body` gets a packer for the job, and the
/// block's number among those.
static void forOwnJob(Jobs &jobs, Val block, const Size &jobBlocks,
                      function_ref<void(ActivationPacker &, Val)> body) {
  Emitter &e = jobs.e;
  const Variant &variant = jobs.variant;
  Val blocks = jobs.getSize(max(jobBlocks, 1));
  Val index = variant.getJobs().getConstant() == 1 ? e.i32(0) : block / blocks;
  // The count of grouped jobs would be one more load to wait for.
  e.when(index < jobs.getSize(variant.getJobs()), [&] {
    Job job = jobs.get(index);
    ActivationPacker packer(jobs, job, 0,
                            jobs.getSize(jobs.geometry.getChunks() *
                                         jobs.geometry.schedule.tileDepth),
                            jobs.kernel.getMemory(variant.packedActivations) +
                                jobs.kernel.getSize(variant.getJobBytes()) *
                                    index);
    e.when(job.matrix >= 0, [&] { body(packer, block - index * blocks); });
  });
}

/// With shared rows, a block takes whole lines; else one unit of each.
static void lowerPackOfUnits(tile::PackOp op, const Variant &variant) {
  const Geometry &geometry = variant.geometry;
  bool sharesRows = !geometry.product.prologue.shared.empty();
  int64_t threads = sharesRows ? 256 : 128, lines = sharesRows ? 2 : 8,
          runs = geometry.packed.span / ActivationPacker::kRun;
  Size items =
      geometry.getChunks() *
      (geometry.packed.getUnits(geometry.schedule.tileDepth) * lines * runs);
  Size parts = sharesRows ? 1 : ceilDiv(items, threads),
       jobBlocks = ceilDiv(countLines(geometry), lines) * parts;
  Launch launch =
      variant.getLaunch("pack", variant.getJobs() * jobBlocks, threads);
  launch.sharedBytes = lines * geometry.product.prologue.getBytes();
  replaceByKernel(op, variant, launch, [&](Jobs &jobs, Val block, Val thread) {
    Emitter &e = jobs.e;
    forOwnJob(jobs, block, jobBlocks, [&](ActivationPacker &packer, Val own) {
      Val count = jobs.getSize(max(parts, 1)), first = own / count * lines,
          end = jobs.getSize(items);
      auto pack = [&](Val start) {
        Val item = start + thread;
        packer.packUnit(first + item / runs % lines, item / (runs * lines),
                        item % runs, item < end);
      };
      e.when(first < packer.getLines(), [&] {
        if (!sharesRows)
          return pack(own % count * threads);
        packer.takeLines(first, lines, /*offset=*/0);
        packer.shareRows({thread, threads, [&] { syncBlock(e); }});
        e.loop(0, end, threads, pack);
      });
    });
  });
}

/// A block takes a whole line, since it must reduce all of that.
static void lowerPackOfRows(tile::PackOp op, const Variant &variant) {
  constexpr int64_t kThreads = 256;
  const Geometry &geometry = variant.geometry;
  Size lines = countLines(geometry);
  Launch launch =
      variant.getLaunch("pack", variant.getJobs() * lines, kThreads);
  launch.sharedBytes = geometry.product.prologue.getBytes();
  replaceByKernel(op, variant, launch, [&](Jobs &jobs, Val block, Val thread) {
    forOwnJob(jobs, block, lines, [&](ActivationPacker &packer, Val line) {
      Val runs = packer.getLineRuns();
      jobs.e.when(line < packer.getLines(), [&] {
        packer.takeLines(line, /*capacity=*/1, /*offset=*/0);
        packer.packAll({thread, kThreads, [&] { syncBlock(jobs.e); }},
                       line * runs, (line + 1) * runs, runs.getConstant());
      });
    });
  });
}

static void lowerPack(tile::PackOp op, const Variant &variant) {
  constexpr int64_t kThreads = 128;
  const Geometry &geometry = variant.geometry;
  if (ActivationPacker::canPackUnits(geometry))
    return lowerPackOfUnits(op, variant);
  if (!geometry.product.prologue.shared.empty())
    return lowerPackOfRows(op, variant);
  Size depth = geometry.getChunks() * geometry.schedule.tileDepth;
  Size jobBlocks =
      ceilDiv(depth / ActivationPacker::kRun * countLines(geometry), kThreads);
  // Only expert ids are needed to find what to read.
  bool waitsLate =
      geometry.target.hasDependentLaunch && !geometry.product.experts;

  auto body = [&](Jobs &jobs, Val block, Val thread) {
    forOwnJob(jobs, block, jobBlocks, [&](ActivationPacker &packer, Val own) {
      Val first = own * kThreads, end = packer.getRuns();
      jobs.e.when(first < end,
                  [&] { packer.pack(first + thread, end, waitsLate); });
    });
  };
  replaceByKernel(
      op, variant,
      variant.getLaunch("pack", variant.getJobs() * jobBlocks, kThreads), body,
      waitsLate);
}

static void lowerAddParts(tile::AddPartsOp op, const Variant &variant) {
  constexpr int64_t kThreads = 256;
  const Geometry &geometry = variant.geometry;
  bool isTail = geometry.dividesTail();
  Size results =
      isTail ? variant.getWaves().tailTiles *
                   (variant.getTileSums() / geometry.getStreams() /
                    geometry.getResultRun())
             : variant.getResultCount() /
                   std::max<int64_t>(geometry.product.epilogue.mixedSlots, 1);
  replaceByKernel(
      op, variant,
      variant.getLaunch("reduce", ceilDiv(results, kThreads), kThreads),
      [&](Jobs &jobs, Val block, Val thread) {
        Val result = jobs.e.toI64(block) * kThreads + thread;
        jobs.e.when(result < jobs.kernel.getSize(results),
                    [&] { (isTail ? addTail : addParts)(jobs, result); });
      },
      /*waitsLate=*/isTail);
}

static void lowerGroupSlots(tile::GroupSlotsOp op, const Variant &variant) {
  Launch launch = variant.getLaunch("group", 1, kGroupingThreads);
  launch.sharedBytes = getGroupingBytes(variant.geometry.target);
  replaceByKernel(op, variant, launch, [](Jobs &jobs, Val, Val thread) {
    groupSlots(jobs, thread);
  });
}

static LogicalResult lowerHelpers(tile::VariantOp kernels,
                                  const Variant &variant) {
  for (Operation &kernel : llvm::make_early_inc_range(*kernels.getBody()))
    TypeSwitch<Operation *>(&kernel)
        .Case([&](tile::GroupSlotsOp op) { lowerGroupSlots(op, variant); })
        .Case([&](tile::PackOp op) { lowerPack(op, variant); })
        .Case([&](tile::AddPartsOp op) { lowerAddParts(op, variant); });
  return success();
}

namespace {
struct LowerHelpers : impl::LowerHelpersPassBase<LowerHelpers> {
  void runOnOperation() override {
    if (failed(forEachLaunchedVariant(getOperation(), lowerHelpers)))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
