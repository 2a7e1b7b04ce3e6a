//===- SegmentScaler.h - Scales a segment's dot products --------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SEGMENTSCALER_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SEGMENTSCALER_H

#include "bquant/Schedule/Geometry.h"

namespace bquant {

/// Applies the scale and offset of one row's segment to its dot products.
class SegmentScaler {
public:
  /// Either value may be null.
  SegmentScaler(Emitter &e, const Geometry &geometry, Val whole, Val offset);

  /// What a tensor core's dot product starts from.
  static Val getStart(Emitter &e, const Geometry &geometry);

  /// `sum` plus the segment's product with a column of `unit`.
  Val add(Val sum, Val dot, UnitReader &unit, int64_t position,
          int64_t column) const;
  /// The same, given the column's scale, if any, and the sum of its values.
  Val add(Val sum, Val dot, Val factor,
          llvm::function_ref<Val()> getColumnSum) const;

private:
  Val scale, offset;
  /// If dot products start from a float's bits: that float times `-scale`.
  Val correction;
  /// If the scale is in two factors: the one that may be large.
  Val greaterScale;
};

struct Slice;

/// For each of the thread's rows, at `position`.
llvm::SmallVector<SegmentScaler> getScalers(Slice &slice, int64_t position);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SEGMENTSCALER_H
