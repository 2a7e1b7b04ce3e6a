//===- SliceLowering.cpp - One bquant_tile.slice --------------------------===//

#include "SliceLowering.h"

#include "Engines/GpuEngine.h"
#include "Ring.h"
#include "TileLowering.h"
#include "TileSums.h"
#include "WeightCopier.h"

using namespace mlir;

namespace bquant {

namespace {
class SliceLowering {
public:
  SliceLowering(Jobs &jobs, tile::SliceOp op)
      : jobs(jobs), e(jobs.e), geometry(jobs.geometry),
        schedule(geometry.schedule), op(op), self(jobs, op),
        shared(getSharedMemory(e)), weights(Stage(e, op.getStage()).memory),
        index(e.wrap(op.getIndex())), chunk(e.wrap(op.getChunk())) {}

  void run(Vals &sums);

private:
  /// Which period of the stage `lane` decodes, and which slice of that.
  std::pair<Val, Val> findSlice(Val lane);
  SmallVector<WordSource, 2> locatePeriod(WeightCopier &copier, unsigned stream,
                                          int64_t threadRow, Val period,
                                          Val servedPeriod);
  Ptr getTables();
  std::vector<SliceDecoder> decodeRows();
  /// The activations of the whole chunk.
  Ptr getUnits();
  Value getPiecePosition(int64_t piece);

