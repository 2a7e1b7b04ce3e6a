//===- Engines.h - Multiplying decoded slices -------------------*- C++ -*-===//

#ifndef BQUANT_LIB_CODEGEN_ENGINES_H
#define BQUANT_LIB_CODEGEN_ENGINES_H

#include "ScaledSlice.h"
#include "SliceDecoder.h"
#include "bquant/Emit/Gpu.h"

namespace bquant {

/// What an engine multiplies at a time.
struct Slice {
  Emitter &e;
  const Geometry &geometry;
  Val lane;
  /// The thread's rows, stream by stream.
  llvm::MutableArrayRef<SliceDecoder> rows;
  Ptr shared;
  /// The warp's scratch memory.
  Ptr scratch;
  /// Each piece of the slice's activations is acquired, then released, in
  /// order.
  llvm::function_ref<Ptr(int64_t unit)> acquire;
  llvm::function_ref<void(int64_t unit)> release;
};

// Each of these adds the slice's products to the thread's sums. These two keep
// a sum for each of the thread's rows and each column, row by row.

void multiplyOnCudaCores(Slice &slice, Vals &sums);
void multiplyDiagonally(Slice &slice, Vals &sums);

// These keep accumulator fragments: for each 16 rows, for each 8 columns.

void multiplyFolded(Slice &slice, Vals &sums);
void multiplyExchanged(Slice &slice, Vals &sums);
void multiplyInWarpgroup(Slice &slice, Vals &sums);

/// The same for block-scaled `mma.sync`. The warp's rows start at `firstRow` of
/// the tile.
void multiplyBlockScaled(Emitter &e, const ScaledSlice &slice, Val lane,
                         Val firstRow, Vals &sums);

MmaInput getMmaInput(const Geometry &geometry);

/// Applies the scale and offset of one row's segment to its dot products.
class SegmentScaler {
public:
  /// Either value may be null.
  SegmentScaler(Emitter &e, const Geometry &geometry, Val scale, Val offset);

  /// What a tensor core's dot product starts from.
  static Val getStart(Emitter &e, const Geometry &geometry);

  /// `sum` plus the segment's product with a column of `unit`.
  Val add(Val sum, Val dot, UnitReader &unit, int64_t position,
          int64_t column) const;

private:
  Val scale, offset;
  /// If dot products start from a float's bits: that float times `-scale`.
  Val correction;
};

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_ENGINES_H
