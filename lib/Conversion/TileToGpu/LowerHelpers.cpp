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

static void lowerPack(tile::PackOp op, const Variant &variant) {
  constexpr int64_t kThreads = 128;
  const Geometry &geometry = variant.geometry;
  const Schedule &schedule = geometry.schedule;
  Size depth = geometry.getChunks() * schedule.tileDepth;
  Size columns = geometry.groupsByExpert()
                     ? schedule.tileColumns
                     : min(geometry.product.columns, schedule.tileColumns);
  Size jobBlocks = ceilDiv(depth / ActivationPacker::kRun * columns, kThreads);
  // Only expert ids are needed to find what to read.
  bool waitsLate =
      geometry.target.hasDependentLaunch && !geometry.product.experts;

  auto body = [&](Jobs &jobs, Val block, Val thread) {
    Emitter &e = jobs.e;
    Val blocks = jobs.getSize(max(jobBlocks, 1));
    Val index =
        variant.getJobs().getConstant() == 1 ? e.i32(0) : block / blocks;
    Val first = (block - index * blocks) * kThreads;
    e.when(index < jobs.getCount(), [&] {
      Job job = jobs.get(index);
      ActivationPacker packer(jobs, job, 0, jobs.getSize(depth),
                              jobs.kernel.getMemory(variant.packedActivations) +
                                  jobs.kernel.getSize(variant.getJobBytes()) *
                                      index);
      Val hasMatrix = job.matrix >= 0;
      e.when(hasMatrix & (first < packer.getRuns()),
             [&] { packer.pack(first + thread, waitsLate); });
    });
  };
  replaceByKernel(
      op, variant,
      variant.getLaunch("pack", variant.getJobs() * jobBlocks, kThreads), body,
      waitsLate);
}

static void lowerAddParts(tile::AddPartsOp op, const Variant &variant) {
  constexpr int64_t kThreads = 256;
  Size results = variant.getResultCount();
  replaceByKernel(
      op, variant,
      variant.getLaunch("reduce", ceilDiv(results, kThreads), kThreads),
      [&](Jobs &jobs, Val block, Val thread) {
        Val result = jobs.e.toI64(block) * kThreads + thread;
        jobs.e.when(result < jobs.kernel.getSize(results),
                    [&] { addParts(jobs, result); });
      });
}

static LogicalResult lowerHelpers(tile::VariantOp kernels,
                                  const Variant &variant) {
  auto forEachExpert = [&](StringRef role) {
    return variant.getLaunch(role, variant.getExpertGroups(), kWarpSize);
  };
  for (Operation &kernel : llvm::make_early_inc_range(*kernels.getBody()))
    TypeSwitch<Operation *>(&kernel)
        .Case([&](tile::CountSlotsOp op) {
          replaceByKernel(op, variant, forEachExpert("count"), countSlots);
        })
        .Case([&](tile::GroupSlotsOp op) {
          replaceByKernel(op, variant, forEachExpert("group"), groupSlots);
        })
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