  Jobs &jobs;
  Emitter &e;
  const Geometry &geometry;
  const Schedule &schedule;
  tile::SliceOp op;
  Multiplier self;
  Ptr shared, weights;
  Val index, chunk;
};
} // namespace

std::pair<Val, Val> SliceLowering::findSlice(Val lane) {
  int64_t lanes = schedule.segmentLanes;
  int64_t parts = geometry.period / (schedule.slice * lanes);
  Val period = lane % schedule.depthLanes / lanes;
  // A warp that always takes the same slice of a period knows it outside all
  // loops.
  Val part = (schedule.depthWarps % parts == 0 ? self.depthWarp : index) %
                 parts * lanes +
             lane % lanes;
  if (geometry.traits.sharesPeriods) {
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
        min(period, (jobs.kernel.getChunkDepth(chunk) - 1) / geometry.period);
  return {period, part};
}

SmallVector<WordSource, 2>
SliceLowering::locatePeriod(WeightCopier &copier, unsigned stream,
                            int64_t threadRow, Val period, Val servedPeriod) {
  Val ofWarp =
      self.rowGroup * geometry.warpRows - self.slot * geometry.getTileHeight();
  Val inTile = ofWarp + gatherIndexBits(self.lane / schedule.depthLanes,
                                        geometry.warpOrder);
  auto getFurther = [&](int64_t own) {
    return gatherIndexBits(own * geometry.getRowLanes(), geometry.warpOrder);
  };
  Val further = getFurther(threadRow);
  Val row = gatherIndexBits(e.wrap(op.getRow()) + inTile + further,
                            geometry.rowOrder);
  SmallVector<WordSource, 2> sources;
  for (auto [plane, tile] : llvm::enumerate(geometry.planes)) {
    const Plane &cells = geometry.getFormat().planes[plane];
    bool isPerRow = cells.kind == Plane::Kind::PerRow;
    WordSource &source = sources.emplace_back();
    source.start = copier.getTile(weights, stream, plane);
    if (tile.arrangement == PlaneTile::Arrangement::Columns) {
      int64_t place = threadRow % tile.loadedRows;
      auto getBit = [&](Val first) {
        return copier.getBitInColumn(stream, plane, e.wrap(op.getRow()),
                                     first + getFurther(threadRow - place));
      };
      Ptr served;
      if (tile.loadsMatrices) {
        // The halves of a word, the words of a byte's place, and two places.
        int64_t perByte = 8 / cells.bits;
        Val column = (self.lane % 2 + self.lane / 8 % 2 * 2) * perByte +
                     self.lane / 16 % perByte;
        served = source.start + (servedPeriod * tile.periodPitch +
                                 (getBit(ofWarp) >> 3) + column * tile.pitch);
      }
      Val bit = getBit(inTile);
      source.start = source.start +
                     ((isPerRow ? 0 : period * tile.periodPitch) + (bit >> 3));
      int64_t loadedBits = tile.loadedRows * cells.bits;
      source.columns = {&tile,
                        cells.bits,
                        std::max<int64_t>(loadedBits / 8, 1),
                        place * cells.bits,
                        loadedBits < 8 ? bit & 7 : 0,
                        served};
    } else {
      source.start = source.start +
                     (inTile * tile.pitch + period * tile.periodBytes) +
                     copier.getMisalignment(stream, plane, row, chunk) +
                     further * tile.pitch;
      source.alignment = tile.periodAlignment;
    }
    if (geometry.product.depth.getKnownDivisor() % geometry.period != 0 &&
        !isPerRow)
      source.validBytes = copier.getBytes(
          plane, jobs.kernel.getChunkDepth(chunk) - period * geometry.period);
  }
  return sources;
}

Ptr SliceLowering::getTables() {
  if (geometry.plan->tableData.empty())
    return {};
  return geometry.hasSharedTables
             ? shared + geometry.shared.tables
             : jobs.kernel.getConstantData(geometry.plan->tableData);
}

std::vector<SliceDecoder> SliceLowering::decodeRows() {
  WeightCopier copier(jobs, op, op.getJob(), self.slot);
  auto [period, part] = findSlice(self.lane);
  // A lane gives `loadMatrices` the addresses for another.
  Val servedPeriod, servedPart;
  if (llvm::any_of(geometry.planes, std::mem_fn(&PlaneTile::loadsMatrices)))
    std::tie(servedPeriod, servedPart) = findSlice(self.lane % 8 / 2);
  std::vector<SmallVector<WordSource, 2>> sources;
  for (unsigned stream : llvm::seq(geometry.product.weights.size()))
    for (int64_t threadRow : llvm::seq(geometry.threadRows))
      sources.push_back(
          locatePeriod(copier, stream, threadRow, period, servedPeriod));
  return decodeSlices(e, geometry, part, servedPart, sources, getTables());
}

Ptr SliceLowering::getUnits() {
  if (op.getActivations())
    return Stage(e, op.getActivations()).memory;
  Hoisted hoisted(e, op, op.getStage());
  if (schedule.packing == Packing::Direct)
    return jobs.getPackedChunk(jobs.read(op.getJob()).job, chunk);
  return shared + geometry.shared.activations +
         self.slot * (geometry.activationBytes / geometry.tileSlots) +
         (chunk - jobs.read(op.getJob()).firstChunk) * geometry.getChunkBytes();
}

Value SliceLowering::getPiecePosition(int64_t piece) {
  return e.create<tile::AdvanceOp>(op.getPieces(), op.getPosition(), piece);
}

void SliceLowering::run(Vals &sums) {
  Ptr units = op.getPieces() ? Ptr() : getUnits();
  auto acquire = [&](int64_t piece) {
    if (!op.getPieces())
      return units + index * geometry.getSliceBytes() +
             piece * geometry.packed.getUnitBytes();
    Value position = getPiecePosition(piece);
    e.create<tile::AcquireOp>(op.getPieces(), position, /*empty=*/false);
    return Ring(e, op.getPieces()).getMemory(e.wrap(position));
  };
  auto release = [&](int64_t piece) {
    if (op.getPieces() && !geometry.runsInLockstep())
      e.create<tile::ReleaseOp>(op.getPieces(), getPiecePosition(piece));
  };

  std::vector<SliceDecoder> rows;
  if (geometry.traits.decodes)
    rows = decodeRows();
  Slice slice{.e = e,
              .geometry = geometry,
              .lane = self.lane,
              .rowGroup = self.rowGroup,
              .stage = weights,
              .index = index,
              .rows = rows,
              .columns = jobs.read(op.getJob()).job.columns,
              .shared = shared,
              .scratch = shared + geometry.shared.scratch +
                         self.warp * geometry.scratchBytes,
              .acquire = acquire,
              .release = release};
  static_cast<const SliceEngine &>(geometry.engine).multiply(slice, sums);
}

void lowerSlice(Jobs &jobs, tile::SliceOp op, Vals &sums) {
  SliceLowering(jobs, op).run(sums);
}

} // namespace bquant
