//===- SliceDecoder.cpp - Runs a plan on one row --------------------------===//

#include "SliceDecoder.h"

#include "bquant/Emit/Gpu.h"
#include "bquant/Emit/Numbers.h"

using namespace mlir;

namespace bquant {

using Kind = WordOp::Kind;

SliceDecoder::SliceDecoder(Emitter &e, const Geometry &geometry, int64_t first,
                           ArrayRef<PeriodSource> sources, Ptr tables)
    : e(e), geometry(geometry), plan(*geometry.plan), first(first),
      sources(sources), tables(tables) {
  for (Word word :
       plan.program.getNeeded(plan.getResults(first, geometry.schedule.slice)))
    if (const WordOp &op = plan.program[word]; op.kind == Kind::Load)
      words.try_emplace({op.source, op.immediate});
}

/// Loads the word with its neighbours that the slice needs too.
Val SliceDecoder::getAlignedWord(unsigned plane, int64_t index) {
  if (Val known = words[{plane, index}]; known.get())
    return known;
  int64_t alignment = geometry.planes[plane].periodAlignment;
  int64_t count = std::max<int64_t>(alignment / 4, 1);
  for (; count > 1; count /= 2) {
    int64_t otherHalf = (index & -(count / 2)) ^ (count / 2);
    if (words.lower_bound({plane, otherHalf}) !=
        words.lower_bound({plane, otherHalf + count / 2}))
      break;
  }
  Ptr start = sources[plane].start;
  // Displacements are multiples of 16, so the offset holds any misalignment.
  if (alignment < 4)
    start.offset = start.offset & -4;
  int64_t begin = index & -count;
  for (auto [step, word] : llvm::enumerate(loadWords(e, start + 4 * begin, count)))
    words[{plane, begin + step}] = word;
  return words[{plane, index}];
}

Val SliceDecoder::getPeriodWord(unsigned plane, int64_t index) {
  const PeriodSource &source = sources[plane];
  Val word = getAlignedWord(plane, index);
  if (geometry.planes[plane].periodAlignment < 4)
    word = funnelShift(e, word, getAlignedWord(plane, index + 1),
                       source.start.offset * 8);
  if (!source.validBytes)
    return word;
  // Zeros decode to finite numbers, unlike whatever follows the row.
  Val bytes = max(*source.validBytes - 4 * index, 0);
  return e.select(bytes >= 4, word, word & ((e.i32(1) << (bytes % 4 * 8)) - 1));
}

static Type getPairType(Type type) { return VectorType::get(2, type); }

Val SliceDecoder::decode(Encoding encoding, Val bits, unsigned width) {
  if (encoding != Encoding::E4M3 || !geometry.target.hasFp8Convert)
    return e.asI32(emitDecode(e, encoding, bits, width));
  Val pair = e.bitcast(convertE4M3Pair(e, bits), getPairType(e.builder.getF16Type()));
  return e.asI32(e.toF32(e.getElements(pair).front()));
}

Val SliceDecoder::emit(const WordOp &op) {
  Vals in;
  for (Word operand : op.getOperands())
    in.push_back(getResult(operand));
  switch (op.kind) {
  case Kind::Constant:
    return e.i32(op.immediate);
  case Kind::Load:
    return getPeriodWord(op.source, op.immediate);
  case Kind::Lookup: {
    unsigned bytes = plan.program.getViews()[op.source].entryBytes;
    Val entry = e.load(e.builder.getIntegerType(8 * bytes),
                       tables + plan.tableOffsets[op.source] + in[0], bytes);
    return e.zeroExtend(entry, e.builder.getI32Type());
  }
  case Kind::ShiftLeft:
    return in[0] << op.immediate;
  case Kind::ShiftRight:
    return in[0] >> op.immediate;
  case Kind::Funnel:
    return funnelShift(e, in[0], in[1], op.immediate);
  case Kind::And:
    return in[0] & in[1];
  case Kind::Or:
    return in[0] | in[1];
  case Kind::Xor:
    return in[0] ^ in[1];
  case Kind::Add:
    return in[0] + in[1];
  case Kind::Sub:
    return in[0] - in[1];
  case Kind::Mul:
    return in[0] * in[1];
  case Kind::Permute:
    if (std::optional<uint32_t> table = plan.program.getConstant(op.operands[0]))
      in[0] = keepInRegister(e, *table);
    return permuteBytes(e, in[0], in[1], in[2]);
  case Kind::Decode:
    return decode(static_cast<Encoding>(op.source), in[0], op.immediate);
  case Kind::ToFloat:
    return e.asI32(e.toF32(in[0]));
  case Kind::FloatAdd:
    return e.asI32(e.asF32(in[0]) + e.asF32(in[1]));
  case Kind::FloatSub:
    return e.asI32(e.asF32(in[0]) - e.asF32(in[1]));
  case Kind::FloatMul:
    return e.asI32(e.asF32(in[0]) * e.asF32(in[1]));
  }
  llvm_unreachable("unknown operation");
}

Val SliceDecoder::getResult(Word word) {
  if (Val known = results.lookup(word); known.get())
    return known;
  Val result = emit(plan.program[word]);
  return results[word] = result;
}

Val SliceDecoder::getScale(int64_t position) {
  if (plan.scales.empty())
    return {};
  return e.asF32(getResult(plan.scales[(first + position) / plan.segment]));
}

Val SliceDecoder::getOffset(int64_t position) {
  if (plan.offsets.empty())
    return {};
  return e.asF32(getResult(plan.offsets[(first + position) / plan.segment]));
}

Val SliceDecoder::getCodeWord(int64_t position) {
  return getResult(plan.codes[(first + position) / plan.getCodesPerWord()]);
}

/// Two codes of a float type of at most 16 bits, as a vector of the narrowest
/// half type that holds them.
Val SliceDecoder::getNarrowFloatCodes(int64_t position) {
  Type halves = getPairType(e.builder.getF16Type());
  Val word = getCodeWord(position);
  if (plan.kind == CodeKind::BF16Pair)
    return e.bitcast(word, getPairType(e.builder.getBF16Type()));
  if (plan.kind == CodeKind::F16Pair)
    return e.bitcast(word, halves);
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
    return e.toF32(e.getElements(getNarrowFloatCodes(position & -2))[position % 2]);
  // A byte in the lowest bits of 2^23 is added to it.
  Val sum = permuteBytes(e, getCodeWord(position), keepInRegister(e, 0x4B000000), 0x7440 + position % 4);
  return e.asF32(sum) - ((1 << 23) + plan.bias);
}

Val SliceDecoder::getHalfCodes(int64_t position, Type type) {
  Type pair = getPairType(type);
  if (plan.kind == CodeKind::BiasedBytes) {
    // As above, with the power of two whose lowest bit counts 1.
    int64_t base = type.isF16() ? 1024 : 128;
    if (plan.largestByte < base) {
      Val sums = permuteBytes(e, getCodeWord(position), keepInRegister(e, type.isF16() ? 0x64 : 0x43),
                              position % 4 == 0 ? 0x4140 : 0x4342);
      return e.bitcast(sums, pair) - (base + plan.bias);
    }
  } else if (plan.kind != CodeKind::Float &&
             type.isBF16() == (plan.kind == CodeKind::BF16Pair)) {
    return getNarrowFloatCodes(position);
  }
  Val low = getFloatCode(position);
  return e.convert(e.makeVector({low, getFloatCode(position + 1)}), pair);
}

Val SliceDecoder::getHalfWeights(int64_t position, Type type) {
  Val scale = getScale(position);
  if (geometry.arithmetic.scaling == Scaling::Exact) {
    Val codes = getHalfCodes(position, type);
    if (!scale.get())
      return codes;
    return codes * e.convert(e.makeVector({scale, scale}), codes.getType());
  }
  Val offset = getOffset(position);
  // A byte below 128 in the top of 128's fraction is added to it. The offset takes
  // that back, to far less than a bf16 can tell.
  bool isCarried = plan.kind == CodeKind::BiasedBytes && plan.largestByte < 128 && scale.get() &&
                   geometry.scalePrecision.largest <= 0x1p100;
  if (isCarried)
    offset = e.fma(scale, e.f32(static_cast<double>(-128 - plan.bias)), offset.get() ? offset : e.f32(0));
  Vals weights;
  for (int64_t own : {position, position + 1}) {
    Val code = isCarried ? e.asF32(permuteBytes(e, getCodeWord(own), keepInRegister(e, 0x43000000), 0x7044 + own % 4 * 0x100))
                         : getFloatCode(own);
    if (scale.get())
      weights.push_back(offset.get() ? e.fma(code, scale, offset) : code * scale);
    else
      weights.push_back(offset.get() ? code + offset : code);
  }
  return e.convert(e.makeVector(weights), getPairType(type));
}

Val SliceDecoder::getOperands(int64_t position) {
  auto [operand, scaling] = geometry.arithmetic;
  if (operand == Operand::Int8)
    return getCodeWord(position);
  if (Val known = operands.lookup(position); known.get())
    return known;
  Type half = operand == Operand::F16 ? Type(e.builder.getF16Type())
                                      : e.builder.getBF16Type();
  Val value;
  if (operand == Operand::F32)
    value = getFloatCode(position);
  else if (scaling == Scaling::BySegment)
    value = getHalfCodes(position, half);
  else
    value = getHalfWeights(position, half);
  return operands[position] = e.asI32(value);
}

} // namespace bquant
