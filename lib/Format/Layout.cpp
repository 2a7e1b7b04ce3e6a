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
                                  AffineExpr order, MLIRContext *context) {
  auto [shorter, longer] = std::minmax(tileRows, tileColumns);
  if (shorter < 1 || longer > kMaxTileSide || shorter * longer > kMaxTileCells)
    return refuse("a tile has sides of 1 to {0} and at most {1} cells, but "
                  "this one is {2} x {3}",
                  kMaxTileSide, kMaxTileCells, tileRows, tileColumns);
  if (!order)
    order = getAffineDimExpr(0, context) * tileColumns +
            getAffineDimExpr(1, context);
  if (llvm::Error error = verifyIndex(order, 2))
    return error;

  Layout layout{tileRows, tileColumns, order};
  auto [first, last] = std::ranges::minmax(getPlaces(layout));
  int64_t limit = layout.isRowMajor() ? 1 : kMaxTileCells;
  if (first < 0 || last >= limit)
    return refuse("the order gives place {0}, but places in this tile run from "
                  "0 to at most {1}",
                  first < 0 ? first : last, limit - 1);
  layout.tileCells = last + 1;
  return layout.isRowMajor() ? Layout() : layout;
}

llvm::Error verifyLayout(const Layout &layout) {
  if (layout == Layout())
    return llvm::Error::success();
  if (!layout.order)
    return refuse("a tiled layout needs an order");
  llvm::Expected<Layout> made =
      makeLayout(layout.tileRows, layout.tileColumns, layout.order,
                 layout.order.getContext());
  if (made && *made != layout)
    return refuse("the cells of a tile do not follow from its order");
  return made.takeError();
}

bool hasSharedCells(const Layout &layout) {
  if (layout.isRowMajor())
    return false;
  std::vector<int64_t> places = getPlaces(layout);
  llvm::sort(places);
  return std::ranges::adjacent_find(places) != places.end();
}

} // namespace bquant
