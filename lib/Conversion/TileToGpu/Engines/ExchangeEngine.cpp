//===- ExchangeEngine.cpp - Tensor cores, for many columns ----------------===//
//
// Each lane decodes a row of its own, and the warp turns those rows into
// fragments through its scratch memory. That costs the same for any number of
// columns, and leaves no lane of a tensor core idle.
//
//===----------------------------------------------------------------------===//

#include "MmaEngine.h"
#include "SegmentScaler.h"

using namespace llvm;

namespace bquant {

/// A row of the buffer through which a warp turns rows into fragments.
static constexpr int64_t kExchangeBytes = 64;
static constexpr int64_t kPitch = kExchangeBytes + 16;

namespace {
class SliceExchange {
public:
  SliceExchange(Slice &slice, Vals &sums)
      : slice(slice), e(slice.e), layout(slice.geometry.packed), sums(sums),
        stepDepth(kStepBytes / getBytes(layout.operand)) {}

  void run();

private:
  /// One instruction takes this much of each row.
  static constexpr int64_t kStepBytes = 32;
  static constexpr int64_t kSteps = kExchangeBytes / kStepBytes;
  /// For each 16 rows, the fragment of one step.
  using Fragments = SmallVector<Vals, 4>;

  std::array<Fragments, kSteps> exchange(int64_t position);
  SmallVector<SegmentScaler> shareScalers(int64_t position);
  void multiply(const Fragments &weights, Ptr unit, int64_t position);

  Slice &slice;
  Emitter &e;
  const PackedLayout &layout;
  Vals &sums;
  int64_t stepDepth;
};

} // namespace

auto SliceExchange::exchange(int64_t position)
    -> std::array<Fragments, kSteps> {

  int64_t operandBytes = getBytes(layout.operand);
  syncWarp(e);
  Ptr row = slice.scratch + slice.lane * kPitch;
  for (SliceDecoder &decoder : slice.rows) {
    for (int64_t piece = 0; piece < kExchangeBytes; piece += 16) {
      Vals words;
      for (int64_t byte = piece; byte < piece + 16; byte += 4)
        words.push_back(decoder.getOperands(position + byte / operandBytes));
      e.storeWords(words, row + piece);
    }
    row = row + kWarpSize * kPitch;
  }
  syncWarp(e);

  Ptr own = slice.scratch + (slice.lane % 16 * kPitch + slice.lane / 16 * 16);
  std::array<Fragments, kSteps> steps;
  for (int64_t step : seq(kSteps))
    for (int64_t tile : seq(2 * std::ssize(slice.rows)))
      steps[step].push_back(
          loadMatrices(e, own + (tile * 16 * kPitch + step * kStepBytes), 4));
  return steps;
}

/// The scalers of the rows whose sums this lane holds.
SmallVector<SegmentScaler> SliceExchange::shareScalers(int64_t position) {
  SmallVector<SegmentScaler> scalers;
  for (SliceDecoder &row : slice.rows)
    for (int64_t first = 0; first < kWarpSize; first += 8) {
      auto fetch = [&](Val value) {
        return value.get() ? shuffleFrom(e, value, slice.lane / 4 + first)
                           : value;
      };
      Val scale = fetch(row.getScale(position));
      scalers.emplace_back(e, slice.geometry, scale,
                           fetch(row.getOffset(position)));
    }
  return scalers;
}

void SliceExchange::multiply(const Fragments &weights, Ptr unit,
                             int64_t position) {
  bool isFolded = slice.geometry.arithmetic.scaling != Scaling::BySegment;
  int64_t depth = isFolded ? stepDepth : layout.segment;
  SmallVector<SmallVector<SegmentScaler>, 2> scalers;
  for (int64_t done = 0; !isFolded && done < stepDepth; done += depth)
    scalers.push_back(shareScalers(position + done));

  position %= layout.span;
  Val ownColumns = slice.lane % 4 * 2;
  UnitReader records(e, layout, unit,
                     unit + ownColumns * (4 * layout.getRecordWords()));
  records.mostRecordWords = 2 * layout.getRecordWords();
  // One load serves 16 columns: lanes 8 to 15 and 24 to 31 give the second
  // half of a step, and the upper 16 the second 8 columns.
  Ptr own =
      unit + layout.getOperandOffset(slice.lane / 8 % 2 * (stepDepth / 2),
                                     slice.lane % 8 + slice.lane / 16 * 8, 0);
  Vals loaded;
  for (int64_t column = 0; column < layout.columns; column += 8) {
    if (column % 16 == 0)
      loaded =
          loadMatrices(e, own + layout.getOperandOffset(position, column, 0),
                       column + 8 < layout.columns ? 4 : 2);
    for (auto [tile, fragment] : enumerate(weights))
      for (int64_t part : seq(stepDepth / depth)) {
        int64_t words = 2 * depth / stepDepth;
        MutableArrayRef<Val> ownSums = MutableArrayRef(sums).slice(
            (tile * layout.columns + column) / 2, 4);
        Vals dots = multiplyFragments(
            e, getMmaInput(slice.geometry),
            ArrayRef(fragment).slice(2 * words * part, 2 * words),
            ArrayRef(loaded).slice(column % 16 / 4 + words * part, words),
            isFolded ? Vals(ownSums)
                     : Vals(4, SegmentScaler::getStart(e, slice.geometry)));
        for (int64_t i : seq<int64_t>(4))
          ownSums[i] = isFolded ? dots[i]
                                : scalers[part][2 * tile + i / 2].add(
                                      ownSums[i], dots[i], records,
                                      position + part * depth, column + i % 2);
      }
  }
}

void SliceExchange::run() {
  int64_t length = slice.geometry.schedule.slice;
  Ptr unit;
  for (int64_t first = 0; first < length; first += kSteps * stepDepth) {
    std::array<Fragments, kSteps> steps = exchange(first);
    if (first % layout.span == 0)
      unit = slice.acquire(first / layout.span);
    for (int64_t step : seq(kSteps))
      multiply(steps[step], unit, first + step * stepDepth);
    if ((first + kSteps * stepDepth) % layout.span == 0)
      slice.release(first / layout.span);
  }
}

namespace {
class ExchangeEngine : public MmaEngine {
public:
  explicit ExchangeEngine(EngineKind kind)
      : MmaEngine(kind, {.usesTensorCores = true,
                         .holdsFragments = true,
                         .takesPieces = true,
                         .mostColumns = 128,
                         .rowRegisters = 32}) {}

