//===- Layout.cpp - Which layouts are valid -------------------------------===//

#include "Refusal.h"
#include "bquant/Format/Verification.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;

namespace bquant {

/// The place of each cell of a tile, row by row.
static std::vector<int64_t> getPlaces(const Layout &layout) {
  std::vector<int64_t> places;
  for (int64_t row = 0; row < layout.tileRows; ++row)
    for (int64_t column = 0; column < layout.tileColumns; ++column)
      places.push_back(evaluateIndex(layout.order, {row, column}));
  return places;
}

llvm::Expected<Layout> makeLayout(int64_t tileRows, int64_t tileColumns,
                                  AffineExpr order, bool isKMajor,
                                  MLIRContext *context) {
  auto [shorter, longer] = std::minmax(tileRows, tileColumns);
  if (shorter < 1 || longer > kMaxTileCells / shorter)
    return refuse("a tile has 1 to {0} cells, but this one is {1} x {2}",
                  kMaxTileCells, tileRows, tileColumns);
  if (!order)
    order = getAffineDimExpr(0, context) * tileColumns +
            getAffineDimExpr(1, context);
  if (llvm::Error error = verifyIndex(order, 2, longer))
    return error;

  Layout layout{tileRows, tileColumns, order};
  auto [first, last] = std::ranges::minmax(getPlaces(layout));
  int64_t limit = layout.hasTiles() ? kMaxTileCells : 1;
  if (first < 0 || last >= limit)
    return refuse("the order gives place {0}, but places in this tile run from "
                  "0 to at most {1}",
                  first < 0 ? first : last, limit - 1);
  layout.tileCells = last + 1;
  if (!layout.hasTiles())
    layout = {};
  layout.isKMajor = isKMajor;
  return layout;
}

llvm::Error verifyLayout(const Layout &layout) {
  if (layout == Layout{.isKMajor = layout.isKMajor})
    return llvm::Error::success();
  if (!layout.order)
    return refuse("a tiled layout needs an order");
  llvm::Expected<Layout> made =
      makeLayout(layout.tileRows, layout.tileColumns, layout.order,
                 layout.isKMajor, layout.order.getContext());
  if (made && *made != layout)
    return refuse("the cells of a tile do not follow from its order");
  return made.takeError();
}

static bool hasSharedCells(const Layout &layout) {
  if (!layout.hasTiles())
    return false;
  std::vector<int64_t> places = getPlaces(layout);
  llvm::sort(places);
  return std::ranges::adjacent_find(places) != places.end();
}

llvm::Error verifyWritable(const Plane &plane, const Layout &layout) {
  const char *reason =
      plane.kind == Plane::Kind::Index    ? "which is an index"
      : plane.kind == Plane::Kind::PerRun ? "whose cells run across rows"
      : hasSharedCells(layout) ? "whose layout gives several blocks one place"
      : plane.bits % 8 != 0 && !layout.isRowMajor()
          ? "whose cells are not whole bytes, unless it is row-major"
          : nullptr;
  if (reason)
    return refuse("cannot write plane '{0}', {1}", plane.name, reason);
  return llvm::Error::success();
}

} // namespace bquant
