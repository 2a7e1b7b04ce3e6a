//===- SliceDecoder.cpp - A row's slice, as an engine's operands ----------===//

#include "SliceDecoder.h"

#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "bquant/Emit/Gpu.h"
#include <numeric>

using namespace mlir;

namespace bquant {

/// See `packWeights`, which has no room for huge or infinite codes.
static bool canPackWeights(const Geometry &geometry) {
  return geometry.target.vulkan &&
         (geometry.arithmetic.scaling == Scaling::Exact ||
          (geometry.plan->kind == CodeKind::BiasedBytes &&
           getPrecision(geometry.getFormat()).largest <= 0x1p100));
}

SliceDecoder::SliceDecoder(Emitter &e, const Geometry &geometry,
                           WordEmitter words)
    : e(e), geometry(geometry), plan(geometry.sliceFacts->shared.plan),
      words(std::move(words)), packsWeights(canPackWeights(geometry)) {}

static Type getPairType(Type type) { return VectorType::get(2, type); }

Val SliceDecoder::getScale(int64_t position) {
  if (plan.scales.empty())
    return {};
  return e.asF32(words.get(plan.scales[position / plan.segment]));
}

Val SliceDecoder::getOffset(int64_t position) {
  if (plan.offsets.empty())
    return {};
  return e.asF32(words.get(plan.offsets[position / plan.segment]));
}

Val SliceDecoder::getCodeWord(int64_t position) {
  return words.get(plan.codes[position / plan.getCodesPerWord()]);
}

Val SliceDecoder::getBias(int64_t position) {
  if (plan.zeros.empty())
    return e.i32(plan.bias);
  return words.get(plan.zeros[position / plan.segment]) + plan.bias;
}

/// Two codes of a float type of at most 16 bits, as a vector of the narrowest
/// half type that holds them.
Val SliceDecoder::getNarrowFloatCodes(int64_t position) {
  Type halves = getPairType(e.builder.getF16Type());
  Val word = getCodeWord(position);
  if (plan.getCodesPerWord() == 2) {
    if (plan.kind == CodeKind::BF16Pair)
      halves = getPairType(e.builder.getBF16Type());
    Val pair = e.bitcast(word, halves);
    if (plan.halfFactor == 1)
      return pair;
    Val factor = e.f32(plan.halfFactor);
    return pair * e.convert(e.makeVector({factor, factor}), halves);
  }
  if (plan.kind == CodeKind::E2M1Nibbles)
    return e.bitcast(convertE2M1Pair(e, word >> (position % 8 * 4)), halves);
  if (geometry.target.hasFp8Convert)
    return e.bitcast(convertE4M3Pair(e, word >> (position % 4 * 8)), halves);

  Val high = permuteBytes(e, word, 0, position % 4 == 0 ? 0x1404 : 0x3424);
  Val magnitudes = high & 0x7F007F00;
  // Only the NaN code carries into the sign, and so fills the f16's exponent.
  Val nans = (magnitudes + 0x01000100) & 0x80008000;
  Val bits = ((magnitudes | nans) >> 1) | (high & 0x80008000);
  return e.bitcast(bits, halves) * 256;
}

Val SliceDecoder::getFloatCode(int64_t position) {
  if (plan.kind == CodeKind::Float)
    return e.asF32(getCodeWord(position));
  if (plan.kind != CodeKind::BiasedBytes)
    return e.toF32(
        e.getElements(getNarrowFloatCodes(position & -2))[position % 2]);
  // A byte in the lowest bits of 2^23 is added to it.
  Val sum = permuteBytes(e, getCodeWord(position),
                         keepInRegister(e, 0x4B000000), 0x7440 + position % 4);
  return e.asF32(sum) - e.toF32(getBias(position) + (1 << 23));
}

Val SliceDecoder::getHalfCodes(int64_t position, Type type) {
  Type pair = getPairType(type);
  if (plan.kind == CodeKind::BiasedBytes) {
    // As above, with the power of two whose lowest bit counts 1.
    int64_t base = type.isF16() ? 1024 : 128;
    if (plan.hasBytesBelow(base)) {
      Val sums = permuteBytes(e, getCodeWord(position),
                              keepInRegister(e, type.isF16() ? 0x64 : 0x43),
                              position % 4 == 0 ? 0x4140 : 0x4342);
      if (plan.zeros.empty())
        return e.bitcast(sums, pair) - (base + plan.bias);
      return e.bitcast(sums, pair) -
             e.bitcast((getBias(position) + (type.isF16() ? 0x6400 : 0x4300)) *
                           0x10001,
                       pair);
    }
  } else if (plan.kind != CodeKind::Float &&
             type.isBF16() == (plan.kind == CodeKind::BF16Pair)) {
    return getNarrowFloatCodes(position);
  }
  Val low = getFloatCode(position);
  return e.convert(e.makeVector({low, getFloatCode(position + 1)}), pair);
}

/// Vulkan's conversions may truncate, so weights are rounded before: a sum with
/// 2^16 times as much keeps only the bits of a bf16.
static Val packWeights(Emitter &e, const Geometry &geometry, Vals weights) {
  if (geometry.arithmetic.operand == OperandType::F16)
    return e.wrap(e.create<PackF16Op>(weights[0].get(), weights[1].get()));
  if (geometry.arithmetic.scaling != Scaling::Exact)
    for (Val &weight : weights)
      weight =
          e.fma(weight, e.f32(-0x1p16), e.fma(weight, e.f32(0x1p16), weight));
  return e.asI32(weights[0]) >> 16 | e.asI32(weights[1]);
}

Val SliceDecoder::getHalfWeights(int64_t position, Type type) {
  Val scale = getScale(position);
  if (geometry.scalesHalves() ||
      (!scale.get() && geometry.arithmetic.scalesHalves() &&
       plan.getCodesPerWord() == 2)) {
    Val codes = getHalfCodes(position, type);
    if (!scale.get())
      return codes;
    return codes * e.convert(e.makeVector({scale, scale}), codes.getType());
  }
  if (geometry.splitsScales()) {
    // The lesser product is exact, or errs by far less than a bf16 can tell.
    Val codes = getHalfCodes(position, type);
    auto &[high, low] = scaleParts[position / plan.segment];
    if (!high.get()) {
      high = e.convert(e.makeVector({scale, scale}), codes.getType());
      Val rest = scale - e.toF32(e.getElements(high).front());
      low = e.convert(e.makeVector({rest, rest}), codes.getType());
    }
    return e.fma(codes, high, codes * low);
  }
  Val offset = getOffset(position);
  // A byte below 128 in the top of 128's fraction is added to it. The offset
  // takes that back, to far less than a bf16 can tell.
  bool isCarried = plan.kind == CodeKind::BiasedBytes &&
                   plan.largestByte < 128 && scale.get() &&
                   geometry.scalePrecision.largest <= 0x1p100;
  if (isCarried)
    offset = e.fma(scale, e.toF32(-128 - getBias(position)),
                   offset.get() ? offset : e.f32(0));
  Vals weights;
  for (int64_t own : {position, position + 1}) {
    Val code = isCarried ? e.asF32(permuteBytes(e, getCodeWord(own),
                                                keepInRegister(e, 0x43000000),
                                                0x7044 + own % 4 * 0x100))
                         : getFloatCode(own);
    if (scale.get())
      weights.push_back(offset.get() ? e.fma(code, scale, offset)
                                     : code * scale);
    else
      weights.push_back(offset.get() ? code + offset : code);
  }
  if (packsWeights)
    return packWeights(e, geometry, weights);
  return e.convert(e.makeVector(weights), getPairType(type));
}

Val SliceDecoder::getOperands(int64_t position) {
  auto [operand, scaling, roundsCodes] = geometry.arithmetic;
  if (operand == OperandType::Int8)
    return getCodeWord(position);
  if (Val known = operands.lookup(position); known.get())
    return known;
  Type half = operand == OperandType::F16 ? Type(e.builder.getF16Type())
                                          : e.builder.getBF16Type();
  Val value;
  if (operand == OperandType::F32)
    value = getFloatCode(position);
  else if (scaling == Scaling::BySegment)
    value = getHalfCodes(position, half);
  else
    value = getHalfWeights(position, half);
  return operands[position] = e.asI32(value);
}

static Val pick(Emitter &e, Val part, ArrayRef<uint32_t> values) {
  uint32_t step = values.size() > 1 ? values[1] - values[0] : 0;
  auto isOnLine = [&](uint32_t i) { return values[i] == values[0] + i * step; };
  if (llvm::all_of(llvm::seq<uint32_t>(values.size()), isOnLine))
    return part * step + values[0];
  Val value = e.i32(values[0]);
  for (int64_t i : llvm::seq<int64_t>(1, std::ssize(values)))
    if (values[i] != values[i - 1])
      value = e.select(part >= i, values[i], value);
  return value;
}

/// Branches on `part` to compute what the slices do not share, for all rows.
static Vals emitInputs(Emitter &e, const Geometry &geometry, Val part,
                       int64_t first, int64_t end,
                       ArrayRef<SmallVector<WordSource, 2>> rows, Ptr tables) {
  ArrayRef<std::vector<Word>> all = geometry.sliceFacts->shared.inputs;
  int64_t lanes = geometry.schedule.segmentLanes;
  int64_t middle = (first + end) / 2;
  // Lanes of one warp part last, if at all.
  if (end - first > lanes)
    middle -= middle % lanes;
  auto emitLower = [&] {
    return emitInputs(e, geometry, part, first, middle, rows, tables);
  };
  auto emitUpper = [&] {
    return emitInputs(e, geometry, part, middle, end, rows, tables);
  };
  if (!llvm::all_equal(all.slice(first, end - first))) {
    // The lanes of one warp would take each branch in turn, and wait for its
    // loads. A few words are better computed in every way.
    constexpr size_t kMostSelected = 8;
    if (!geometry.traits.sharesPeriods ||
        end - first > geometry.schedule.depthLanes ||
        all.front().size() > kMostSelected)
      return e.choose(part < middle, emitLower, emitUpper);
    Vals inputs = emitLower();
    for (auto [lower, upper] : llvm::zip_equal(inputs, emitUpper()))
      lower = e.select(part < middle, lower, upper);
    return inputs;
  }
  ArrayRef<Word> wanted = all[first];
  Vals inputs;
  for (ArrayRef<WordSource> planes : rows) {
    WordEmitter words(e, geometry.target, *geometry.plan, wanted, planes,
                      tables);
    for (Word word : wanted)
      inputs.push_back(words.get(word));
  }
  return inputs;
}

std::vector<SliceDecoder>
decodeSlices(Emitter &e, const Geometry &geometry, Val part, Val servedPart,
             ArrayRef<SmallVector<WordSource, 2>> rows, Ptr tables) {
  const SharedSlice &shared = geometry.sliceFacts->shared;
  Vals parameters, distances, inputs;
  for (ArrayRef<uint32_t> values : shared.parameters)
    parameters.push_back(pick(e, part, values));
  for (const SharedSlice::Source &source : shared.sources)
    distances.push_back(pick(e, part, source.distances) * 4);
  size_t inputCount = shared.inputs.front().size();
  if (inputCount != 0)
    inputs = emitInputs(e, geometry, part, 0, std::ssize(shared.inputs), rows,
                        tables);

  std::vector<SliceDecoder> decoders;
  for (auto [row, planes] : llvm::enumerate(rows)) {
    SmallVector<WordSource> sources;
    for (auto [source, distance] : llvm::zip_equal(shared.sources, distances)) {
      WordSource &moved = sources.emplace_back(planes[source.plane]);
      moved.distance = distance;
      if (geometry.planes[source.plane].loadsMatrices)
        moved.servedDistance = pick(e, servedPart, source.distances) * 4;
      for (int64_t words : source.distances)
        moved.alignment = std::gcd(moved.alignment, 4 * words);
    }
    WordEmitter words(e, geometry.target, shared.plan,
                      shared.plan.getResults(0, geometry.schedule.slice),
                      sources, tables);
    words.parameters = parameters;
    words.inputs = Vals(ArrayRef(inputs).slice(row * inputCount, inputCount));
    decoders.emplace_back(e, geometry, std::move(words));
  }
  return decoders;
}

} // namespace bquant
