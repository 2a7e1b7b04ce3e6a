//===- CooperativeHalfEngine.cpp - Cooperative matrices of f16 and bf16 ---===//
//
// Weights are scaled as they are decoded, so nothing but products touches the
// sums.
//
//===----------------------------------------------------------------------===//

#include "Cooperative.h"

using namespace llvm;

namespace bquant {

static constexpr int64_t kStepDepth = 16;
/// Of a row in scratch memory. The gap keeps eight rows in different banks.
static constexpr int64_t kPitch = 2 * kStepDepth + 16;

static Vals decodeStep(Slice &slice, int64_t position) {
  Vals words;
  for (SliceDecoder &row : slice.rows)
    for (int64_t element = 0; element < kStepDepth; element += 2)
      words.push_back(row.getOperands(position + element));
  return words;
}

static void storeStep(Slice &slice, ArrayRef<Val> words) {
  for (int64_t word = 0; word < std::ssize(words); word += 4)
    slice.e.storeWords(words.slice(word, 4),
                       slice.scratch + slice.lane * kPitch +
                           (2 * word / kStepDepth * kWarpSize * kPitch +
                            2 * word % kStepDepth * 2));
}

/// Multiplies what lies `done` elements into the step at `position`.
static void addProducts(CooperativeTiles &tiles, Ptr scratch, Ptr unit,
                        int64_t position, int64_t done,
                        MutableArrayRef<mlir::Value> results) {
  const PackedLayout &layout = tiles.geometry.packed;
  SmallVector<mlir::Value> weights;
  for (int64_t row : tiles.tileRows)
    weights.push_back(tiles.matrices.loadRows(
        scratch + tiles.firstRow * kPitch + (row * kPitch + 2 * done), kPitch));
  for (int64_t column = 0; column < layout.columns;
       column += tiles.shape.columns) {
    mlir::Value activations = tiles.matrices.loadColumns(
        unit + layout.getOperandOffset(position + done, column, 0),
        layout.pieceBytes + layout.pieceGap);
    for (mlir::Value left : weights) {
      mlir::Value &result = results.consume_front();
      result = tiles.matrices.addProduct(result, left, activations);
    }
  }
}

namespace {
class CooperativeHalfEngine : public CooperativeEngine {
public:
  CooperativeHalfEngine()
      : CooperativeEngine(EngineKind::MmaHalf, kStepDepth,
                          /*rowRegisters=*/24) {}

  Expected<Arithmetic> getArithmetic(const Product &product) const override {
    return getHalfArithmetic(product, InexactWeights::RoundOnly);
  }

  void checkTile(const Geometry &geometry, Rules &rules) const override {
    rules.require(geometry.arithmetic.operand == OperandType::F16 ||
                      geometry.target.vulkan->needs.has_bf16,
                  geometry.target.name + " has no matrices of bf16");
    CooperativeEngine::checkTile(geometry, rules);
  }

  Error planOperands(Geometry &geometry, GeometryCache &cache) const override {
    geometry.engineScratchBytes = geometry.getOwnRows() * kWarpSize * kPitch;
    return CooperativeEngine::planOperands(geometry, cache);
  }

  int64_t estimateRegisters(const Geometry &geometry) const override {
    return 28 + geometry.getSumCount() + 16 * geometry.getOwnRows();
  }

  SliceCost estimateSlice(const Geometry &geometry) const override {
    DecodedSliceCost cost(geometry);
    // Of 16 rows, 8 columns and 16 elements.
    double products = cost.words / 8 * cost.columns / 4;
    cost.rowInstructions += cost.words / 2 + products;
    cost.rowWavefronts += 2 * cost.words;
    cost.tensorCycles = cost.rows * products * kMmaCycles;
    cost.loads = cost.columns / 8 * cost.words / 8;
    cost.loadWavefronts = geometry.packed.pieceGap ? 2 : 4;
    return cost.getTotal();
  }

  void multiply(Slice &slice, Vals &sums) const override;
};
} // namespace

void CooperativeHalfEngine::multiply(Slice &slice, Vals &sums) const {
  CooperativeTiles tiles(slice.e, slice.geometry, slice.lane);
  int64_t length = tiles.matrices.getLength();
  SmallVector<mlir::Value> results;
  for (int64_t first = 0; first < std::ssize(sums); first += length)
    results.push_back(
        tiles.matrices.makeResult(ArrayRef(sums).slice(first, length)));
  Ptr unit = slice.acquire(0);
  for (int64_t position = 0; position < slice.geometry.schedule.slice;
       position += kStepDepth) {
    // Before the barrier, so that it overlaps the last step's products.
    Vals words = decodeStep(slice, position);
    syncWarp(slice.e);
    storeStep(slice, words);
    syncWarp(slice.e);
    for (int64_t done = 0; done < kStepDepth; done += tiles.shape.depth)
      addProducts(tiles, slice.scratch, unit, position, done, results);
  }
  slice.release(0);
  sums.clear();
  for (mlir::Value result : results)
    append_range(sums, tiles.matrices.getElements(result));
}

std::unique_ptr<Engine> createCooperativeHalfEngine() {
  return std::make_unique<CooperativeHalfEngine>();
}

} // namespace bquant
