//===- CooperativeByteEngine.cpp - int8 cooperative matrices --------------===//
//
// Vulkan does not say which elements of a matrix a lane holds. So scales are
// loaded as matrices too, whose stride of zero repeats a row or a column, and
// each lane meets those of its own elements.
//
//===----------------------------------------------------------------------===//

#include "Cooperative.h"
#include "SegmentScaler.h"

using namespace llvm;

namespace bquant {

/// The elements of each row that pass through the scratch memory together.
static constexpr int64_t kStepDepth = 32;
/// A driver starts as many products as it can, and has then no registers for
/// the sums of a wide tile. So its columns are parted into bands.
static constexpr int64_t kWidestWhole = 64, kBandColumns = 32;

namespace {
/// A warp's scratch memory: the codes of its rows, then their scales.
struct Exchange {
  explicit Exchange(const Geometry &geometry)
      : shape(geometry.target.vulkan->needs.int8),
        rows(geometry.getOwnRows() * kWarpSize),
        segment(geometry.plan->segment), segments(kStepDepth / segment),
        segmentBytes(std::max<int64_t>(segment, shape.depth)),
        segmentPitch(segment == 16 ? segment : segmentBytes),
        rowBytes((segments - 1) * segmentPitch + segmentBytes),
        pitch(rowBytes | 16), fields(!geometry.plan->scales.empty() +
                                     !geometry.plan->offsets.empty()) {}

  /// Of all rows, the scales or the offsets of a segment.
  int64_t getFieldOffset(int64_t index) const {
    return rows * (pitch + 4 * index);
  }
  int64_t getBytes() const { return getFieldOffset(segments * fields); }

  bquant_matrix_shape shape;
  int64_t rows, segment, segments;
  /// A segment that is shorter than a matrix is padded with zeros, so that it
  /// meets only its own activations.
  int64_t segmentBytes;
  /// Two halves of a step share the zeros between them.
  int64_t segmentPitch, rowBytes;
  /// An odd number of pieces keeps eight rows in different banks.
  int64_t pitch;
  int64_t fields;
};

class CooperativeProduct : CooperativeTiles {
public:
  explicit CooperativeProduct(Slice &slice)
      : CooperativeTiles(slice.e, slice.geometry, slice.lane),
        exchange(geometry) {}

  void multiply(Slice &slice, Vals &sums);

private:
  /// One segment of a tile of rows.
  struct Weights {
    SmallVector<mlir::Value, 2> codes;
    /// For each of the lane's elements.
    SmallVector<SegmentScaler> scalers;
  };

  /// For each segment of a step, and each tile of rows.
  using Step = SmallVector<SmallVector<Weights, 4>, 2>;
  using Activations = SmallVector<mlir::Value, 2>;

  void storeStep(Slice &slice, int64_t position);
  Weights loadWeights(Ptr scratch, int64_t row, int64_t segment);
  Activations loadActivations(Ptr unit, int64_t position, int64_t column);
  /// `sums` start with those of `column`.
  void multiplySegment(ArrayRef<Weights> weights, const Activations &codes,
                       Ptr unit, int64_t position, int64_t column,
                       MutableArrayRef<Val> sums);
  /// Leaves the columns from `first` to `end` out unless `isNeeded`.
  void multiplyBand(const Step &weights, Ptr unit, int64_t position,
                    int64_t first, int64_t end, Val isNeeded, Vals &sums);
  bool branchesOnBands() const;

