//===- Types.cpp - The quantized tensor type ------------------------------===//

#include "bquant/Dialect/BQuant/IR/Types.h"

#include "BuiltinLibrary.h"
#include "Shapes.h"
#include "mlir/IR/OpImplementation.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

ArrayRef<int64_t> getTensorShape(Type type) {
  if (auto quantized = dyn_cast<QuantizedTensorType>(type))
    return quantized.getShape();
  return cast<RankedTensorType>(type).getShape();
}

QuantizedTensorType QuantizedTensorType::withLayout(unsigned plane,
                                                    LayoutAttr layout) const {
  SmallVector<LayoutAttr> layouts(getLayoutAttrs());
  layouts[plane] = layout;
  return get(getContext(), getShape(), getFormatAttr(), layouts);
}

LogicalResult
QuantizedTensorType::verify(function_ref<InFlightDiagnostic()> emitError,
                            ArrayRef<int64_t> shape, FormatAttr formatAttr,
                            ArrayRef<LayoutAttr> layoutAttrs) {
  const Format &format = formatAttr.getFormat();
  if (shape.size() < 2 || shape.size() > 2 + kMaxBatchRank)
    return emitError() << "a quantized tensor has up to " << kMaxBatchRank
                       << " batch dimensions, rows and K, but this has rank "
                       << shape.size();
  if (failed(verifySizes([&] { return emitError() << "the tensor "; }, shape)))
    return failure();
  int64_t depth = shape.back();
  int64_t multiple = format.getDepthMultiple();
  if (ShapedType::isStatic(depth) && (depth == 0 || depth % multiple != 0))
    return emitError() << "K is " << depth
                       << ", which is not a positive multiple of the "
                       << (multiple == format.block ? "block"
                                                    : "shortest block")
                       << " of " << multiple;
  if (layoutAttrs.size() != format.planes.size())
    return emitError() << "the format has " << format.planes.size()
                       << " planes, but there are " << layoutAttrs.size()
                       << " layouts";
  for (auto [plane, layout] : llvm::zip_equal(format.planes, layoutAttrs))
    if (!plane.isMatrix() && !layout.getLayout().isRowMajor())
      return emitError() << "plane '" << plane.name
                         << "' has no rows, so it takes no layout";
  return success();
}

/// Parses the name of a built-in, or an attribute.
template <typename AttrT>
static ParseResult parseNameOrAttr(AsmParser &parser, AttrT &result,
                                   AttrT (*lookup)(MLIRContext *, StringRef),
                                   SmallVector<StringRef> (*getNames)()) {
  SMLoc location = parser.getCurrentLocation();
  StringRef kind = AttrT::getMnemonic();
  StringRef name;
  if (succeeded(parser.parseOptionalKeyword(&name))) {
    result = lookup(parser.getContext(), name);
    if (!result)
      return parser.emitError(location, "unknown ")
             << kind << " '" << name << "'; the built-in ones are "
             << llvm::join(getNames(), ", ");
    return success();
  }
  Attribute attribute;
  if (parser.parseAttribute(attribute))
    return failure();
  result = dyn_cast<AttrT>(attribute);
  if (!result)
    return parser.emitError(location, "expected a built-in name or a #bquant.")
           << kind;
  return success();
}

template <typename AttrT>
static void printNameOrAttr(AsmPrinter &printer, AttrT attribute) {
  if (StringRef name = getBuiltinName(attribute); !name.empty())
    printer << name;
  else
    printer.printAttribute(attribute);
}

/// Parses `plane = layout` into that plane's entry of `layouts`.
static ParseResult parsePlaneLayout(AsmParser &parser, const Format &format,
                                    MutableArrayRef<LayoutAttr> layouts) {
  SMLoc location = parser.getCurrentLocation();
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  for (auto [plane, layout] : llvm::zip_equal(format.planes, layouts)) {
    if (plane.name != name)
      continue;
    if (layout)
      return parser.emitError(location, "plane '")
             << name << "' is given two layouts";
    return failure(parser.parseEqual() ||
                   parseNameOrAttr(parser, layout, lookupBuiltinLayout,
                                   getBuiltinLayoutNames));
  }
  return parser.emitError(location, "the format has no plane '")
         << name << "', only " << listPlanes(format);
}

Type QuantizedTensorType::parse(AsmParser &parser) {
  SMLoc location = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  FormatAttr format;
  if (parser.parseLess() ||
      parser.parseDimensionList(shape, /*allowDynamic=*/true,
                                /*withTrailingX=*/false) ||
      parser.parseComma() ||
      parseNameOrAttr(parser, format, lookupBuiltinFormat,
                      getBuiltinFormatNames))
    return {};
  SmallVector<LayoutAttr> layouts(format.getFormat().planes.size());
  while (succeeded(parser.parseOptionalComma()))
    if (parsePlaneLayout(parser, format.getFormat(), layouts))
      return {};
  if (parser.parseGreater())
    return {};
  llvm::replace(layouts, LayoutAttr(),
                LayoutAttr::get(parser.getContext(), Layout()));
  return parser.getChecked<QuantizedTensorType>(location, parser.getContext(),
                                                ArrayRef(shape), format,
                                                ArrayRef(layouts));
}

void QuantizedTensorType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  printer << ", ";
  printNameOrAttr(printer, getFormatAttr());
  for (auto [plane, layout] :
       llvm::zip_equal(getFormat().planes, getLayoutAttrs())) {
    if (layout.getLayout().isRowMajor())
      continue;
    printer << ", " << plane.name << " = ";
    printNameOrAttr(printer, layout);
  }
  printer << '>';
}

} // namespace bquant
