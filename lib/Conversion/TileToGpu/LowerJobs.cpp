//===- LowerJobs.cpp - Which rows of which jobs a block takes -------------===//

#include "ExpertGroups.h"
#include "TileLowering.h"
#include "WaveTiles.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Passes.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_LOWERJOBSPASS
#include "bquant/Passes.h.inc"

/// This block's first item and count, if blocks take `each` in turn and the
/// first `rest` take one more.
static std::pair<Val, Val> shareOut(Emitter &e, Val each, Val rest) {
  Val block = getBlockIndex(e);
  rest = e.toI32(rest);
  return {each * block + min(block, rest), each + e.toI32(block < rest)};
}

/// A run that crosses from one expert to the next cuts two tiles short. So runs
/// are whole tiles if that makes the longest only a little longer.
static std::pair<Val, Val> getRunOfExperts(Jobs &jobs, Val blocks) {
  Emitter &e = jobs.e;
  const Geometry &geometry = jobs.geometry;
  Val work = jobs.kernel.getSize(jobs.variant.getGranules() *
                                 geometry.schedule.splitDepth) *
             jobs.getCount();
  Val each = work / blocks, rest = work - each * blocks;
  int64_t tile = geometry.getTileHeight() / geometry.getGranuleRows();
  if (tile == 1 || !geometry.rowOrder.empty() ||
      geometry.product.rows.getKnownDivisor() % geometry.getTileHeight() != 0)
    return shareOut(e, each, rest);
  Val tiles = each / tile, added = (tile - 1) - e.toI32(each - tiles * tile);
  Val takesTiles = added < tile / 2;
  auto [first, count] =
      shareOut(e, e.select(takesTiles, tiles, each),
               e.select(takesTiles, work / tile - tiles * blocks, rest));
  Val unit = e.select(takesTiles, tile, 1);
  return {first * unit, count * unit};
}

/// The first granule of this block's run, and how many it has; both i64.
static std::pair<Val, Val> getRun(Jobs &jobs) {
  TileBuilder &kernel = jobs.kernel;
  const Variant &variant = jobs.variant;
  Size blocks = max(variant.getBlocks(), 1);
  if (jobs.geometry.groupsByExpert())
    return getRunOfExperts(jobs, kernel.getSize(blocks));
  Val each = kernel.getSize(variant.getWork() / blocks);
  return shareOut(jobs.e, each, kernel.getSize(variant.getWork() % blocks));
}

/// The block has granules `begin` to `end` of one pass: a part of K of a job.
static Value createAssignment(Jobs &jobs, Val pass, Val begin, Val end,
                              Val isFirst) {
  Emitter &e = jobs.e;
  const Geometry &geometry = jobs.geometry;
  int64_t splits = geometry.schedule.splitDepth;
  Val split = pass % splits;
  Val ownChunks = jobs.getSize(geometry.getOwnChunks());
  Val firstChunk = split * ownChunks;
  Val endRow = min(end * geometry.getGranuleRows(),
                   jobs.kernel.getSize(jobs.variant.getPaddedRows()));
  Job job = jobs.get(pass / splits);
  return e.create<tile::AssignmentOp>(
      e.builder.getType<tile::JobType>(),
      e.unwrapAll(
          {job.index, job.matrix, job.batch, job.firstColumn, job.columns,
           split, e.toI32(begin) * geometry.getGranuleRows(), e.toI32(endRow),
           firstChunk,
           min(firstChunk + ownChunks, jobs.getSize(geometry.getChunks())),
           isFirst}));
}

/// Moves the body of `loop` to where `e` adds, and returns what it yields.
static Vals inlineBody(Emitter &e, tile::ForJobsOp loop, Value job,
                       ArrayRef<Val> state) {
  SmallVector<Value> arguments = e.unwrapAll(state);
  arguments.insert(arguments.begin(), job);
  Operation *yield = loop.getBody()->getTerminator();
  IRRewriter(e.builder).inlineBlockBefore(loop.getBody(), e.builder.getBlock(),
                                          e.builder.getInsertionPoint(),
                                          arguments);
  Vals next = e.wrapAll(yield->getOperands());
  yield->erase();
  return next;
}

