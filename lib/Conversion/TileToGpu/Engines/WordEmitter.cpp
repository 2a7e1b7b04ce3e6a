//===- WordEmitter.cpp - Runs a word program on one row -------------------===//

#include "WordEmitter.h"

#include "bquant/Emit/Gpu.h"
#include "bquant/Emit/Numbers.h"

using namespace mlir;

namespace bquant {

using Kind = WordOp::Kind;

WordEmitter::WordEmitter(Emitter &e, const Target &target,
                         const DecodePlan &plan, ArrayRef<Word> results,
                         ArrayRef<WordSource> sources, Ptr tables)
    : e(e), target(target), plan(plan), sources(sources), tables(tables) {
  for (Word word : plan.program.getNeeded(results))
    if (const WordOp &op = plan.program[word]; op.kind == Kind::Load)
      words.try_emplace({op.source, op.immediate});
}

/// Loads the word with its neighbours that the slice needs too.
Val WordEmitter::getAlignedWord(unsigned source, int64_t index) {
  if (Val known = words[{source, index}]; known.get())
    return known;
  int64_t alignment = sources[source].alignment;
  int64_t count = std::max<int64_t>(alignment / 4, 1);
  for (; count > 1; count /= 2) {
    int64_t otherHalf = (index & -(count / 2)) ^ (count / 2);
    if (words.lower_bound({source, otherHalf}) !=
        words.lower_bound({source, otherHalf + count / 2}))
      break;
  }
  Ptr start = sources[source].start;
  // Displacements are multiples of 16, so the offset holds any misalignment.
  if (alignment < 4)
    start.offset = start.offset & -4;
  start = start + sources[source].distance;
  int64_t begin = index & -count;
  for (auto [step, word] :
       llvm::enumerate(e.loadWords(start + 4 * begin, count)))
    words[{source, begin + step}] = word;
  return words[{source, index}];
}

/// The bytes from a period's first column to those of a word.
static Val locateWord(const PlaneTile &tile, Val distance, int64_t index) {
  int64_t pitch = tile.wordColumns * tile.pitch;
  return distance / 4 * pitch +
         (distance / 4 + index) / tile.runWords * tile.runGap + index * pitch;
}

/// The word that has this row's cell of a `column` of word `index`.
static Val loadColumn(Emitter &e, const WordSource &source, int64_t index,
                      int64_t column) {
  WordSource::Columns columns = source.columns.value_or(WordSource::Columns());
  const PlaneTile &tile = *columns.tile;
  if (column >= tile.periodColumns)
    return e.i32(0);
  Ptr address = source.start + locateWord(tile, source.distance, index) +
                column * tile.pitch;
  int64_t bytes = columns.loadedBytes;
  if (bytes >= 4)
    return e.loadWords(address, bytes / 4)[columns.first / 32];
  return e.zeroExtend(
      e.load(e.builder.getIntegerType(8 * bytes), address, bytes),
      e.builder.getI32Type());
}

static Val joinHalves(Emitter &e, Val low, Val high, bool takesUpper) {
  return permuteBytes(e, low, high, takesUpper ? 0x7632 : 0x5410);
}

/// The four bytes that hold the cells which come at `place` in each byte of
/// word `index`.
Val WordEmitter::collectBytes(const WordSource &source, int64_t index,
                              int64_t place) {
  WordSource::Columns columns = source.columns.value_or(WordSource::Columns());
  const PlaneTile &tile = *columns.tile;
  int64_t perByte = 8 / columns.bits, byte = columns.first / 8 % 4;
  if (tile.loadsMatrices && source.servedDistance) {
    Vals pairs = loadMatrices(
        e,
        columns.served + locateWord(tile, *source.servedDistance, index) +
            place / 2 * 2 * tile.pitch,
        std::min<int64_t>(2 * perByte, 4), /*transposed=*/true);
    return permuteBytes(e, pairs[place % 2 * 2], pairs[place % 2 * 2 + 1],
                        byte == 0 ? 0x6420 : 0x7531);
  }
  auto interleave = [&](int64_t column) {
    Val low = loadColumn(e, source, index, column);
    if (tile.periodColumns <= column + perByte && columns.loadedBytes == 1)
      return low;
    return permuteBytes(e, low, loadColumn(e, source, index, column + perByte),
                        byte < 2 ? 0x5140 : 0x7362);
  };
  Val bytes = interleave(place);
  if (tile.periodColumns > place + 2 * perByte || byte % 2 != 0)
    bytes =
        joinHalves(e, bytes, interleave(place + 2 * perByte), byte % 2 != 0);
  return bytes;
}

/// The rows that share loads also share all but the last permute, which LLVM
/// then emits once.
Val WordEmitter::collectWord(const WordSource &source, int64_t index) {
  WordSource::Columns columns = source.columns.value_or(WordSource::Columns());
  int64_t bits = columns.bits, byte = columns.first / 8 % 4,
          count = columns.tile->periodColumns;
  if (bits == 32 || (count == 1 && bits >= 8))
    return loadColumn(e, source, index, 0) >> (8 * byte);
  if (bits == 16) {
    Val low = loadColumn(e, source, index, 0);
    return joinHalves(e, low, loadColumn(e, source, index, 1), byte != 0);
  }
  // Cells of less than a byte are cut out of four bytes at a time.
  Val word = 0;
  for (int64_t place : llvm::seq(std::min(8 / bits, count))) {
    Val bytes = collectBytes(source, index, place);
    if (bits < 8)
      bytes = (bytes >> (columns.shift + columns.first % 8)) &
              (((1 << bits) - 1) * int64_t{0x01010101});
    word = word | (bytes << (place * bits));
  }
  return word;
}

Val WordEmitter::getSourceWord(unsigned source, int64_t index) {
  const WordSource &own = sources[source];
  Val word =
      own.columns ? collectWord(own, index) : getAlignedWord(source, index);
  if (!own.columns && own.alignment < 4)
    word = funnelShift(e, word, getAlignedWord(source, index + 1),
                       own.start.offset * 8);
  if (!own.validBytes)
    return word;
  // Zeros decode to finite numbers, unlike whatever follows the row.
  Val bytes = max(*own.validBytes - own.distance - 4 * index, 0);
  return e.select(bytes >= 4, word, word & ((e.i32(1) << (bytes % 4 * 8)) - 1));
}

Val WordEmitter::decode(Encoding encoding, Val bits, unsigned width) {
  if (encoding != Encoding::E4M3 || !target.hasFp8Convert)
    return e.asI32(emitDecode(e, encoding, bits, width));
  Val pair = e.bitcast(convertE4M3Pair(e, bits),
                       VectorType::get(2, e.builder.getF16Type()));
  return e.asI32(e.toF32(e.getElements(pair).front()));
}

Val WordEmitter::emit(const WordOp &op) {
  Vals in;
  for (Word operand : op.getOperands())
    in.push_back(get(operand));
  // One instruction masks and merges, but takes only one constant.
  if (op.kind == Kind::Or || op.kind == Kind::Xor)
    if (std::optional<uint32_t> constant =
            plan.program.getConstant(op.operands[1]);
        constant && plan.program[op.operands[0]].kind == Kind::And)
      in[1] = keepInRegister(e, *constant);
  switch (op.kind) {
  case Kind::Constant:
    return e.i32(op.immediate);
  case Kind::Load:
    return getSourceWord(op.source, op.immediate);
  case Kind::OwnCopy:
    // Opaque, or LLVM would add it apart from the mask that merges it for free.
    return keepInRegister(e, 0) ^ (getThreadIndex(e) % op.immediate * 4);
  case Kind::Lookup: {
    unsigned bytes = plan.program.getViews()[op.source].entryBytes;
    Val entry = e.load(e.builder.getIntegerType(8 * bytes),
                       tables + plan.views[op.source].offset + in[0], bytes);
    return e.zeroExtend(entry, e.builder.getI32Type());
  }
  case Kind::ShiftLeft:
    return in[0] << op.immediate;
  case Kind::ShiftRight:
    return op.immediate == 16 ? getHighHalf(e, in[0]) : in[0] >> op.immediate;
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
    if (std::optional<uint32_t> table =
            plan.program.getConstant(op.operands[0]))
      in[0] = keepInRegister(e, *table);
    return permuteBytes(e, in[0], in[1], in[2]);
  case Kind::Choose:
    // LLVM would make two masks of a known one, and two instructions.
    if (std::optional<uint32_t> mask = plan.program.getConstant(op.operands[2]))
      in[2] = keepInRegister(e, *mask);
    return ((in[0] ^ in[1]) & in[2]) ^ in[0];
  case Kind::Dot:
    return dotBytes(e, in[0], Signedness::Unsigned, in[1], Signedness::Unsigned,
                    in[2]);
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
  case Kind::FloatMulAdd:
    return e.asI32(e.fma(e.asF32(in[0]), e.asF32(in[1]), e.asF32(in[2])));
  case Kind::Parameter:
    return parameters[op.immediate];
  case Kind::Input:
    return inputs[op.immediate];
  case Kind::Slide:
    return funnelShift(e, in[0], in[1], in[2]);
  }
  llvm_unreachable("unknown operation");
}

Val WordEmitter::get(Word word) {
  if (Val known = values.lookup(word); known.get())
    return known;
  Val result = emit(plan.program[word]);
  return values[word] = result;
}

} // namespace bquant
