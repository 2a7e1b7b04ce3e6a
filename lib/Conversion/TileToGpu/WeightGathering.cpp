//===- WeightGathering.cpp - Planes whose rows lie scattered --------------===//

#include "WeightCopier.h"

#include "bquant/Emit/Gpu.h"
#include <numeric>

using namespace llvm;

namespace bquant {

static constexpr int64_t kPiece = PlaneTile::kPieceBytes;

void WeightCopier::gatherPieces(const Transfer &transfer) {
  const auto &[stream, plane, tile, extent, warp, lane, source, destination] =
      transfer;
  const StoredPlane &stored = getPlane(stream, plane);
  PlaneMatrix matrix = getMatrix(stream, plane);
  int64_t cellBytes = matrix.plane.getBytes(), bytes = tile.pieceBytes;

  // Neighbouring rows share sectors, so neighbouring lanes take them. Warps
  // share rows only if there are too few.
  int64_t lanes = std::gcd<int64_t>(height, 8),
          sharing = std::max<int64_t>(
              geometry.schedule.copyWarps * lanes / height, 1);
  while (geometry.schedule.copyWarps % sharing != 0)
    --sharing;
  int64_t step = sharing * kWarpSize / lanes * bytes;
  Val own = (warp % sharing * kWarpSize + lane) / lanes * bytes;
  Val firstCell = extent.chunk * (tile.rowBytes / cellBytes);
  // A step over whole tiles of the layout is the same distance everywhere.
  int64_t tileBytes = stored.layout.tileColumns * cellBytes;
  bool isRegular = step % tileBytes == 0 && !stored.layout.isKMajor &&
                   matrix.plane.isMatrix();

  Val rows = min(extent.endRow - extent.firstRow, height);
  e.loop(warp / sharing * lanes + lane % lanes, rows,
         geometry.schedule.copyWarps / sharing * lanes, [&](Val slot) {
           auto [row, exists] =
               jobs.getRow(extent.firstRow + slot, extent.endRow);
           Val validBytes = getValidBytes(plane, extent.chunk);
           auto locate = [&](Val byte) {
             return matrix
                        .locate(getStoredRow(stream, row),
                                firstCell + byte / cellBytes)
                        .first +
                    byte % cellBytes;
           };
           auto copyPadded = [&](Val byte) {
             Val inside = max(min(validBytes - byte, bytes), 0);
             Ptr from = locate(e.select(inside > 0, byte, 0));
             Ptr to = destination + tile.getOffset(slot, byte);
             if (tile.isOnlyStored())
               e.store(e.select(inside > 0,
                                e.load(e.builder.getI8Type(), from, 1), 0),
                       to, 1);
             else
               copyAsync(e, to, from, bytes, inside);
           };
           unroll(own, step, divideCeilSigned(tile.rowBytes, step),
                  [&](Val byte, int64_t further) {
                    if (tile.arrangement == PlaneTile::Arrangement::Atoms)
                      return e.when(exists & (byte + further < tile.rowBytes),
                                    [&] { copyPadded(byte + further); });
                    Ptr from =
                        isRegular ? locate(byte) + further / tileBytes *
                                                       stored.layout.tileCells *
                                                       cellBytes
                                  : locate(byte + further);
                    Ptr to = step % kPiece == 0
                                 ? destination + tile.getOffset(slot, byte) +
                                       tile.getOffset(0, further)
                                 : destination +
                                       tile.getOffset(slot, byte + further);
                    e.when(exists & (further < validBytes - byte),
                           [&] { copyPiece(tile, to, from); });
                  });
         });
}

void WeightCopier::gatherCells(const Transfer &transfer) {
  const auto &[stream, plane, tile, extent, warp, lane, source, destination] =
      transfer;
  PlaneMatrix matrix = getMatrix(stream, plane);
  std::optional<PlaneMatrix> index;
  if (std::optional<unsigned> position = matrix.format.findIndexPlane();
      position && matrix.plane.isIndexed)
    index.emplace(getMatrix(stream, *position));
  // An item is the fewest cells that make whole bytes.
  int64_t bits = matrix.plane.bits, together = countToWholeBytes(bits),
          bytes = together * bits / 8,
          items = divideCeilSigned(tile.rowBytes, bytes);
  Val first = getCells(plane, extent.chunk * geometry.schedule.tileDepth),
      count = getCells(plane, jobs.kernel.getChunkDepth(extent.chunk));
  Val rows = min(extent.endRow - extent.firstRow, height);
  e.loop(warp * kWarpSize + lane, rows * items, threads, [&](Val item) {
    Val slot = item / items, own = item % items;
    auto [row, exists] = jobs.getRow(extent.firstRow + slot, extent.endRow);
    e.when(exists & (own * together < count), [&] {
      Vals cells;
      for (int64_t i : seq(together)) {
        Val column = first + min(own * together + i, count - 1);
        cells.push_back(matrix.load(
            getStoredRow(stream, row),
            index ? loadBlockIndex(*index, column) : column, bits, 0, 0));
      }
      storeCells(e, cells, bits,
                 destination + tile.getOffset(slot, own * bytes),
                 std::gcd<int64_t>(bytes, 4));
    });
  });
}

Val WeightCopier::getColumnStart(unsigned stream, unsigned plane,
                                 Val firstRow) {
  const Layout &layout = getPlane(stream, plane).layout;
  int64_t tileBits = layout.tileCells * geometry.getFormat().planes[plane].bits;
  return (e.toI64(getStoredRow(stream, firstRow) / layout.tileRows) *
              tileBits >>
          3) &
         -geometry.planes[plane].pieceBytes;
}

Val WeightCopier::getBitInColumn(unsigned stream, unsigned plane, Val firstRow,
                                 Val row) {
  Layout staged = getPlane(stream, plane).layout;
  staged.isKMajor = true;
  int64_t bits = geometry.getFormat().planes[plane].bits;
  if (geometry.planes[plane].startsPieces)
    return e.toI32(emitPlaceInLine(e, staged, row, 0)) * bits;
  return e.toI32(
      emitPlaceInLine(e, staged, getStoredRow(stream, firstRow + row), 0) *
          bits -
      getColumnStart(stream, plane, firstRow) * 8);
}

void WeightCopier::copyColumns(const Transfer &transfer) {
  const auto &[stream, plane, tile, extent, warp, lane, source, destination] =
      transfer;
  PlaneMatrix matrix = getMatrix(stream, plane);
  const Layout &layout = matrix.layout;
  int64_t tileBits = layout.tileCells * matrix.plane.bits;
  bool isPerRow = matrix.plane.kind == Plane::Kind::PerRow;

  Val endRow = min(extent.endRow, extent.firstRow + height),
      lastTile = getStoredRow(stream, max(endRow - 1, 0)) / layout.tileRows,
      start = getColumnStart(stream, plane, extent.firstRow);
  Val bytes = e.select(
      endRow > extent.firstRow,
      e.toI32((((e.toI64(lastTile) + 1) * tileBits + 7) >> 3) - start), 0);
  Val first = isPerRow
                  ? 0
                  : getCells(plane, extent.chunk * geometry.schedule.tileDepth),
      count = getCells(plane, jobs.kernel.getChunkDepth(extent.chunk));
  // Between the pieces of a column, and between columns.
  Val along = layout.isKMajor ? Val(1) : matrix.lineStride,
      across = layout.isKMajor ? matrix.lineStride : Val(tileBits / 8);
  int64_t run = layout.isKMajor ? 1 : tileBits / 8;

  int64_t pieces = tile.columnBytes / tile.pieceBytes,
          lanes = countLanes(pieces), atOnce = threads / lanes,
          columns = isPerRow ? 1
                             : geometry.schedule.tileDepth / geometry.period *
                                   tile.periodColumns;
  unroll(lane % lanes * tile.pieceBytes, lanes * tile.pieceBytes,
         divideCeilSigned(pieces, lanes), [&](Val own, int64_t later) {
           Val byte = own + later;
           Ptr piece = matrix.start +
                       (along * ((start + byte) / run) + (start + byte) % run);
           e.when(byte < bytes, [&] {
             unroll((warp * kWarpSize + lane) / lanes, atOnce,
                    divideCeilSigned(columns, atOnce),
                    [&](Val column, int64_t further) {
                      e.when(column + further < count, [&] {
                        copyPiece(tile,
                                  destination + byte +
                                      tile.getColumnOffset(column + further),
                                  piece + across * e.toI64(first + column) +
                                      across * further);
                      });
                    });
           });
         });
}

} // namespace bquant
