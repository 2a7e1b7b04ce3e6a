//===- LayoutAttr.cpp - The layout attribute ------------------------------===//

#include "IndexSyntax.h"
#include "bquant/Dialect/BQuant/IR/Attributes.h"
#include "bquant/Format/Verification.h"

using namespace mlir;

namespace bquant {

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  SMLoc location = parser.getCurrentLocation();
  SmallVector<int64_t, 2> tile;
  if (parser.parseLess() || parser.parseKeyword("tile") ||
      parser.parseEqual() ||
      parser.parseDimensionList(tile, /*allowDynamic=*/false,
                                /*withTrailingX=*/false))
    return {};
  if (tile.size() != 2) {
    parser.emitError(location, "a tile is rows x columns, such as 128 x 4");
    return {};
  }
  AffineExpr order;
  SmallVector<StringRef, 2> names;
  bool isKMajor = false;
  while (!(order && isKMajor) && succeeded(parser.parseOptionalComma())) {
    if (!isKMajor && succeeded(parser.parseOptionalKeyword("k_major")))
      isKMajor = true;
    else if (parser.parseKeyword(order ? "k_major" : "order") ||
             parseIndexNames(parser, 2, names) || parser.parseEqual() ||
             parseIndex(parser, names, order))
      return {};
  }
  if (parser.parseGreater())
    return {};
  llvm::Expected<Layout> layout =
      makeLayout(tile[0], tile[1], order, isKMajor, parser.getContext());
  if (reportAt(parser, location, layout.takeError()))
    return {};
  return get(parser.getContext(), *layout);
}

void LayoutAttr::print(AsmPrinter &printer) const {
  const Layout &layout = getLayout();
  raw_ostream &os = printer.getStream();
  os << "<tile = " << layout.tileRows << " x " << layout.tileColumns;
  if (layout.order)
    printIndex(os << ", order(row, col) = ", {"row", "col"}, layout.order);
  os << (layout.isKMajor ? ", k_major>" : ">");
}

LogicalResult LayoutAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 Layout layout) {
  if (llvm::Error error = verifyLayout(layout))
    return emitError() << toString(std::move(error));
  return success();
}

} // namespace bquant