  Exchange exchange;
};
} // namespace

void CooperativeProduct::storeStep(Slice &slice, int64_t position) {
  for (int64_t own : seq(std::ssize(slice.rows))) {
    SliceDecoder &decoder = slice.rows[own];
    Vals words(exchange.rowBytes / 4, e.i32(0)), fields;
    for (int64_t first = 0; first < kStepDepth; first += exchange.segment) {
      int64_t start = first / exchange.segment * exchange.segmentPitch +
                      first % exchange.segmentBytes;
      for (int64_t byte = 0; byte < exchange.segment; byte += 4)
        words[(start + byte) / 4] =
            decoder.getOperands(position + first + byte);
      for (Val field : {decoder.getScale(position + first),
                        decoder.getOffset(position + first)})
        if (field.get())
          fields.push_back(field);
    }
    Ptr row = slice.scratch + lane * exchange.pitch +
              own * kWarpSize * exchange.pitch;
    for (int64_t word = 0; word < std::ssize(words); word += 4)
      e.storeWords(ArrayRef(words).slice(word, 4), row + 4 * word);
    for (int64_t index : seq(std::ssize(fields)))
      e.store(fields[index],
              slice.scratch + lane * 4 +
                  (exchange.getFieldOffset(index) + own * kWarpSize * 4),
              4);
  }
}

auto CooperativeProduct::loadWeights(Ptr scratch, int64_t row, int64_t segment)
    -> Weights {
  Weights weights;
  Ptr codes = scratch + firstRow * exchange.pitch +
              (row * exchange.pitch + segment * exchange.segmentPitch);
  for (int64_t byte = 0; byte < exchange.segmentBytes; byte += shape.depth)
    weights.codes.push_back(matrices.loadRows(codes + byte, exchange.pitch));
  int64_t index = segment * exchange.fields;
  auto loadField = [&](ArrayRef<Word> planned) {
    if (planned.empty())
      return Vals(matrices.getLength());
    return matrices.spreadOverRows(
        scratch + firstRow * 4 + (exchange.getFieldOffset(index++) + row * 4));
  };
  Vals scales = loadField(geometry.plan->scales),
       offsets = loadField(geometry.plan->offsets);
  for (auto [scale, offset] : zip_equal(scales, offsets))
    weights.scalers.emplace_back(e, geometry, scale, offset);
  return weights;
}

auto CooperativeProduct::loadActivations(Ptr unit, int64_t position,
                                         int64_t column) -> Activations {
  const PackedLayout &layout = geometry.packed;
  Activations activations;
  for (int64_t done = 0; done < exchange.segmentBytes; done += shape.depth)
    activations.push_back(matrices.loadColumns(
        unit + layout.getOperandOffset(position - position % shape.depth + done,
                                       column, 0),
        layout.pieceBytes + layout.pieceGap));
  return activations;
}

void CooperativeProduct::multiplySegment(ArrayRef<Weights> weights,
                                         const Activations &codes, Ptr unit,
                                         int64_t position, int64_t column,
                                         MutableArrayRef<Val> sums) {
  const PackedLayout &layout = geometry.packed;
  auto loadField = [&](Val field) {
    return matrices.spreadOverColumns(
        unit + layout.getFieldOffset(position, column, field, 0));
  };
  Vals scales = loadField(0), totals;
  if (layout.hasSums)
    totals = loadField(layout.getSumField(position));
  for (int64_t tile : seq(std::ssize(weights))) {
    Vals dots = matrices.multiply(weights[tile].codes, codes,
                                  SegmentScaler::getStart(e, geometry));
    for (int64_t i : seq(matrices.getLength())) {
      Val &sum = sums[locateSums(tile, 0) + i];
      sum = weights[tile].scalers[i].add(sum, dots[i], scales[i],
                                         [&] { return totals[i]; });
    }
  }
}

void CooperativeProduct::multiplyBand(const Step &weights, Ptr unit,
                                      int64_t position, int64_t first,
                                      int64_t end, Val isNeeded, Vals &sums) {
  // Before the branch, so that they overlap the last band's products.
  SmallVector<Activations> loaded;
  for (int64_t column = first; column < end; column += shape.columns)
    for (int64_t done = 0; done < kStepDepth; done += exchange.segment)
      loaded.push_back(loadActivations(unit, position + done, column));
  MutableArrayRef<Val> own = MutableArrayRef(sums).slice(
      locateSums(0, first), locateSums(0, end - first));
  auto addProducts = [&] {
    Vals next(own);
    const Activations *codes = loaded.begin();
    for (int64_t column = first; column < end; column += shape.columns)
      for (int64_t segment : seq(exchange.segments))
        multiplySegment(
            weights[segment], *codes++, unit,
            position + segment * exchange.segment, column,
            MutableArrayRef(next).drop_front(locateSums(0, column - first)));
    return next;
  };
  copy(e.choose(isNeeded, addProducts, [&] { return Vals(own); }), own.begin());
}

/// A branch holds a band's arithmetic together, where a barrier holds only its
/// loads. But it takes registers, which a slice of several steps has to spare
/// only if each sum is scaled just once in a step.
bool CooperativeProduct::branchesOnBands() const {
  return geometry.schedule.slice == kStepDepth ||
         (exchange.segments == 1 && !geometry.packed.hasSums &&
          !geometry.plan->pendingUnit);
}

void CooperativeProduct::multiply(Slice &slice, Vals &sums) {
  Ptr unit = slice.acquire(0);
  int64_t columns = geometry.packed.columns,
          band = columns > kWidestWhole ? kBandColumns : columns;
  for (int64_t position = 0; position < geometry.schedule.slice;
       position += kStepDepth) {
    syncWarp(e);
    storeStep(slice, position);
    syncWarp(e);
    Step weights(exchange.segments);
    for (int64_t segment : seq(exchange.segments))
      for (int64_t row : tileRows)
        weights[segment].push_back(loadWeights(slice.scratch, row, segment));
    for (int64_t first = 0; first < columns; first += band) {
      Val isNeeded =
          first != 0 && branchesOnBands() ? first < slice.columns : Val(1);
      if (first != 0 && isNeeded.getConstant())
        syncWarp(e);
      multiplyBand(weights, unit, position, first,
                   std::min(first + band, columns), isNeeded, sums);
    }
  }
  slice.release(0);
}

namespace {
class CooperativeByteEngine : public CooperativeEngine {
public:
  CooperativeByteEngine()
      : CooperativeEngine(EngineKind::MmaInt8, kStepDepth,
                          /*rowRegisters=*/32) {}

