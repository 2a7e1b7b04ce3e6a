//===- WeightCopier.cpp - From the checkpoint's bytes to a stage ----------===//

#include "WeightCopier.h"

#include "TileLowering.h"
#include "bquant/Emit/Gpu.h"
#include <numeric>

using namespace llvm;

namespace bquant {

using Method = PlaneTile::Method;

static constexpr int64_t kPiece = PlaneTile::kPieceBytes;

/// For the last piece of a buffer. `cp.async` can stop short too, but
/// compute-sanitizer does not accept that at a buffer's end.
static void copyBytes(Emitter &e, Ptr target, Ptr source, Val count) {
  e.loop(0, count, 1, [&](Val byte) {
    e.store(e.load(e.builder.getI8Type(), source + byte, 1), target + byte, 1);
  });
}

WeightCopier::WeightCopier(Jobs &jobs, mlir::Operation *op, mlir::Value job,
                           Val slot)
    : jobs(jobs), e(jobs.e), geometry(jobs.geometry),
      threads(geometry.schedule.copyWarps * kWarpSize),
      height(geometry.getTileHeight()), ownSlot(slot) {
  // A slot that a loop gives is known only here.
  std::optional<Hoisted> hoisted;
  if (!slot.get() ||
      slot.get().getParentRegion()->isAncestor(job.getParentRegion()))
    hoisted.emplace(e, op, job);
  Val matrix = jobs.read(job).job.matrix;
  if (geometry.tileSlots > 1) {
    matrix = jobs.access.getMatrix(jobs.read(job).job.batch + slot);
    hasMatrix = matrix >= 0;
    matrix = max(matrix, 0);
  }
  for (unsigned stream : seq(geometry.product.weights.size()))
    for (unsigned plane : seq(geometry.planes.size()))
      matrixOffsets.push_back(
          jobs.access.getMatrixOffset(stream, plane, matrix));
}

const StoredPlane &WeightCopier::getPlane(unsigned stream,
                                          unsigned plane) const {
  return geometry.product.weights[stream].planes[plane];
}

Val WeightCopier::getStoredRow(unsigned stream, Val row) const {
  const StoredMatrices &weights = geometry.product.weights[stream];
  if (weights.rowRun != 0)
    row = row + row / weights.rowRun * weights.rowRun;
  return row * weights.rowStep + weights.firstRow;
}

Val WeightCopier::getRowStart(unsigned stream, unsigned plane, Val row,
                              Val chunk) {
  const PlaneTile &tile = geometry.planes[plane];
  Val start = matrixOffsets[stream * geometry.planes.size() + plane] +
              e.toI64(chunk) * (tile.periodBytes == 0 ? 0 : tile.rowBytes);
  return start + jobs.kernel.getSize(getPlane(stream, plane).rowStride) *
                     getStoredRow(stream, row);
}

Val WeightCopier::getMisalignment(unsigned stream, unsigned plane, Val row,
                                  Val chunk) {
  if (geometry.planes[plane].rowAlignment == kPiece)
    return 0;
  return e.toI32(getRowStart(stream, plane, row, chunk)) % kPiece;
}

Val WeightCopier::getCells(unsigned plane, Val depth) const {
  const Format &format = geometry.getFormat();
  return format.countCells(format.planes[plane], depth);
}

Val WeightCopier::getBytes(unsigned plane, Val depth) const {
  int64_t bits = geometry.getFormat().planes[plane].bits;
  Val cells = getCells(plane, depth);
  return bits % 8 == 0 ? cells * (bits / 8) : (cells * bits + 7) / 8;
}

Val WeightCopier::getValidBytes(unsigned plane, Val chunk) {
  return getBytes(plane, jobs.kernel.getChunkDepth(chunk));
}

Ptr WeightCopier::getTile(Ptr stage, unsigned stream, unsigned plane) const {
  const PlaneTile &tile = geometry.planes[plane];
  return stage + (tile.offset + stream * geometry.tileSlots * tile.bytes) +
         ownSlot * tile.bytes;
}

PlaneMatrix WeightCopier::getMatrix(unsigned stream, unsigned plane) {
  const StoredPlane &stored = getPlane(stream, plane);
  const Format &format = *geometry.product.weights[stream].storedFormat;
  const Plane &cells = format.planes[plane];
  int64_t alignment = std::gcd(
      std::gcd(stored.matrixAlignment, stored.rowStride.getKnownDivisor()),
      std::gcd(cells.bits % 8 == 0 ? cells.bits / 8 : 1, kPiece));
  return {e,
          format,
          cells,
          stored.layout,
          jobs.kernel.getMemory(stored.memory) +
              matrixOffsets[stream * geometry.planes.size() + plane],
          jobs.kernel.getSize(stored.rowStride),
          alignment,
          cells.isMatrix() ? 0 : jobs.kernel.getSize(geometry.product.depth)};
}

void WeightCopier::copyPiece(const PlaneTile &tile, Ptr to, Ptr from) {
  int64_t bytes = tile.pieceBytes;
  if (tile.isOnlyStored())
    e.store(e.load(e.builder.getIntegerType(8 * bytes), from, bytes), to,
            bytes);
  else
    copyAsync(e, to, from, bytes);
}

Val WeightCopier::copyRowsInBulk(const Transfer &transfer, Ptr barrier) {
  const auto &[stream, plane, tile, extent, warp, lane, source, destination] =
      transfer;
  const StoredPlane &stored = getPlane(stream, plane);
  Val stride = jobs.kernel.getSize(stored.rowStride *
                                   geometry.product.weights[stream].rowStep);
  auto copyRow = [&](Val start, Ptr target) {
    Val skipped = tile.rowAlignment == kPiece ? 0 : e.toI32(start) % kPiece;
    Val first = start - skipped;
    Val bytes =
        (skipped + getValidBytes(plane, extent.chunk) + (kPiece - 1)) & -kPiece;
    if (tile.hasRaggedEnd) {
      Val excess = first + bytes - jobs.kernel.getSize(stored.bytes);
      bytes = e.select(excess > 0, bytes - kPiece, bytes);
      e.when(excess > 0, [&] {
        copyBytes(e, target + bytes, source + (first + bytes),
                  kPiece - e.toI32(excess));
      });
    }
    e.when(tile.hasRaggedEnd ? bytes > 0 : Val(1), [&] {
      copyBulk(e, target, source + first, bytes, barrier,
               geometry.readsWeightsOnce());
    });
    return bytes;
  };
  // The rows of a batch lie at constant distances, in any order of the rows.
  int64_t batch = std::gcd<int64_t>(height, tile.hasRaggedEnd ? 2 : 8);
  auto copyBatch = [&](Val slot, ArrayRef<Val> state) {
    Val place = extent.firstRow + slot;
    Val start = getRowStart(
        stream, plane, gatherIndexBits(place, geometry.rowOrder), extent.chunk);
    auto copyRows = [&](bool checksEach) {
      Vals total(state);
      for (int64_t i : seq(batch))
        total = e.choose(
            checksEach ? jobs.getRow(place + i, extent.endRow).second : Val(1),
            [&] {
              return Vals{
                  total.front() +
                  copyRow(
                      hasEvenRows()
                          ? start +
                                stride * gatherIndexBits(i, geometry.rowOrder)
                          : getRowStart(stream, plane, place + i, extent.chunk),
                      destination + slot * tile.pitch + i * tile.pitch)};
            },
            [&] { return total; });
      return total;
    };
    return e.choose(
        jobs.getRow(place + (batch - 1), extent.endRow).second,
        [&] { return copyRows(false); }, [&] { return copyRows(true); });
  };
  Val rows = min(extent.endRow - extent.firstRow, height);
  return e
      .loop(warp * batch, rows, geometry.schedule.copyWarps * batch, e.i32(0),
            copyBatch)
      .front();
}

Val WeightCopier::copyAtomsInBulk(const Transfer &transfer, Ptr barrier) {
  const auto &[stream, plane, tile, extent, warp, lane, source, destination] =
      transfer;
  Ptr start = getMatrix(stream, plane)
                  .locate(getStoredRow(stream, extent.firstRow),
                          extent.chunk * tile.rowBytes)
                  .first;
  Val bytes = getValidBytes(plane, extent.chunk) * ScaleAtom::kRows;
  e.when(eq(warp, 0), [&] {
    copyBulk(e, destination, start, bytes, barrier,
             geometry.readsWeightsOnce());
  });
  return e.select(eq(warp, 0), bytes, 0);
}

void WeightCopier::unroll(Val first, int64_t step, int64_t count,
                          function_ref<void(Val, int64_t)> body) {
  // In lockstep, a loop would wait for each trip's loads.
  int64_t trips = divideCeilSigned(count, geometry.runsInLockstep() ? 16 : 8),
          together = divideCeilSigned(count, trips);
  auto runTrip = [&](Val base) {
    for (int64_t i : seq(together))
      body(first + base, i * step);
  };
  if (trips == 1)
    runTrip(0);
  else
    e.loop(0, count * step, together * step, runTrip);
}

int64_t WeightCopier::countLanes(int64_t items) {
  int64_t lanes = kWarpSize, fewest = std::min<int64_t>(4, PowerOf2Ceil(items));
  while (lanes > fewest &&
         4 * divideCeilSigned(items, lanes) * lanes > 5 * items)
    lanes /= 2;
  return lanes;
}

void WeightCopier::copyRows(const Transfer &transfer) {
  const auto &[stream, plane, tile, extent, warp, lane, source, destination] =
      transfer;
  const StoredPlane &stored = getPlane(stream, plane);
  bool isRegular = geometry.rowOrder.empty() && hasEvenRows();
  int64_t pieces = tile.getWindowBytes() / kPiece;
  int64_t lanes = countLanes(pieces);
  Val thread = warp * kWarpSize + lane, own = lane % lanes * kPiece;
  Val endRow = min(extent.endRow, extent.firstRow + height);
  Val validBytes = getValidBytes(plane, extent.chunk);
  Val stride = jobs.kernel.getSize(stored.rowStride *
                                   geometry.product.weights[stream].rowStep);

  int64_t atOnce = threads / lanes;
  unroll(
      thread / lanes, atOnce, divideCeilSigned(height, atOnce),
      [&](Val slot, int64_t further) {
        auto [row, exists] =
            jobs.getRow(extent.firstRow + slot + further, endRow);
        Val start = isRegular
                        ? getRowStart(stream, plane, extent.firstRow + slot,
                                      extent.chunk)
                        : getRowStart(stream, plane, row, extent.chunk);
        Ptr from = source + start + (isRegular ? stride * further : 0);
        Val skipped =
            tile.rowAlignment == kPiece
                ? 0
                : (e.toI32(from.offset) + from.displacement % kPiece) % kPiece;
        from = from + (own - skipped);
        Ptr to = destination + (slot * tile.pitch + own) + further * tile.pitch;
        Val left = skipped + validBytes - own;
        unroll(0, lanes * kPiece, divideCeilSigned(pieces, lanes),
               [&](Val base, int64_t byte) {
                 Ptr piece = from + base + byte;
                 Val isWhole = 1;
                 if (tile.hasRaggedEnd)
                   isWhole = piece.offset + (piece.displacement + kPiece) <=
                             jobs.kernel.getSize(stored.bytes);
                 e.when(exists & (base + byte < left) & isWhole,
                        [&] { copyAsync(e, to + base + byte, piece, kPiece); });
               });
      });
  if (tile.hasRaggedEnd)
    copyEnds(transfer);
}

void WeightCopier::copyRowsEvenly(const Transfer &transfer) {
  const auto &[stream, plane, tile, extent, warp, lane, source, destination] =
      transfer;
  const StoredPlane &stored = getPlane(stream, plane);
  int64_t pieces = tile.getWindowBytes() / kPiece;
  Val thread = warp * kWarpSize + lane,
      endRow = min(extent.endRow, extent.firstRow + height),
      validBytes = getValidBytes(plane, extent.chunk),
      first = getRowStart(stream, plane, extent.firstRow, extent.chunk),
      stride = jobs.kernel.getSize(stored.rowStride *
                                   geometry.product.weights[stream].rowStep);
  unroll(thread, threads, divideCeilSigned(height * pieces, threads),
         [&](Val base, int64_t further) {
           Val slot = (base + further) / pieces,
               own = (base + further) % pieces * kPiece;
           auto [row, exists] = jobs.getRow(extent.firstRow + slot, endRow);
           Val start = geometry.rowOrder.empty() && hasEvenRows()
                           ? first + stride * slot
                           : getRowStart(stream, plane, row, extent.chunk);
           Val skipped =
                   tile.rowAlignment == kPiece ? 0 : e.toI32(start) % kPiece,
               byte = own - skipped;
           Val from = start + byte;
           exists = exists & (byte < validBytes);
           if (tile.hasRaggedEnd)
             exists =
                 exists & (from + kPiece <= jobs.kernel.getSize(stored.bytes));
           e.when(exists, [&] {
             copyAsync(e, destination + (slot * tile.pitch + own),
                       source + from, kPiece);
           });
         });
  if (tile.hasRaggedEnd)
    copyEnds(transfer);
}

void WeightCopier::copyEnds(const Transfer &transfer) {
  const auto &[stream, plane, tile, extent, warp, lane, source, destination] =
      transfer;
  Val bytes = jobs.kernel.getSize(getPlane(stream, plane).bytes),
      end = bytes & -kPiece;
  Val rows = min(extent.endRow - extent.firstRow, height);
  e.loop(warp * kWarpSize + lane, rows, threads, [&](Val slot) {
    auto [row, exists] = jobs.getRow(extent.firstRow + slot, extent.endRow);
    Val start = getRowStart(stream, plane, row, extent.chunk);
    e.when(exists & (start + getValidBytes(plane, extent.chunk) > end), [&] {
      copyBytes(e,
                destination +
                    (slot * tile.pitch + e.toI32(end - (start & -kPiece))),
                source + end, e.toI32(bytes - end));
    });
  });
}

auto WeightCopier::getTransfers(const StageExtent &extent, Val warp, Val lane,
                                Ptr stage) -> std::vector<Transfer> {
  std::vector<Transfer> transfers;
  for (unsigned plane : seq(geometry.planes.size()))
    for (unsigned stream : seq(geometry.product.weights.size())) {
      const PlaneTile &tile = geometry.planes[plane];
      transfers.push_back(
          {stream, plane, tile, extent, warp, lane,
           jobs.kernel.getMemory(getPlane(stream, plane).memory),
           getTile(stage, stream, plane)});
    }
  return transfers;
}

void WeightCopier::fill(Jobs &jobs, tile::FillOp op, Val warp, Val lane,
                        Ptr stage, Ptr barrier) {
  Emitter &e = jobs.e;
  const Geometry &geometry = jobs.geometry;
  // `body` returns the bytes that it has asked for in bulk.
  auto forEachTransfer =
      [&](function_ref<Val(WeightCopier &, const Transfer &)> body) {
        auto copySlot = [&](Val slot, ArrayRef<Val> before) {
          WeightCopier copier(jobs, op, op.getJob(), slot);
          Val firstRow = e.wrap(op.getRow());
          StageExtent extent{firstRow,
                             e.select(copier.hasMatrix,
                                      jobs.read(op.getJob()).endRow, firstRow),
                             e.wrap(op.getChunk())};
          // A slot has few rows, so the warps take turns to be first.
          Val own = slot.get() ? (warp + slot) % geometry.schedule.copyWarps
                               : warp,
              bytes = before.front();
          for (const Transfer &transfer :
               copier.getTransfers(extent, own, lane, stage))
            bytes = bytes + body(copier, transfer);
          return Vals{bytes};
        };
        return (geometry.tileSlots == 1
                    ? copySlot(0, Val(0))
                    : e.loop(0, geometry.tileSlots, 1, e.i32(0), copySlot))
            .front();
      };
  if (geometry.usesBulkCopies())
    e.when(electLane(e), [&] {
      arriveExpecting(
          e, barrier,
          forEachTransfer([&](WeightCopier &copier, const Transfer &transfer) {
            return transfer.tile.method == Method::BulkRows
                       ? copier.copyRowsInBulk(transfer, barrier)
                   : transfer.tile.method == Method::BulkAtoms
                       ? copier.copyAtomsInBulk(transfer, barrier)
                       : 0;
          }));
    });
  if (!all_of(geometry.planes, std::mem_fn(&PlaneTile::isCopiedInBulk)))
    forEachTransfer([&](WeightCopier &copier, const Transfer &transfer) {
      if (transfer.tile.method == Method::AsyncRows &&
          geometry.runsInLockstep())
        copier.copyRowsEvenly(transfer);
      else if (transfer.tile.method == Method::AsyncRows)
        copier.copyRows(transfer);
      else if (transfer.tile.method == Method::Pieces)
        copier.gatherPieces(transfer);
      else if (transfer.tile.method == Method::Cells)
        copier.gatherCells(transfer);
      else if (transfer.tile.method == Method::Columns)
        copier.copyColumns(transfer);
      return 0;
    });
  if (geometry.runsInLockstep())
    return;
  if (geometry.usesAsyncCopies())
    arriveAfterCopies(e, barrier);
  if (geometry.usesStores())
    arrive(e, barrier);
}

} // namespace bquant
