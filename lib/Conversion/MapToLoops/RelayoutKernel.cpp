//===- RelayoutKernel.cpp - Cells into other layouts ----------------------===//

#include "RelayoutKernel.h"

using namespace mlir;

namespace bquant {

namespace {

/// Copies one item: the fewest blocks of a row that are whole bytes in each
/// plane.
struct ItemCopier {
  void copyPlane(const PlaneMatrix &from, const PlaneMatrix &to);
  /// The cell that `to` has in `column`, as fields of `width` bits.
  Vals gatherCell(const PlaneMatrix &from, Val column, int64_t width);

  Emitter &e;
  Val sourceRow, row, item, depth;
  int64_t elements;
  /// The source's column for an element; empty if columns keep their order.
  std::function<Val(Val)> findColumn;
  std::optional<PlaneMatrix> index;
};

} // namespace

/// What moves as one if columns are reordered.
static int64_t getFieldBits(const Plane &plane) {
  return plane.kind == Plane::Kind::PerPart ? plane.bits / plane.span
                                            : plane.bits;
}

Vals ItemCopier::gatherCell(const PlaneMatrix &from, Val column,
                            int64_t width) {
  const Plane &plane = from.plane;
  if (!findColumn || plane.kind == Plane::Kind::PerRow)
    return {from.load(sourceRow, column, width, 0, 0)};
  if (index && plane.isIndexed) {
    Val block = loadBlockIndex(*index, findColumn(column * from.format.block));
    return {from.load(sourceRow, block, width, 0, 0)};
  }
  Vals fields;
  for (int64_t i : llvm::seq(plane.span)) {
    Val k = findColumn(column * plane.span + i);
    fields.push_back(from.load(sourceRow, k / plane.span, width,
                               k % plane.span * width, width));
  }
  return fields;
}

void ItemCopier::copyPlane(const PlaneMatrix &from, const PlaneMatrix &to) {
  const Plane &plane = to.plane;
  int64_t together = countToWholeBytes(plane.bits),
          cells = plane.kind == Plane::Kind::PerRow
                      ? together
                      : elements / to.format.getCellElements(plane);
  Val count = e.toI32(to.format.countCells(plane, depth));
  Val first = item * cells;
  e.loop(first, min(first + cells, count), together, [&](Val column) {
    Ptr target = to.locate(row, column).first;
    if (together == 1 && (!findColumn || plane.kind == Plane::Kind::PerRow)) {
      Ptr source = from.locate(sourceRow, column).first;
      int64_t width = std::min(from.alignment, to.alignment);
      Type type = width > 4
                      ? Type(VectorType::get(width / 4, e.builder.getI32Type()))
                      : e.builder.getIntegerType(width * 8);
      // All loads come first, so that they are in flight together.
      Vals pieces;
      for (int64_t at = 0; at < plane.getBytes(); at += width)
        pieces.push_back(e.load(type, source + at, width));
      for (auto [i, piece] : llvm::enumerate(pieces))
        e.store(piece, target + i * width, width);
      return;
    }
    int64_t width = findColumn ? getFieldBits(plane) : plane.bits;
    Vals fields;
    for (int64_t i : llvm::seq(together))
      for (Val field : gatherCell(from, min(column + i, count - 1), width))
        fields.push_back(e.select(column + i < count, field, 0));
    storeCells(e, fields, width, target, std::min<int64_t>(to.alignment, 4),
               ((min(count - column, together)) * plane.bits + 7) / 8);
  });
}

ItemKernel getRelayoutKernel(Value source, Value columns,
                             const QuantizedArray &destination,
                             const Shapes &shapes, const Storage &storage) {
  const QuantizedArray &array = storage.quantized.at(source);
  const Format &format = destination.type.getFormat();
  int64_t elements = format.block;
  for (const Plane &plane : format.planes)
    elements = std::max(
        elements, countToWholeBytes(format.getBlockBits(plane)) * format.block);
  Shape items = shapes.get(source);
  items.back() = ceilDiv(items.back(), elements);
  auto body = [=, &shapes, &storage](KernelBuilder &kernel, Val item,
                                     ItemKernel::Binder bind) {
    Emitter &e = kernel.getEmitter();
    Addressing addressing(kernel);
    Vals batch = addressing.unflatten(item, items);
    Val own = e.toI32(batch.pop_back_val()), row = batch.pop_back_val();
    ItemCopier copier{e,   row * array.rowStep + array.firstRow, row,
                      own, kernel.getSize(array.depth),          elements};
    std::optional<unsigned> index = array.type.getFormat().findIndexPlane();
    if (index)
      copier.index.emplace(addressing.getMatrix(array, *index, batch));
    if (columns)
      copier.findColumn = [&](Val k) {
        Evaluator evaluator(kernel, shapes, storage);
        bind(evaluator);
        Vals indices = batch;
        indices.push_back(k);
        Val column = evaluator.get(columns, indices);
        return e.toI32(
            e.select(addressing.isWithin(column, array.depth), column, 0));
      };
    for (unsigned plane : llvm::seq(destination.type.getNumPlanes()))
      copier.copyPlane(addressing.getMatrix(
                           array, plane + (index && plane >= *index), batch),
                       addressing.getMatrix(destination, plane, batch));
  };
  return {"relayout", getVolume(items), elements, body};
}

} // namespace bquant