  Expected<Arithmetic> getArithmetic(const Product &product) const override {
    return getIntegerArithmetic(product);
  }

  Error planOperands(Geometry &geometry, GeometryCache &cache) const override {
    if (Error error = CooperativeEngine::planOperands(geometry, cache))
      return error;
    geometry.engineScratchBytes = Exchange(geometry).getBytes();
    return Error::success();
  }

  int64_t estimateRegisters(const Geometry &geometry) const override {
    return 36 + geometry.getSumCount() + 24 * geometry.getOwnRows();
  }

  SliceCost estimateSlice(const Geometry &geometry) const override {
    DecodedSliceCost cost(geometry);
    Exchange exchange(geometry);
    // Of 16 rows, 8 columns and 32 bytes.
    double words =
               cost.segments * static_cast<double>(exchange.segmentBytes) / 4,
           products = words / 8 * cost.columns / 4,
           fields = cost.segments * static_cast<double>(exchange.fields);
    cost.rowInstructions += words + 5 * fields + products;
    cost.rowWavefronts += 2 * words + 5 * fields;
    cost.tensorCycles = cost.rows * products * kMmaCycles;
    cost.loads = cost.columns / 8 *
                 (words / 8 + cost.segments * (1 + geometry.packed.hasSums));
    cost.loadWavefronts = geometry.packed.pieceGap ? 1.5 : 2.5;
    return cost.getTotal();
  }

  void multiply(Slice &slice, Vals &sums) const override {
    CooperativeProduct(slice).multiply(slice, sums);
  }
};
} // namespace

std::unique_ptr<Engine> createCooperativeByteEngine() {
  return std::make_unique<CooperativeByteEngine>();
}

} // namespace bquant
