//===- LowerTransfers.cpp - The copies to shared memory -------------------===//

#include "ActivationPacker.h"
#include "Ring.h"
#include "TileLowering.h"
#include "WeightCopier.h"
#include "bquant/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_LOWERTRANSFERSPASS
#include "bquant/Passes.h.inc"

/// The barriers of all multiplying warps, before and after they write shared
/// memory. Those between are the row groups'. One would do, but racecheck
/// confuses two waits in a row.
static constexpr int64_t kReadBarrier = 0, kWrittenBarrier = 15;

static void fill(Jobs &jobs, tile::FillOp op) {
  Emitter &e = jobs.e;
  auto [warp, lane] = getWarpAndLane(e, op);
  Stage stage(e, op.getStage());
  WeightCopier::fill(jobs, op, warp, lane, stage.memory,
                     stage.getFullBarrier());
}

static void stream(Jobs &jobs, tile::StreamOp op) {
  Emitter &e = jobs.e;
  Stage stage(e, op.getStage());
  Ptr source =
      jobs.getPackedChunk(jobs.read(op.getJob()).job, e.wrap(op.getChunk())) +
      e.wrap(op.getOffset());
  Val bytes = e.wrap(op.getBytes());
  if (jobs.geometry.runsInLockstep()) {
    auto [warp, lane] = getWarpAndLane(e, op);
    Val own = (warp * kWarpSize + lane) * 16;
    for (int64_t byte = 0; byte < jobs.geometry.activationBytes;
         byte += jobs.geometry.threads * 16) {
      bool isWhole =
          byte + jobs.geometry.threads * 16 <= bytes.getConstant().value_or(0);
      e.when(isWhole ? Val(1) : own + byte < bytes, [&] {
        copyAsync(e, stage.memory + own + byte, source + own + byte, 16);
      });
    }
    return;
  }
  Ptr barrier = stage.getFullBarrier();
  if (jobs.geometry.target.hasBulkCopy) {
    arriveExpecting(e, barrier, bytes);
    copyBulk(e, stage.memory, source, bytes, barrier, /*readOnce=*/false);
    return;
  }
  e.loop(
      getWarpAndLane(e, op).second * 16, bytes, kWarpSize * 16,
      [&](Val byte) { copyAsync(e, stage.memory + byte, source + byte, 16); });
  arriveAfterCopies(e, barrier);
}

namespace {
/// What the multiplying warps load for themselves, all together.
class SharedLoads {
public:
  SharedLoads(Jobs &jobs, Operation *op)
      : jobs(jobs), e(jobs.e), geometry(jobs.geometry),
        schedule(geometry.schedule), shared(getSharedMemory(e)),
        threads(schedule.warps * kWarpSize) {
    std::tie(warp, lane) = getWarpAndLane(e, op);
    Hoisted hoisted(e, op, warp.get());
    thread = warp * kWarpSize + lane;
  }

  void loadConstants();
  void loadActivations(const Assignment &assignment);

private:
  void sync(int64_t barrier = kWrittenBarrier) {
    syncThreads(e, barrier, threads);
  }
  /// Spreads the 16-byte pieces of `bytes` over the threads.
  void forEachPiece(Val bytes, function_ref<void(Val offset)> body) {
    e.loop(thread * 16, bytes, threads * 16, body);
  }
  void copyTables(Ptr source, Ptr tables);

  Jobs &jobs;
  Emitter &e;
  const Geometry &geometry;
  const Schedule &schedule;
  Ptr shared;
  int64_t threads;
  Val warp, lane, thread;
};
} // namespace

