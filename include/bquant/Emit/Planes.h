//===- Planes.h - The cells of a stored matrix ------------------*- C++ -*-===//

#ifndef BQUANT_EMIT_PLANES_H
#define BQUANT_EMIT_PLANES_H

#include "bquant/Emit/Emitter.h"
#include "bquant/Format/Layout.h"

namespace bquant {

/// Reads `width` bits from `bit` past `start` on, and no byte outside them.
/// `bit` is a multiple of `step`, and `start` of `alignment`.
Val loadBits(Emitter &e, int64_t width, Val bit, int64_t step, Ptr start,
             int64_t alignment);

/// Writes i32 `cells` of `bits` each side by side; they make whole bytes, and
/// whole runs of `alignment`, which is at most 4. Only the first `bytes` are
/// written.
void storeCells(Emitter &e, llvm::ArrayRef<Val> cells, int64_t bits, Ptr start,
                int64_t alignment, Val bytes = INT32_MAX);

/// A cell's place in its line of `layout`, in cells; an i64.
Val emitPlaceInLine(Emitter &e, const Layout &layout, Val row, Val column);

/// One matrix of a plane, in global memory.
struct PlaneMatrix {
  /// The byte in which the cell of `row` and `column` starts, and its bit
  /// there.
  std::pair<Ptr, Val> locate(Val row, Val column) const;
  /// Reads `width` bits of that cell, from a multiple `bit` of `step` on.
  Val load(Val row, Val column, int64_t width, Val bit, int64_t step) const;

  Emitter &e;
  const Format &format;
  const Plane &plane;
  const Layout &layout;
  Ptr start;
  Val lineStride;
  /// The power of two that each cell starts on, if cells are whole bytes.
  int64_t alignment = 1;
  /// K. Only cells that run across rows need it.
  Val depth = 0;
};

/// The block that the `index` of a matrix names for element `k`, or the last if
/// it names none.
Val loadBlockIndex(const PlaneMatrix &index, Val k);

/// Reads `field` from `bit` on, in the cells that `block` of `row` has.
Val loadField(const PlaneMatrix &matrix, const Term &field, Val bit, Val row,
              Val block);

} // namespace bquant

#endif // BQUANT_EMIT_PLANES_H
