//===- PackedLayout.h - Activations in the order of an engine ---*- C++ -*-===//
//
// K is cut into periods, and neighbouring lanes take neighbouring periods. A
// unit holds the same span of one period for each of those lanes, for all the
// columns of a tile: first the operands, then records of their scales and sums.
// Both are interleaved by lane, so that lanes read without bank conflicts.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_SCHEDULE_PACKEDLAYOUT_H
#define BQUANT_SCHEDULE_PACKEDLAYOUT_H

#include "bquant/Decode/DecodePlan.h"
#include "bquant/Emit/Emitter.h"
#include "bquant/Schedule/Arithmetic.h"

namespace bquant {

struct PackedLayout {
  static constexpr int64_t kPieceBytes = 16;

  OperandType operand = OperandType::F32;
  ElementOrder order;
  int64_t columns = 1;
  int64_t lanes = 1;
  int64_t period = 0;
  int64_t span = 0;

  /// A record has the f32 scale of `recordSpan` int8 operands. For each of its
  /// segments, it then has the i32 that cancels the bias of the weights' codes,
  /// and the f32 sum of the values. Each is there only if it is needed.
  int64_t recordSpan = 0;
  int64_t segment = 0;
  int64_t weightBias = 0;
  bool hasSums = false;
  /// For e2m1 operands, a record is instead a word of four stored scales, and
  /// those of a unit may form an atom.
  bool hasScaleAtoms = false;
  /// The bytes of operands that one lane has before the next lane's.
  int64_t pieceBytes = kPieceBytes;
  /// For cooperative matrices: the gap after each piece, which keeps columns in
  /// other banks, and whether one field of all columns lies side by side.
  int64_t pieceGap = 0;
  bool joinsFields = false;

  bool hasScale() const { return operand == OperandType::Int8; }
  Val getBiasField(Val position) const;
  Val getSumField(Val position) const;
  int64_t getRecordWords() const;
  /// The words of records that a lane finds side by side.
  int64_t getRecordPieceWords() const;

  int64_t getOperandBytes() const;
  int64_t getUnitBytes() const;
  int64_t getUnits(int64_t depth) const { return depth / (lanes * span); }

  /// Offsets in a unit. `position` counts from the start of the span.
  Val getOperandOffset(Val position, Val column, Val lane) const;
  Val getFieldOffset(Val position, Val column, Val field, Val lane) const;
  /// Of the word of scales that goes with e2m1 operands.
  Val getScalesOffset(Val column) const;
};

/// Tensor memory is filled from atoms, which hold a word of scales for each of
/// 128 rows or columns.
struct ScaleAtom {
  static constexpr int64_t kRows = 128;
  static constexpr int64_t kScales = 4;
  static constexpr int64_t kBytes = kRows * kScales;

  static Val getOffset(Val row) { return row % 32 * 16 + row / 32 * kScales; }
};

/// Loads the words of a unit a piece at a time, and each piece once.
class UnitReader {
public:
  /// Offsets of operands and of fields count from these two addresses.
  UnitReader(Emitter &e, const PackedLayout &layout, Ptr operands, Ptr records)
      : e(e), layout(layout), operands(operands), records(records) {}

  /// The word that starts at `position`.
  Val getOperands(int64_t position, int64_t column);
  /// Null where the layout has no such field.
  Val getScale(int64_t position, int64_t column);
  Val getSum(int64_t position, int64_t column);
  /// What a dot product with biased codes starts from.
  Val getBiasCorrection(int64_t position, int64_t column);

  /// These limit pieces to what a lane may read at its addresses.
  int64_t mostOperandWords = 4, mostRecordWords = 4;

private:
  Val getField(int64_t position, int64_t column, Val field);
  Val getWord(Ptr base, Val offset, int64_t pieceWords);

  Emitter &e;
  const PackedLayout &layout;
  Ptr operands, records;
  std::map<int64_t, Vals> pieces;
};

/// Moves bit `bits[i]` of `value` to bit i, and keeps the higher ones.
Val gatherIndexBits(Val value, llvm::ArrayRef<unsigned> bits);

} // namespace bquant

#endif // BQUANT_SCHEDULE_PACKEDLAYOUT_H