  bool serves(GeometryCache &, const Schedule &schedule) const override {
    return schedule.depthLanes == 1;
  }

  Expected<Arithmetic> getArithmetic(const Product &product) const override {
    return isInteger() ? getIntegerArithmetic(product)
                       : getHalfArithmetic(product, InexactWeights::RoundFirst);
  }

  void checkTile(const Geometry &geometry, Rules &rules) const override {
    rules.requireMultiple("tile_columns", geometry.schedule.tileColumns, 8);
    rules.requireMultiple("slice", geometry.schedule.slice,
                          kExchangeBytes /
                              getBytes(geometry.arithmetic.operand));
  }

  Error planOperands(Geometry &geometry, GeometryCache &cache) const override;

  int64_t estimateRegisters(const Geometry &geometry) const override {
    int64_t sums = geometry.getSumCount();
    return scalesFragments(geometry) ? 56 + 3 * sums / 2 : 72 + sums;
  }

  SliceCost estimateSlice(const Geometry &geometry) const override;

  SearchSpace propose(const SearchGoal &goal) const override {
    if (goal.isSelective() && goal.sizes.getMatrixColumns() < 4)
      return {};
    SearchSpace space = proposeWideTiles(goal, /*depthLanes=*/1);
    space.triesLongSlices = true;
    return space;
  }

  void multiply(Slice &slice, Vals &sums) const override {
    SliceExchange(slice, sums).run();
  }

private:
  static bool scalesFragments(const Geometry &geometry) {
    return geometry.arithmetic.scaling == Scaling::BySegment;
  }
};
} // namespace

Error ExchangeEngine::planOperands(Geometry &geometry,
                                   GeometryCache &cache) const {
  // A step of halves is 16 deep, and cannot be scaled in parts.
  if (Error error =
          planDecoding(geometry, cache, scalesFragments(geometry) ? 16 : 32))
    return error;
  if (scalesFragments(geometry) && geometry.plan->segment < 16)
    return createStringError("depth_lanes = 1 needs groups of 16 elements");
  if (geometry.streamsPieces() && !geometry.runsInLockstep()) {
    geometry.packed.span = std::gcd<int64_t>(geometry.schedule.slice, 64);
    geometry.slicePieces = geometry.schedule.slice / geometry.packed.span;
    geometry.activationStages = 4;
  }
  geometry.engineScratchBytes =
      geometry.getStreams() * geometry.warpRows * kPitch;
  return Error::success();
}

SliceCost ExchangeEngine::estimateSlice(const Geometry &geometry) const {
  // For each word that passes between lanes, its wait included.
  constexpr double kExchangeInstructions = 2.6;
  DecodedSliceCost cost(geometry);
  double products = cost.words / 8 * cost.columns / 4;
  cost.rowInstructions +=
      kExchangeInstructions * cost.words + products +
      (scalesFragments(geometry)
           ? 4 * cost.segments * (1 + geometry.packed.hasSums)
           : 0);
  cost.rowWavefronts += 2 * cost.words;
  cost.tensorCycles = cost.rows * products * kMmaCycles;
  cost.loads = cost.columns * (cost.words / 128 + cost.recordWords / 16);
  return cost.getTotal();
}

std::unique_ptr<Engine> createExchangeEngine(EngineKind kind) {
  return std::make_unique<ExchangeEngine>(kind);
}

} // namespace bquant
