//===- ExchangeEngine.cpp - Tensor cores, for many columns ----------------===//
//
// Each lane decodes a row of its own, and the warp turns those rows into
// fragments through its scratch memory. That costs the same for any number of
// columns, and leaves no lane of a tensor core idle.
//
//===----------------------------------------------------------------------===//

#include "Engines.h"

using namespace llvm;

namespace bquant {

namespace {

class ExchangeEngine {
public:
  ExchangeEngine(Slice &slice, Vals &sums)
      : slice(slice), e(slice.e), layout(slice.geometry.packed), sums(sums),
        stepDepth(kStepBytes / getBytes(layout.operand)) {}

  void run();

private:
  /// One instruction takes this much of each row.
  static constexpr int64_t kStepBytes = 32;
  static constexpr int64_t kSteps = Geometry::kExchangeBytes / kStepBytes;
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

auto ExchangeEngine::exchange(int64_t position)
    -> std::array<Fragments, kSteps> {
  constexpr int64_t kPitch = Geometry::kExchangePitch;
  int64_t operandBytes = getBytes(layout.operand);
  syncWarp(e);
  Ptr row = slice.scratch + slice.lane * kPitch;
  for (SliceDecoder &decoder : slice.rows) {
    for (int64_t piece = 0; piece < Geometry::kExchangeBytes; piece += 16) {
      Vals words;
      for (int64_t byte = piece; byte < piece + 16; byte += 4)
        words.push_back(decoder.getOperands(position + byte / operandBytes));
      storeWords(e, words, row + piece);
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
SmallVector<SegmentScaler> ExchangeEngine::shareScalers(int64_t position) {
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

void ExchangeEngine::multiply(const Fragments &weights, Ptr unit,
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

void ExchangeEngine::run() {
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

void multiplyExchanged(Slice &slice, Vals &sums) {
  ExchangeEngine(slice, sums).run();
}

} // namespace bquant
