//===- WeightCopier.cpp - From the checkpoint's bytes to a stage ----------===//

#include "WeightCopier.h"

#include "bquant/Emit/Gpu.h"
#include "bquant/Emit/Terms.h"

using namespace llvm;

namespace bquant {

using Method = PlaneTile::Method;

static constexpr int64_t kPiece = PlaneTile::kPieceBytes;
static constexpr int64_t kSmallestAsyncPiece = 4;

static bool copiesDirectly(const PlaneTile &tile) {
  return tile.method == Method::Pieces && tile.pieceBytes < kSmallestAsyncPiece;
}

static bool copiesInBulk(const PlaneTile &tile) {
  return tile.method == Method::BulkRows;
}

bool WeightCopier::copiesAsynchronously(const Geometry &geometry) {
  return any_of(geometry.planes, [](const PlaneTile &tile) {
    return copiesInBulk(tile) ? tile.hasRaggedEnd : !copiesDirectly(tile);
  });
}

int64_t WeightCopier::getArrivals(const Geometry &geometry) {
  bool arrivesItself = any_of(geometry.planes, copiesInBulk) ||
                       any_of(geometry.planes, copiesDirectly);
  return geometry.schedule.copyWarps * kWarpSize *
         (arrivesItself + copiesAsynchronously(geometry));
}

WeightCopier::WeightCopier(Jobs &jobs, Val matrix)
    : jobs(jobs), e(jobs.e), geometry(jobs.geometry),
      threads(geometry.schedule.copyWarps * kWarpSize) {
  for (unsigned stream : seq(geometry.product.weights.size()))
    for (unsigned plane : seq(geometry.planes.size()))
      matrixOffsets.push_back(jobs.access->getMatrixOffset(stream, plane, matrix));
}

const StoredPlane &WeightCopier::getPlane(unsigned stream, unsigned plane) const {
  return geometry.product.weights[stream].planes[plane];
}

Val WeightCopier::getStoredRow(unsigned stream, Val row) const {
  const StoredMatrices &weights = geometry.product.weights[stream];
  return row * weights.rowStep + weights.firstRow;
}

Val WeightCopier::getRowStart(unsigned stream, unsigned plane, Val row, Val chunk) {
  Val start = matrixOffsets[stream * geometry.planes.size() + plane] +
              e.toI64(chunk) * geometry.planes[plane].rowBytes;
  return start + jobs.kernel.getSize(getPlane(stream, plane).rowStride) *
                     getStoredRow(stream, row);
}

Val WeightCopier::getMisalignment(unsigned stream, unsigned plane, Val row, Val chunk) {
  if (geometry.planes[plane].rowAlignment == kPiece)
    return 0;
  return e.toI32(getRowStart(stream, plane, row, chunk)) % kPiece;
}

Val WeightCopier::getValidBytes(unsigned plane, Val chunk) {
  const Format &format = geometry.getFormat();
  return jobs.getChunkDepth(chunk) / format.block * format.planes[plane].bytes;
}

Val WeightCopier::copyRowsInBulk(const Transfer &transfer, Ptr barrier) {
  const auto &[stream, plane, tile, extent, thread, source, destination] = transfer;
  auto copyRow = [&](Val slot, Val row) {
    Val start = getRowStart(stream, plane, row, extent.chunk);
    Val skipped = getMisalignment(stream, plane, row, extent.chunk);
    Val first = start - skipped;
    Val bytes = (skipped + getValidBytes(plane, extent.chunk) + (kPiece - 1)) & -kPiece;
    Ptr target = destination + slot * tile.pitch;
    if (tile.hasRaggedEnd) {
      Val excess = first + bytes - jobs.kernel.getSize(getPlane(stream, plane).bytes);
      bytes = e.select(excess > 0, bytes - kPiece, bytes);
      e.when(excess > 0, [&] {
        copyAsync(e, target + bytes, source + (first + bytes), kPiece,
                  kPiece - e.toI32(excess));
      });
    }
    e.when(tile.hasRaggedEnd ? bytes > 0 : Val(1), [&] {
      copyBulk(e, target, source + first, bytes, barrier, !geometry.exchanges());
    });
    return bytes;
  };
  Val total = e.i32(0);
  // Neighbouring rows go to different warps, which issue them side by side.
  Val own = thread % kWarpSize * geometry.schedule.copyWarps + thread / kWarpSize;
  Val endRow = min(extent.endRow, extent.firstRow + geometry.schedule.tileRows);
  for (int64_t done = 0; done < geometry.schedule.tileRows; done += threads) {
    auto [row, exists] = jobs.getRow(extent.firstRow + own + done, endRow);
    total = e.choose(exists, [&] { return Vals{total + copyRow(own + done, row)}; },
                     [&] { return Vals{total}; }).front();
  }
  return total;
}

void WeightCopier::forEachItem(Val thread, int64_t inner, Val outer,
                               function_ref<void(Val, Val)> body) {
  if (threads % inner == 0) {
    Val own = thread % inner;
    e.loop(thread / inner, outer, threads / inner, [&](Val i) { body(own, i); });
    return;
  }
  e.loop(thread, outer * inner, threads,
         [&](Val item) { body(item % inner, item / inner); });
}

void WeightCopier::copyRows(const Transfer &transfer) {
  const auto &[stream, plane, tile, extent, thread, source, destination] = transfer;
  Val rows = min(extent.endRow - extent.firstRow, geometry.schedule.tileRows);
  Val validBytes = getValidBytes(plane, extent.chunk);
  forEachItem(thread, tile.getWindowBytes() / kPiece, rows, [&](Val piece, Val slot) {
    auto [row, exists] = jobs.getRow(extent.firstRow + slot, extent.endRow);
    Val skipped = getMisalignment(stream, plane, row, extent.chunk);
    Val first = getRowStart(stream, plane, row, extent.chunk) + (piece * kPiece - skipped);
    e.when(exists & (piece * kPiece < skipped + validBytes), [&] {
      std::optional<Val> inside;
      if (tile.hasRaggedEnd)
        inside = min(jobs.kernel.getSize(getPlane(stream, plane).bytes) - first, kPiece);
      copyAsync(e, destination + (slot * tile.pitch + piece * kPiece), source + first,
                kPiece, inside);
    });
  });
}

void WeightCopier::gatherPieces(const Transfer &transfer) {
  const auto &[stream, plane, tile, extent, thread, source, destination] = transfer;
  const StoredPlane &stored = getPlane(stream, plane);
  const Format &format = geometry.getFormat();
  int64_t cellBytes = format.planes[plane].bytes;
  int64_t bytes = tile.pieceBytes;
  Val pieces = (getValidBytes(plane, extent.chunk) + (bytes - 1)) / bytes;
  Val firstBlock = extent.chunk * (geometry.schedule.tileDepth / format.block);
  Ptr matrix = source + matrixOffsets[stream * geometry.planes.size() + plane];
  forEachItem(thread, geometry.schedule.tileRows, pieces, [&](Val slot, Val piece) {
    auto [row, exists] = jobs.getRow(extent.firstRow + slot, extent.endRow);
    Val byte = piece * bytes;
    Ptr from = matrix + emitCellOffset(e, stored.layout, jobs.kernel.getSize(stored.rowStride),
                                       cellBytes, getStoredRow(stream, row),
                                       firstBlock + byte / cellBytes) +
               byte % cellBytes;
    Ptr to = destination + (slot * tile.pitch + byte);
    e.when(exists, [&] {
      if (copiesDirectly(tile))
        e.store(e.load(e.builder.getIntegerType(8 * bytes), from, bytes), to, bytes);
      else
        copyAsync(e, to, from, bytes);
    });
  });
}

void WeightCopier::fill(const StageExtent &extent, Val thread, Ptr stage, Ptr barrier) {
  Val bulkBytes = 0;
  for (unsigned plane : seq(geometry.planes.size()))
    for (unsigned stream : seq(geometry.product.weights.size())) {
      const PlaneTile &tile = geometry.planes[plane];
      Transfer transfer{stream, plane, tile, extent, thread,
                        jobs.kernel.getMemory(getPlane(stream, plane).memory),
                        stage + (tile.offset + stream * geometry.schedule.tileRows * tile.pitch)};
      if (tile.method == Method::BulkRows)
        bulkBytes = bulkBytes + copyRowsInBulk(transfer, barrier);
      else if (tile.method == Method::AsyncRows)
        copyRows(transfer);
      else
        gatherPieces(transfer);
    }
  if (copiesAsynchronously(geometry))
    arriveAfterCopies(e, barrier);
  if (any_of(geometry.planes, copiesInBulk))
    arriveExpecting(e, barrier, bulkBytes);
  else if (any_of(geometry.planes, copiesDirectly))
    arrive(e, barrier);
}

} // namespace bquant
