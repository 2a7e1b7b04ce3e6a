//===- PlaneTile.cpp - One plane's part of a stage ------------------------===//

#include "bquant/Schedule/PlaneTile.h"

#include "bquant/Emit/Gpu.h"
#include "bquant/Schedule/Arithmetic.h"
#include "bquant/Schedule/ColumnTile.h"
#include "bquant/Schedule/PackedLayout.h"
#include <numeric>

using namespace llvm;

namespace bquant {

static constexpr int64_t kPieceBytes = PlaneTile::kPieceBytes;
/// Below this, issuing a bulk copy costs more than copying the pieces.
static constexpr int64_t kShortestBulkRow = 128;

static int64_t roundToPieces(int64_t bytes) {
  return divideCeilSigned(bytes, kPieceBytes) * kPieceBytes;
}

int64_t PlaneTile::getWindowBytes() const {
  return roundToPieces(rowBytes + kPieceBytes - rowAlignment);
}

Val PlaneTile::getOffset(Val row, Val byte) const {
  if (arrangement == Arrangement::Rows)
    return row * pitch + byte;
  if (arrangement == Arrangement::Cores)
    return (byte / kPieceBytes * ScaleAtom::kRows + row) * kPieceBytes +
           byte % kPieceBytes;
  return byte / ScaleAtom::kScales * ScaleAtom::kBytes +
         ScaleAtom::getOffset(row) + byte % ScaleAtom::kScales;
}

Val PlaneTile::getColumnOffset(Val column) const {
  return column * pitch +
         column % periodColumns / (runWords * wordColumns) * runGap +
         column / periodColumns * (periodPitch - periodColumns * pitch);
}

/// Whether each aligned run of `bytes` in a row is one in the layout too.
static bool keepsRuns(const Layout &layout, int64_t cellBytes, int64_t bytes) {
  if (cellBytes % bytes == 0)
    return true;
  int64_t run = bytes / cellBytes;
  if (bytes % cellBytes != 0 || layout.tileColumns % run != 0 ||
      layout.tileCells % run != 0)
    return false;
  for (int64_t row : seq(layout.tileRows))
    for (int64_t column : seq(layout.tileColumns)) {
      int64_t first = evaluateIndex(layout.order, {row, column - column % run});
      if (first % run != 0 ||
          evaluateIndex(layout.order, {row, column}) != first + column % run)
        return false;
    }
  return true;
}

int64_t getLongestPiece(const Layout &layout, const Plane &plane) {
  if (plane.kind == Plane::Kind::PerRun || plane.kind == Plane::Kind::PerRow)
    return std::gcd(kPieceBytes, plane.getBytes());
  int64_t bytes = kPieceBytes;
  while (!layout.isRowMajor() && !keepsRuns(layout, plane.getBytes(), bytes))
    bytes /= 2;
  return bytes;
}

int64_t getPeriodUnit(const Product &product) {
  const Format &format = *product.weights.front().format;
  int64_t blocks = 1;
  for (auto [position, plane] : enumerate(format.planes))
    if (plane.kind != Plane::Kind::PerRow &&
        !isStagedInColumns(product, position))
      blocks = std::max(blocks, countToWholeBytes(format.getBlockBits(plane)));
  return blocks * format.block;
}

/// The passes over the banks that a warp's load of one piece of its periods
/// takes.
static int64_t countWavefronts(const PlaneTile &tile,
                               const Schedule &schedule) {
  int64_t depthLanes = schedule.depthLanes, partners = schedule.segmentLanes;
  // Lanes that share segments are taken to load neighbouring pieces.
  int64_t width = std::max<int64_t>(
      std::min(tile.periodAlignment, 2 * kPieceBytes / partners), 4);
  int64_t lanesAtOnce = 4 * kWarpSize / width;
  int64_t total = 0;
  for (int64_t first = 0; first < kWarpSize; first += lanesAtOnce) {
    std::array<int64_t, kWarpSize> hits = {};
    int64_t previous = -1;
    for (int64_t lane : seq(first, first + lanesAtOnce)) {
      int64_t place = (lane / depthLanes * tile.pitch +
                       lane % depthLanes / partners * tile.periodBytes) /
                          width +
                      lane % partners;
      hits[place & (lanesAtOnce - 1)] +=
          std::exchange(previous, place) != place;
    }
    total += *std::ranges::max_element(hits);
  }
  return total;
}

static void choosePitch(PlaneTile &tile, const Schedule &schedule) {
  // Realigning a period reads up to two words past it.
  int64_t slack = tile.periodAlignment < 4 ? 8 : 0;
  int64_t least =
      roundToPieces(tile.rowBytes + kPieceBytes - tile.rowAlignment + slack);
  std::pair<int64_t, int64_t> best = {INT64_MAX, 0};
  int64_t most = least + std::clamp(least / 8, kPieceBytes, 7 * kPieceBytes);
  for (tile.pitch = least; tile.pitch <= most; tile.pitch += kPieceBytes)
    best = std::min(best, {countWavefronts(tile, schedule), tile.pitch});
  std::tie(tile.wavefronts, tile.pitch) = best;
}

/// Whether every tile of a plane of scales is stored as whole atoms.
static bool isStoredInAtoms(const Product &product, unsigned plane) {
  const StoredMatrices &weights = product.weights.front();
  const Layout &layout = weights.planes[plane].layout;
  auto isInPlace = [&](int64_t cell) {
    int64_t row = cell / ScaleAtom::kScales, scale = cell % ScaleAtom::kScales;
    return evaluateIndex(layout.order, {row, scale}) ==
           (ScaleAtom::getOffset(row) + scale).getConstant();
  };
  auto startsAtoms = [&](const StoredMatrices &stream) {
    return stream.takesWholeTiles(ScaleAtom::kRows);
  };
  return !layout.isKMajor && layout.tileRows == ScaleAtom::kRows &&
         layout.tileColumns == ScaleAtom::kScales &&
         product.depth.getKnownDivisor() %
                 (ScaleAtom::kScales * weights.format->block) ==
             0 &&
         all_of(product.weights, startsAtoms) &&
         all_of(seq(ScaleAtom::kBytes), isInPlace);
}

/// `piece` is the longest that the plane's layout and alignment allow.
static void arrangeForTensorCores(PlaneTile &tile, const Product &product,
                                  const Schedule &schedule, unsigned plane,
                                  int64_t piece) {
  const Format &format = *product.weights.front().format;
  tile.method = PlaneTile::Method::Pieces;
  tile.pitch = tile.rowBytes;
  if (plane == BlockScaledPlanes(format).codes) {
    tile.arrangement = PlaneTile::Arrangement::Cores;
    tile.pieceBytes = std::gcd(
        piece, std::lcm(product.depth.getKnownDivisor(), format.block) / 2);
    return;
  }
  tile.arrangement = PlaneTile::Arrangement::Atoms;
  tile.pieceBytes = piece % ScaleAtom::kScales == 0 ? ScaleAtom::kScales : 1;
  auto isAligned = [&](const StoredMatrices &stream) {
    return stream.planes[plane].matrixAlignment % kPieceBytes == 0;
  };
  if (schedule.copy == Copy::Bulk && all_of(product.weights, isAligned) &&
      isStoredInAtoms(product, plane))
    tile.method = PlaneTile::Method::BulkAtoms;
}

PlaneTile getPlaneTile(const Product &product, const Schedule &schedule,
                       int64_t period, unsigned plane, int64_t longestPiece,
                       bool isDecoded) {
  const Format &format = *product.weights.front().format;
  const Plane &cells = product.weights.front().storedFormat->planes[plane];
  if (cells.kind == Plane::Kind::Index)
    return {.method = PlaneTile::Method::None};
  PlaneTile tile{.rowBytes = cells.getBytes()};
  if (cells.kind != Plane::Kind::PerRow) {
    int64_t bits = format.getBlockBits(format.planes[plane]);
    tile.periodBytes = period / format.block * bits / 8;
    tile.rowBytes = schedule.tileDepth / format.block * bits / 8;
  }

  int64_t alignment = kPieceBytes;
  if (product.depth.getConstant().value_or(INT64_MAX) > schedule.tileDepth)
    alignment = std::gcd(alignment, tile.rowBytes);
  for (const StoredMatrices &stream : product.weights) {
    const StoredPlane &stored = stream.planes[plane];
    alignment = std::gcd(std::gcd(alignment, stored.matrixAlignment),
                         stored.rowStride.getKnownDivisor());
    tile.hasRaggedEnd |= stored.bytes.getKnownDivisor() % kPieceBytes != 0;
  }

  if (!isDecoded) {
    arrangeForTensorCores(tile, product, schedule, plane,
                          std::gcd(alignment, longestPiece));
    return tile;
  }
  const Layout &layout = product.weights.front().planes[plane].layout;
  if (layout.isRowMajor() && cells.isMatrix() && !cells.isIndexed) {
    tile.rowAlignment = alignment;
    if (schedule.copy == Copy::Bulk && tile.rowBytes >= kShortestBulkRow)
      tile.method = PlaneTile::Method::BulkRows;
  } else if (cells.isIndexed || cells.bits % 8 != 0) {
    tile.method = PlaneTile::Method::Cells;
    tile.pieceBytes = cells.getBytes();
  } else {
    tile.method = PlaneTile::Method::Pieces;
    tile.pieceBytes =
        std::gcd(std::gcd(alignment, tile.rowBytes), longestPiece);
  }
  tile.periodAlignment = schedule.tileDepth == period
                             ? tile.rowAlignment
                             : std::gcd(tile.rowAlignment, tile.periodBytes);
  choosePitch(tile, schedule);
  return tile;
}

SmallVector<unsigned> getRowOrder(const Product &product) {
  // A column holds a run of rows.
  for (unsigned plane : seq(product.weights.front().planes.size()))
    if (isStagedInColumns(product, plane))
      return {};
  for (const StoredPlane &plane : product.weights.front().planes) {
    const Layout &layout = plane.layout;
    auto startsTiles = [&](const StoredMatrices &stream) {
      return stream.takesWholeTiles(layout.tileRows);
    };
    if (!isPowerOf2_64(layout.tileRows) ||
        !all_of(product.weights, startsTiles))
      continue;
    auto bits = to_vector(seq(Log2_64(layout.tileRows)));
    std::ranges::sort(bits, {}, [&](unsigned bit) {
      return std::pair(evaluateIndex(layout.order, {int64_t{1} << bit, 0}),
                       bit);
    });
    if (is_sorted(bits))
      continue;
    SmallVector<unsigned> order(bits.size());
    for (auto [place, bit] : enumerate(bits))
      order[bit] = place;
    return order;
  }
  return {};
}

} // namespace bquant
