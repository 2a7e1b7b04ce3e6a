//===- BlockScaledEngine.cpp - FP4 products by mma.sync -------------------===//
//
// Fragments are loaded as they lie in a stage. One word of scales in each lane
// serves 32 rows or 32 columns, and the instructions select among the lanes.
//
//===----------------------------------------------------------------------===//

#include "ScaledEngine.h"
#include "ScaledSlice.h"

using namespace llvm;

namespace bquant {

/// Moves the signs of the scales to the codes. Nearly all checkpoints have
/// none, and pay only for the vote.
static void moveSigns(Emitter &e, Val lane,
                      MutableArrayRef<ScaledFragment> rows) {
  Val signs = 0;
  Vals words;
  for (const ScaledFragment &row : rows) {
    if (row.thread == 0)
      signs = signs | row.scales;
    words.append(row.words);
    words.push_back(row.scales);
  }
  auto flip = [&] {
    Vals flipped;
    for (const ScaledFragment &row : rows) {
      // Words alternate between two rows, 8 apart, and each is half a group.
      std::array<Val, 2> scales;
      for (int64_t half : seq(2))
        scales[half] =
            shuffleFrom(e, row.scales, (lane & -4) + (2 * row.thread + half));
      for (auto [i, word] : enumerate(row.words))
        flipped.push_back(
            word ^
            ScaledSlice::getFlips(
                scales[i % 2], lane % 4 / 2 + static_cast<int64_t>(i / 2 * 2)));
      flipped.push_back(row.scales & ~ScaledSlice::kScaleSigns);
    }
    return flipped;
  };
  Vals moved =
      e.choose(ne(ballot(e, ne(signs & ScaledSlice::kScaleSigns, 0)), 0), flip,
               [&] { return words; });
  ArrayRef<Val> rest = moved;
  for (ScaledFragment &row : rows) {
    for (Val &word : row.words)
      word = rest.consume_front();
    row.scales = rest.consume_front();
  }
}

/// The warp's rows start at `firstRow` of the tile.
static void multiplyBlockScaled(Emitter &e, const ScaledSlice &slice, Val lane,
                                Val firstRow, Vals &sums) {
  constexpr int64_t kPiece = PlaneTile::kPieceBytes;
  const Geometry &geometry = slice.geometry;
  const PlaneTile &codes = geometry.planes[slice.getPlanes().codes];
  int64_t columns = geometry.schedule.tileColumns;
  auto loadWord = [&](Ptr address) { return e.loadWords(address, 1).front(); };

  Val scaled = lane / 4 + lane % 4 * 8;
  Vals rowScales, columnScales;
  for (int64_t stream : seq(geometry.getStreams()))
    for (int64_t group : seq(geometry.threadRows))
      rowScales.push_back(loadWord(slice.getScales(stream) +
                                   ScaleAtom::getOffset(firstRow + scaled) +
                                   ScaleAtom::getOffset(group * kWarpSize)));
  for (int64_t first = 0; first < columns; first += kWarpSize)
    columnScales.push_back(loadWord(
        slice.unit +
        geometry.packed.getScalesOffset(min(scaled + first, columns - 1))));

  for (int64_t step : seq(slice.getSteps())) {
    SmallVector<ScaledFragment> rows;
    for (int64_t stream : seq(geometry.getStreams()))
      for (int64_t tile : seq(2 * geometry.threadRows))
        rows.push_back({loadMatrices(e,
                                     slice.getCodes(stream, step) +
                                         codes.getOffset(firstRow + lane % 16,
                                                         lane / 16 * kPiece) +
                                         codes.getOffset(16 * tile, 0),
                                     4),
                        rowScales[rows.size() / 2], tile % 2});
    if (slice.hasSignedScales())
      moveSigns(e, lane, rows);
    for (int64_t tile : seq(columns / 8)) {
      Ptr own = slice.getOperands(step) +
                (lane / 8 % 2 * columns + lane % 8) * kPiece +
                8 * tile * kPiece;
      ScaledFragment column{loadMatrices(e, own, 2), columnScales[tile / 4],
                            tile % 4};
      for (int64_t row : seq(std::ssize(rows))) {
        MutableArrayRef<Val> fragment =
            MutableArrayRef(sums).slice(4 * (row * (columns / 8) + tile), 4);
        copy(multiplyScaled(e, slice.getScaleChoice(step), rows[row], column,
                            fragment),
             fragment.begin());
      }
    }
  }
}

namespace {
class BlockScaledEngine : public ScaledEngine<SliceEngine> {
public:
  BlockScaledEngine() : ScaledEngine(/*isAsynchronous=*/false) {}

  bool serves(GeometryCache &cache, const Schedule &) const override {
    return cache.target.blockScaledMma != BlockScaledMma::TensorMemory;
  }

  // Counted, not fitted to a card.
  SliceCost estimateSlice(const Geometry &geometry) const override {
    double steps = static_cast<double>(geometry.schedule.slice) / 64,
           products = countProducts(geometry);
    auto rows = static_cast<double>(geometry.getOwnRows());
    auto columns = static_cast<double>(geometry.schedule.tileColumns);
    return {products + steps * (2 * rows + columns / 8) + rows + 8,
            steps * (8 * rows + columns / 4) + 4 * rows, 8 * products};
  }

  void multiply(Slice &slice, Vals &sums) const override {
    multiplyBlockScaled(
        slice.e, {slice.geometry, slice.stage, slice.index, slice.acquire(0)},
        slice.lane, slice.rowGroup * slice.geometry.warpRows, sums);
    slice.release(0);
  }
};
} // namespace

std::unique_ptr<Engine> createBlockScaledEngine() {
  return std::make_unique<BlockScaledEngine>();
}

} // namespace bquant
