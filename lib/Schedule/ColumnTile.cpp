//===- ColumnTile.cpp - Planes that are staged in columns -----------------===//

#include "bquant/Schedule/ColumnTile.h"

#include "bquant/Emit/Gpu.h"
#include "bquant/Schedule/Geometry.h"
#include "llvm/ADT/SmallSet.h"
#include <numeric>

using namespace llvm;

namespace bquant {

static constexpr int64_t kPieceBytes = PlaneTile::kPieceBytes;

bool isStagedInColumns(const Product &product, unsigned plane) {
  // Beyond these, a stage would mostly hold rows that nobody reads.
  constexpr int64_t kMostTileRows = 32, kLongestStep = 2, kLongestRun = 128;
  const StoredMatrices &weights = product.weights.front();
  const Plane &cells = weights.storedFormat->planes[plane];
  const Layout &layout = weights.planes[plane].layout;
  bool packsRows = cells.bits < 8 && layout.tileCells * cells.bits % 8 == 0;
  auto isDense = [](const StoredMatrices &stream) {
    return stream.rowStep <= kLongestStep && stream.rowRun <= kLongestRun;
  };
  return (layout.isKMajor || packsRows) && !cells.isIndexed &&
         32 % cells.bits == 0 && layout.tileColumns == 1 &&
         layout.tileRows <= kMostTileRows &&
         layout.tileCells <= kMostTileRows && all_of(product.weights, isDense);
}

/// The fewest rows that make whole tiles of a column, and whole runs of
/// `bytes`.
static int64_t countRows(const Layout &layout, const Plane &cells,
                         int64_t bytes) {
  return 8 * bytes / std::gcd(8 * bytes, layout.tileCells * cells.bits) *
         layout.tileRows;
}

/// See `ColumnRows::order`. Empty unless the layout only permutes a row's bits.
static std::optional<SmallVector<unsigned>> getBitOrder(const Layout &layout) {
  constexpr unsigned kRowBits = 8;
  auto order = to_vector(seq(kRowBits));
  if (!isPowerOf2_64(layout.tileRows) || layout.tileCells != layout.tileRows)
    return std::nullopt;
  for (unsigned bit : seq(Log2_64(layout.tileRows)))
    order[bit] =
        countr_zero<uint64_t>(evaluateIndex(layout.order, {1 << bit, 0}));
  if (!all_of(seq(kRowBits),
              [&](unsigned bit) { return is_contained(order, bit); }))
    return std::nullopt;
  for (int64_t place : seq<int64_t>(layout.hasTiles() ? layout.tileRows : 0)) {
    int64_t row = gatherIndexBits(place, order).getConstant().value_or(0);
    if (evaluateIndex(layout.order, {row, 0}) != place)
      return std::nullopt;
  }
  return order;
}

ColumnRows::ColumnRows(const Product &product) {
  constexpr int64_t kSectorBytes = 32;
  const StoredMatrices &weights = product.weights.front();
  const Format &format = *weights.format;
  auto largest =
      std::ranges::max_element(format.planes, {}, [&](const Plane &plane) {
        return format.getBlockBits(plane);
      });
  unsigned plane = largest - format.planes.begin();
  if (!isStagedInColumns(product, plane))
    return;
  const Layout &layout = weights.planes[plane].layout;
  sector = countRows(layout, *largest, kSectorBytes);
  if (std::optional<SmallVector<unsigned>> bits = getBitOrder(layout)) {
    order = *bits;
    // A matrix of halves brings more than any other load.
    mostTogether = std::min<int64_t>(
        (largest->bits <= 8 ? 16 : 8 * kPieceBytes) / largest->bits, 8);
  }
}

void groupRows(Geometry &geometry, const ColumnRows &rows) {
  int64_t together = std::gcd(geometry.threadRows, rows.mostTogether);
  unsigned laneBits = Log2_64(geometry.getRowLanes()),
           ownBits = Log2_64(together);
  // Cooperative matrices leave their rows in the order of the lanes.
  if (together == 1 || !geometry.traits.decodes ||
      (geometry.target.vulkan && geometry.traits.holdsFragments))
    return;
  // The warp's rows must stay its own.
  ArrayRef<unsigned> order =
      ArrayRef(rows.order).take_front(laneBits + ownBits);
  if (*max_element(order) >= order.size())
    return;
  geometry.loadedRows = together;
  for (unsigned place : order)
    geometry.warpOrder.push_back(place < ownBits ? laneBits + place
                                                 : place - ownBits);
}

namespace {
/// Where a warp's lanes read a tile of columns.
struct Readers {
  int64_t depthLanes;
  /// From a lane to that of the next row.
  int64_t rowBits;
  /// For each lane of a row, its first column.
  SmallVector<int64_t> columns;
};
} // namespace

/// The passes over the banks that a warp's load takes.
static int64_t countWavefronts(const PlaneTile &tile, const Readers &readers) {
  SmallVector<int64_t> starts =
      map_to_vector(readers.columns, [&](int64_t column) {
        return tile.getColumnOffset(column).getConstant().value_or(0);
      });
  int64_t width = tile.loadsMatrices
                      ? kPieceBytes
                      : std::max<int64_t>(
                            tile.loadedRows > 1 ? readers.rowBits / 8 : 0, 4),
          lanesAtOnce = 4 * kWarpSize / width, total = 0;
  // A lane gives the address of half of another lane's word.
  auto locate = [&](int64_t lane) {
    if (tile.loadsMatrices)
      return starts[lane % 8 / 2] +
             lane % 2 * tile.wordColumns / 4 * tile.pitch;
    return lane / readers.depthLanes * readers.rowBits / 8 +
           starts[lane % readers.depthLanes];
  };
  for (int64_t first = 0; first < kWarpSize; first += lanesAtOnce) {
    std::array<SmallSet<int64_t, 4>, kWarpSize> banks;
    size_t most = 0;
    for (int64_t lane : seq(first, first + lanesAtOnce)) {
      int64_t place = locate(lane) / width;
      banks[place % lanesAtOnce].insert(place);
      most = std::max(most, banks[place % lanesAtOnce].size());
    }
    total += static_cast<int64_t>(most);
  }
  return total;
}

static void choosePitches(PlaneTile &tile, const Readers &readers) {
  int64_t least = divideCeilSigned(tile.columnBytes, kPieceBytes) * kPieceBytes,
          runs = (tile.periodColumns - 1) / (tile.runWords * tile.wordColumns);
  // Wavefronts, then the pitches.
  std::array<int64_t, 4> best = {INT64_MAX};
  for (tile.pitch = least;
       tile.pitch <= least + std::min<int64_t>(least / 4, 96);
       tile.pitch += kPieceBytes)
    for (int64_t runGap : {0, 16, 32, 64})
      for (int64_t periodGap : {0, 16, 32, 64}) {
        tile.runGap = runGap;
        tile.periodPitch =
            tile.periodColumns * tile.pitch + runs * runGap + periodGap;
        best = std::min(best, {countWavefronts(tile, readers), tile.periodPitch,
                               runGap, tile.pitch});
      }
  std::tie(tile.wavefronts, tile.periodPitch, tile.runGap, tile.pitch) =
      std::tuple_cat(best);
}

PlaneTile getColumnTile(const Geometry &geometry, const ColumnRows &grouping,
                        unsigned plane) {
  const Product &product = geometry.product;
  const Schedule &schedule = geometry.schedule;
  int64_t period = geometry.period, height = geometry.getTileHeight(),
          granule = geometry.getGranuleRows();
  const Format &format = *product.weights.front().format;
  const Plane &cells = format.planes[plane];
  const Layout &layout = product.weights.front().planes[plane].layout;
  int64_t tileBits = layout.tileCells * cells.bits,
          elements = format.getCellElements(cells);
  PlaneTile tile{PlaneTile::Method::Columns, PlaneTile::Arrangement::Columns};
  if (!layout.isKMajor)
    tile.pieceBytes = std::gcd(tile.pieceBytes, tileBits / 8);
  int64_t rows = 0;
  for (const StoredMatrices &stream : product.weights) {
    const StoredPlane &stored = stream.planes[plane];
    for (int64_t divisor :
         {stored.matrixAlignment, stored.bytes.getKnownDivisor(),
          stored.rowStride.getKnownDivisor()})
      tile.pieceBytes = std::gcd(tile.pieceBytes, divisor);
    int64_t leftOut =
        stream.rowRun ? divideCeilSigned(height, stream.rowRun) * stream.rowRun
                      : 0;
    rows = std::max(rows, (height + leftOut) * stream.rowStep);
  }
  int64_t pieceRows = countRows(layout, cells, tile.pieceBytes);
  tile.startsPieces =
      granule % pieceRows == 0 &&
      all_of(product.weights, [&](const StoredMatrices &stream) {
        return stream.takesWholeTiles(pieceRows);
      });
  int64_t tiles = divideCeilSigned(rows, layout.tileRows) + !tile.startsPieces;
  tile.columnBytes = (divideCeilSigned(tiles * tileBits, 8 * tile.pieceBytes) +
                      !tile.startsPieces) *
                     tile.pieceBytes;

  if (tile.startsPieces && getBitOrder(layout) == grouping.order &&
      geometry.loadedRows * cells.bits <= 8 * kPieceBytes)
    tile.loadedRows = geometry.loadedRows;

  bool isPerRow = cells.kind == Plane::Kind::PerRow;
  tile.wordColumns = 32 / cells.bits;
  tile.periodColumns = isPerRow ? 1 : period / elements;
  int64_t periods = isPerRow ? 1 : schedule.tileDepth / period;
  tile.rowBytes =
      divideCeilSigned(periods * tile.periodColumns * cells.bits, 8);
  tile.loadsMatrices = !geometry.target.vulkan && tile.loadedRows > 1 &&
                       tile.loadedRows * cells.bits == 16 &&
                       schedule.depthLanes == 4 &&
                       tile.periodColumns % tile.wordColumns == 0;

  // Lanes that share segments are taken to be 8 elements apart.
  bool sharesPeriods = geometry.traits.sharesPeriods;
  int64_t apart = sharesPeriods ? schedule.slice : 8,
          lanes = sharesPeriods ? schedule.depthLanes : schedule.segmentLanes;
  Readers readers{schedule.depthLanes,
                  std::max<int64_t>(tileBits / layout.tileRows, 1) *
                      geometry.loadedRows};
  for (int64_t lane : seq(schedule.depthLanes))
    readers.columns.push_back(
        isPerRow ? 0
                 : (lane / lanes * period + lane % lanes * apart) / elements);
  tile.runWords = std::max<int64_t>(apart / elements / tile.wordColumns, 1);
  choosePitches(tile, readers);
  // The last word of a period may reach past its columns.
  int64_t beyond = tile.periodColumns > tile.wordColumns
                       ? -tile.periodColumns & (tile.wordColumns - 1)
                       : 0;
  tile.bytes = periods * tile.periodPitch + beyond * tile.pitch;
  return tile;
}

} // namespace bquant
