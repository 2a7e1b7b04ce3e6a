//===- PackedLayout.cpp - Activations in the order of an engine -----------===//

#include "bquant/Schedule/PackedLayout.h"

#include <numeric>

using namespace llvm;

namespace bquant {

static int64_t getSegmentFields(const PackedLayout &layout) {
  return (layout.weightBias != 0) + layout.hasSums;
}

Val PackedLayout::getBiasField(Val position) const {
  return position % recordSpan / segment * getSegmentFields(*this) + hasScale();
}

Val PackedLayout::getSumField(Val position) const {
  return getBiasField(position) + (weightBias != 0);
}

int64_t PackedLayout::getRecordWords() const {
  return static_cast<int64_t>(PowerOf2Ceil(
      hasScale() + recordSpan / segment * getSegmentFields(*this)));
}

static int64_t getWordsPerLane(const PackedLayout &layout) {
  return layout.span / layout.recordSpan * layout.columns *
         layout.getRecordWords();
}

int64_t PackedLayout::getRecordPieceWords() const {
  return std::gcd(getWordsPerLane(*this), kPieceBytes / 4);
}

static Val toBytes(Val elements, OperandType operand) {
  return operand == OperandType::E2M1 ? elements / 2
                                      : elements * getBytes(operand);
}

int64_t PackedLayout::getOperandBytes() const {
  int64_t bytes = toBytes(span, operand).getConstant().value_or(0);
  return (bytes + bytes / pieceBytes * pieceGap) * columns * lanes;
}

int64_t PackedLayout::getUnitBytes() const {
  if (operand == OperandType::E2M1)
    return getOperandBytes() +
           (hasScaleAtoms ? ScaleAtom::kBytes : columns * ScaleAtom::kScales);
  // Whole pieces for up to four lanes keep each lane in the same banks.
  int64_t granule = kPieceBytes * std::min<int64_t>(lanes, 4);
  return getOperandBytes() +
         divideCeilSigned(getWordsPerLane(*this) * 4 * lanes, granule) *
             granule;
}

Val PackedLayout::getOperandOffset(Val position, Val column, Val lane) const {
  Val byte = toBytes(position, operand);
  return ((byte / pieceBytes * columns + column) * lanes + lane) *
             (pieceBytes + pieceGap) +
         byte % pieceBytes;
}

Val PackedLayout::getFieldOffset(Val position, Val column, Val field,
                                 Val lane) const {
  if (joinsFields)
    return ((position / recordSpan * getRecordWords() + field) * columns +
            column) *
               4 +
           getOperandBytes();
  Val word =
      (position / recordSpan * columns + column) * getRecordWords() + field;
  int64_t piece = getRecordPieceWords();
  return ((word / piece * lanes + lane) * piece + word % piece) * 4 +
         getOperandBytes();
}

Val PackedLayout::getScalesOffset(Val column) const {
  return (hasScaleAtoms ? ScaleAtom::getOffset(column)
                        : column * ScaleAtom::kScales) +
         getOperandBytes();
}

Val gatherIndexBits(Val value, ArrayRef<unsigned> bits) {
  std::map<int64_t, int64_t> masks = {{0, int64_t{-1} << bits.size()}};
  for (auto [to, from] : enumerate(bits))
    masks[int64_t{from} - static_cast<int64_t>(to)] |= int64_t{1} << to;
  Val result = 0;
  for (auto [distance, mask] : masks)
    result = result |
             ((distance < 0 ? value << -distance : value >> distance) & mask);
  return result;
}

Val UnitReader::getWord(Ptr base, Val offset, int64_t pieceWords) {
  int64_t word = offset.getConstant().value_or(0) / 4;
  int64_t first = word - word % pieceWords;
  Vals &piece = pieces[first];
  if (piece.empty())
    piece = e.loadWords(base + 4 * first, pieceWords);
  return piece[word - first];
}

Val UnitReader::getOperands(int64_t position, int64_t column) {
  return getWord(operands, layout.getOperandOffset(position, column, 0),
                 mostOperandWords);
}

Val UnitReader::getField(int64_t position, int64_t column, Val field) {
  return getWord(records, layout.getFieldOffset(position, column, field, 0),
                 std::min(layout.getRecordPieceWords(), mostRecordWords));
}

Val UnitReader::getScale(int64_t position, int64_t column) {
  return layout.hasScale() ? e.asF32(getField(position, column, 0)) : Val();
}

Val UnitReader::getSum(int64_t position, int64_t column) {
  if (!layout.hasSums)
    return {};
  return e.asF32(getField(position, column, layout.getSumField(position)));
}

Val UnitReader::getBiasCorrection(int64_t position, int64_t column) {
  if (layout.weightBias == 0)
    return e.i32(0);
  return getField(position, column, layout.getBiasField(position));
}

} // namespace bquant