/// A block's whole tiles, and then its parts of the tail.
static Vals lowerLoopOfWaves(Jobs &jobs, tile::ForJobsOp loop) {
  Emitter &e = jobs.e;
  WaveTiles waves(jobs);
  Val block = e.toI64(getBlockIndex(e)),
      blocks = jobs.kernel.getSize(max(jobs.variant.getBlocks(), 1));
  Val whole = (waves.wholeTiles + blocks - 1 - block) / blocks;
  Val begin = min(waves.getTailStart(block), waves.tailChunks),
      end = min(waves.getTailStart(block + 1), waves.tailChunks);
  Val firstOfTail = begin / waves.chunks;
  Val parts = e.select(
      begin < end, (end + waves.chunks - 1) / waves.chunks - firstOfTail, 0);
  // In 32 bits, since they stay in registers beside the sums.
  Val wholeCount = e.toI32(whole), ownTail = e.toI32(firstOfTail),
      chunks = e.toI32(waves.chunks);
  Val tailBegin = e.toI32(begin - firstOfTail * waves.chunks),
      tailEnd = e.toI32(end - firstOfTail * waves.chunks);

  auto visit = [&](Val step, ArrayRef<Val> state) {
    Val isWhole = step < wholeCount, past = step - wholeCount;
    auto [index, firstRow] = waves.locate(e.select(
        isWhole, blocks * step + block, waves.wholeTiles + (ownTail + past)));
    Job job = jobs.get(index);
    Val endRow = min(firstRow + jobs.geometry.schedule.tileRows,
                     jobs.getSize(jobs.geometry.product.rows));
    Val firstChunk = e.select(eq(past, 0), tailBegin, 0);
    Val endChunk = e.select(isWhole, jobs.getSize(jobs.geometry.getChunks()),
                            min(tailEnd - past * chunks, chunks));
    Value assignment = e.create<tile::AssignmentOp>(
        e.builder.getType<tile::JobType>(),
        e.unwrapAll({job.index, job.matrix, job.batch, job.firstColumn,
                     job.columns,
                     e.select(isWhole, -1, e.toI32(block) + ownTail + past),
                     firstRow, endRow, firstChunk, endChunk, eq(step, 0)}));
    return inlineBody(e, loop, assignment, state);
  };
  return e.loop(0, wholeCount + e.toI32(parts), 1, e.wrapAll(loop.getState()),
                visit);
}

/// Job after job, so that those of one expert read its weights in the same
/// wave, and all but one from the cache.
static Vals lowerLoopOfExpertWaves(Jobs &jobs, tile::ForJobsOp loop) {
  Emitter &e = jobs.e;
  Val down = jobs.kernel.getSize(max(jobs.variant.getGranules(), 1)),
      blocks = jobs.kernel.getSize(max(jobs.variant.getBlocks(), 1)),
      block = e.toI64(getBlockIndex(e));
  auto visit = [&](Val tile, ArrayRef<Val> state) {
    Val index = tile / down, own = tile - index * down;
    return inlineBody(
        e, loop,
        createAssignment(jobs, e.toI32(index), own, own + 1, eq(tile, block)),
        state);
  };
  return e.loop(block, down * jobs.getCount(), blocks,
                e.wrapAll(loop.getState()), visit);
}

static Vals lowerLoop(Jobs &jobs, tile::ForJobsOp loop) {
  if (jobs.geometry.dividesTail())
    return lowerLoopOfWaves(jobs, loop);
  if (jobs.geometry.runsInWaves())
    return lowerLoopOfExpertWaves(jobs, loop);
  Emitter &e = jobs.e;
  const Variant &variant = jobs.variant;
  Vals state = e.wrapAll(loop.getState());
  auto [first, count] = getRun(jobs);
  Val end = first + count;
  if ((variant.getJobs() * jobs.geometry.schedule.splitDepth).getConstant() ==
      1)
    return inlineBody(
        e, loop, createAssignment(jobs, e.i32(0), first, end, e.boolean(true)),
        state);

  Val granules = jobs.kernel.getSize(max(variant.getGranules(), 1));
  Val firstPass = e.toI32(first / granules);
  Val endPass = e.select(count > 0, e.toI32((end - 1) / granules) + 1, 0);
  return e.loop(
      firstPass, endPass, 1, state, [&](Val pass, ArrayRef<Val> carried) {
        Val start = granules * pass;
        Val begin = max(first - start, 0), stop = min(end - start, granules);
        return inlineBody(
            e, loop,
            createAssignment(jobs, pass, begin, stop, eq(pass, firstPass)),
            carried);
      });
}

static LogicalResult lower(Jobs &jobs, Operation *op) {
  Vals results;
  if (auto loop = dyn_cast<tile::ForJobsOp>(op)) {
    results = lowerLoop(jobs, loop);
  } else if (Assignment own = jobs.read(op->getOperand(0));
             isa<tile::ExtentOp>(op)) {
    results = {own.firstRow, own.endRow, own.firstChunk, own.endChunk};
  } else {
    results = {own.job.matrix >= 0};
  }
  op->replaceAllUsesWith(jobs.e.unwrapAll(results));
  return success();
}

namespace {
struct LowerJobs : impl::LowerJobsPassBase<LowerJobs> {
  void runOnOperation() override {
    if (failed(lowerTileOps(
            getOperation(),
            llvm::IsaPred<tile::ForJobsOp, tile::ExtentOp, tile::HasMatrixOp>,
            lower)))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
