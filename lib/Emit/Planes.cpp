//===- Planes.cpp - The cells of a stored matrix --------------------------===//

#include "bquant/Emit/Planes.h"

#include <numeric>

using namespace mlir;

namespace bquant {

Val loadBits(Emitter &e, int64_t width, Val bit, int64_t step, Ptr start,
             int64_t alignment) {
  std::optional<int64_t> known = bit.getConstant();
  step = known.value_or(step);
  Type word = e.builder.getI32Type();
  Val first = bit >> 3;
  if ((width == 16 || width == 32) && step % width == 0 &&
      alignment * 8 % width == 0)
    return e.zeroExtend(
        e.load(e.builder.getIntegerType(width), start + first, width / 8),
        word);

  int64_t mostSkipped = known ? *known % 8 : 8 - std::gcd<int64_t>(step, 8);
  int64_t bytes = llvm::divideCeilSigned(mostSkipped + width, 8);
  Type gathered = bytes > 4 ? e.builder.getI64Type() : word;
  Val bits = 0;
  for (int64_t i = 0; i < bytes; ++i) {
    // The field may end before the last byte that it can reach.
    Val at = 8 * i < width ? first + i : (bit + (width - 1)) >> 3;
    Val byte = e.load(e.builder.getI8Type(), start + at, 1);
    bits = bits | (e.zeroExtend(byte, gathered) << (8 * i));
  }
  bits = e.toI32(bits >> (bit & 7));
  return width < 32 ? bits & ((int64_t{1} << width) - 1) : bits;
}

void storeCells(Emitter &e, ArrayRef<Val> cells, int64_t bits, Ptr start,
                int64_t alignment, Val bytes) {
  int64_t width = 8 * alignment;
  for (int64_t first = 0; first < std::ssize(cells) * bits; first += width) {
    Val piece = 0;
    for (int64_t cell = first / bits; cell * bits < first + width; ++cell)
      piece =
          piece | (cell * bits < first ? cells[cell] >> (first - cell * bits)
                                       : cells[cell] << (cell * bits - first));
    e.when(first / 8 < bytes, [&] {
      e.store(e.convert(piece, e.builder.getIntegerType(width)),
              start + first / 8, alignment);
    });
  }
}

Val emitPlaceInLine(Emitter &e, const Layout &layout, Val row, Val column) {
  Val down = row % layout.tileRows, across = column % layout.tileColumns;
  Val place = layout.order ? e.affine(layout.order, {down, across})
                           : down * layout.tileColumns + across;
  Val tile =
      layout.isKMajor ? row / layout.tileRows : column / layout.tileColumns;
  return e.toI64(tile) * layout.tileCells + place;
}

std::pair<Ptr, Val> PlaneMatrix::locate(Val row, Val column) const {
  if (plane.kind == Plane::Kind::PerRow)
    column = 0;
  else if (plane.kind == Plane::Kind::PerRun)
    column = (e.toI64(row) * (depth / format.block) + column) /
             (plane.span / format.block);
  if (!plane.isMatrix())
    row = 0;
  Val place = emitPlaceInLine(e, layout, row, column);
  Val line = lineStride * (layout.isKMajor ? column / layout.tileColumns
                                           : row / layout.tileRows);
  if (plane.bits % 8 == 0)
    return {start + (line + place * (plane.bits / 8)), 0};
  Val bit = place * plane.bits;
  return {start + (line + (bit >> 3)), e.toI32(bit) & 7};
}

Val PlaneMatrix::load(Val row, Val column, int64_t width, Val bit,
                      int64_t step) const {
  auto [cell, first] = locate(row, column);
  return loadBits(e, width, first + bit,
                  plane.bits % 8 == 0 ? step : std::gcd(step, plane.bits), cell,
                  alignment);
}

Val loadBlockIndex(const PlaneMatrix &index, Val k) {
  Val block = index.load(0, k, index.plane.bits, 0, 0),
      last = index.e.toI32((index.depth - 1) / index.format.block);
  return index.e.select(block < 0, last, min(block, last));
}

Val loadField(const PlaneMatrix &matrix, const Term &field, Val bit, Val row,
              Val block) {
  int64_t step = field.index.getLargestKnownDivisor(),
          cells = matrix.format.getBlockCells(matrix.plane),
          bits = matrix.plane.bits;
  if (cells == 1)
    return matrix.load(row, block, field.width, bit, step);
  return matrix.load(row, block * cells + bit / bits, field.width, bit % bits,
                     std::gcd(step, bits));
}

} // namespace bquant