void SharedLoads::copyTables(Ptr source, Ptr tables) {
  const DecodePlan &plan = *geometry.plan;
  if (schedule.tableCopies == 1)
    return forEachPiece(plan.tableBytes, [&](Val offset) {
      e.storeWords(e.loadWords(source + offset, 4), tables + offset);
    });
  for (auto [view, place] :
       llvm::zip_equal(plan.program.getViews(), plan.views)) {
    int64_t copies = view.copies, together = std::min<int64_t>(copies, 4);
    e.loop(thread * 4, place.bytes, threads * 4, [&](Val byte) {
      Vals words(together, e.loadWords(source + place.start + byte, 1).front());
      // Neighbouring lanes start in different banks.
      for (int64_t step : llvm::seq(copies / together))
        e.storeWords(words,
                     tables + place.offset +
                         (byte * copies + (lane + step) % (copies / together) *
                                              (4 * together)));
    });
  }
}

void SharedLoads::loadConstants() {
  if (geometry.copiesTables())
    copyTables(jobs.kernel.getConstantData(geometry.plan->tableData),
               shared + geometry.shared.tables);
  if (geometry.zeroBytes != 0)
    forEachPiece(geometry.zeroBytes, [&](Val offset) {
      e.storeWords(Vals(4, e.i32(0)), shared + geometry.shared.zeros + offset);
    });
  sync();
}

void SharedLoads::loadActivations(const Assignment &assignment) {
  Ptr units = shared + geometry.shared.activations;
  e.when(assignment.isFirst ^ 1, [&] { sync(kReadBarrier); });
  if (schedule.packing == Packing::Separate) {
    Ptr source = jobs.getPackedChunk(assignment.job, assignment.firstChunk);
    forEachPiece(
        (assignment.endChunk - assignment.firstChunk) *
            (geometry.getChunkBytes() * geometry.tileSlots),
        [&](Val offset) { copyAsync(e, units + offset, source + offset, 16); });
    waitForCopies(e);
    return sync();
  }

  int64_t depth =
      geometry.getOwnChunks().getConstant().value_or(0) * schedule.tileDepth;
  // No warp reads the slices that lie past K as a whole.
  if (schedule.splitDepth == 1 && geometry.traits.decodes) {
    const Format *format = geometry.product.activationFormat;
    int64_t step =
        std::lcm(geometry.getLanesDepth(), format ? format->group : 1);
    depth = std::min(
        depth,
        llvm::divideCeilSigned(geometry.product.depth.getValue(), step) * step);
  }
  ActivationPacker packer(jobs, assignment.job,
                          assignment.firstChunk * schedule.tileDepth, depth,
                          units);
  int64_t lines = schedule.tileColumns * geometry.tileSlots;
  if (!geometry.product.prologue.shared.empty())
    packer.takeLines(0, lines, geometry.shared.scratch);
  // The two barriers take turns, and the last wait is the one below.
  size_t waits = geometry.product.prologue.shared.size();
  packer.packAll({thread, threads,
                  [&] { sync(waits-- % 2 ? kReadBarrier : kWrittenBarrier); }},
                 0, packer.getRuns(), depth / ActivationPacker::kRun * lines);
  sync();
}

static LogicalResult lower(Jobs &jobs, Operation *operation) {
  if ((isa<tile::LoadActivationsOp>(operation) &&
       !jobs.geometry.keepsActivations()) ||
      (isa<tile::StreamOp>(operation) && jobs.geometry.activationStages == 0))
    return refuseForSchedule(operation);
  TypeSwitch<Operation *>(operation)
      .Case([&](tile::FillOp op) { fill(jobs, op); })
      .Case([&](tile::StreamOp op) { stream(jobs, op); })
      .Case([&](tile::LoadConstantsOp op) {
        SharedLoads(jobs, op).loadConstants();
      })
      .Case([&](tile::LoadActivationsOp op) {
        SharedLoads(jobs, op).loadActivations(jobs.read(op.getJob()));
      });
  return success();
}

namespace {
struct LowerTransfers : impl::LowerTransfersPassBase<LowerTransfers> {
  void runOnOperation() override {
    if (failed(lowerTileOps(
            getOperation(),
            llvm::IsaPred<tile::FillOp, tile::StreamOp, tile::LoadConstantsOp,
                          tile::LoadActivationsOp>,
            lower)))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
