//===- FormatAttr.cpp - The format attribute ------------------------------===//

#include "IndexSyntax.h"
#include "TermSyntax.h"
#include "bquant/Dialect/BQuant/IR/Attributes.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace bquant {

static ParseResult parseTable(AsmParser &parser, Table &table) {
  SMLoc location = parser.getCurrentLocation();
  Attribute attribute;
  if (parser.parseAttribute(attribute))
    return failure();
  auto dense = dyn_cast<DenseElementsAttr>(attribute);
  if (!dense || !llvm::is_contained({1, 2}, dense.getType().getRank()) ||
      !dense.getElementType().isIntOrFloat() ||
      dense.getElementType().getIntOrFloatBitWidth() > 32)
    return parser.emitError(location,
                            "a table is a dense tensor of rank 1 or 2, of "
                            "integers or floats of at most 32 bits");
  // A splat can be of any size, so this comes before reading it.
  ArrayRef<int64_t> shape = dense.getType().getShape();
  table.rows = shape.front();
  table.columns = shape.size() == 2 ? shape.back() : 1;
  if (llvm::SaturatingMultiply<uint64_t>(table.rows, table.columns) >
      kMaxTableValues)
    return parser.emitError(location, "a table has at most ")
           << kMaxTableValues << " values";

  Type type = dense.getElementType();
  table.isFloat = isa<FloatType>(type);
  if (table.isFloat) {
    for (const APFloat &value : dense.getValues<APFloat>())
      table.values.push_back(value.convertToDouble());
    return success();
  }
  bool isSigned = !type.isUnsignedInteger() && !type.isSignlessInteger(1);
  for (const APInt &value : dense.getValues<APInt>())
    table.values.push_back(value.roundToDouble(isSigned));
  return success();
}

/// The values of a table, in the narrowest of i8, i16, i32 and f32.
static DenseElementsAttr getTableAttr(const Table &table, Builder builder) {
  SmallVector<int64_t, 2> shape{table.rows};
  if (table.columns > 1)
    shape.push_back(table.columns);
  if (table.isFloat)
    return DenseElementsAttr::get(
        RankedTensorType::get(shape, builder.getF32Type()),
        ArrayRef(llvm::to_vector_of<float>(table.values)));
  unsigned width = 8;
  for (double value : table.values)
    while (!llvm::isIntN(width, static_cast<int64_t>(value)))
      width *= 2;
  SmallVector<APInt> values;
  for (double value : table.values)
    values.emplace_back(width, static_cast<int64_t>(value), /*isSigned=*/true);
  return DenseElementsAttr::get(
      RankedTensorType::get(shape, builder.getIntegerType(width)), values);
}

namespace {

class FormatParser {
public:
  explicit FormatParser(AsmParser &parser) : parser(parser) {}

  FormatAttr parse() {
    SMLoc location = parser.getCurrentLocation();
    if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater,
                                       [&] { return parseClause(); }))
      return {};
    if (!given.contains("code")) {
      parser.emitError(location, "a format needs 'code(i) = ...'");
      return {};
    }
    return parser.getChecked<FormatAttr>(location, parser.getContext(), format);
  }

private:
  ParseResult parseClause() {
    SMLoc location = parser.getCurrentLocation();
    StringRef word;
    if (parser.parseOptionalKeyword(&word,
                                    {"name", "block", "group", "plane", "table",
                                     "scale", "offset", "code"}))
      return parser.emitError(location, "expected name, block, group, plane, "
                                        "table, scale, offset or code");
    if (word == "plane" || word == "table")
      return parseDeclaration(word, location);
    if (!given.insert(word).second)
      return parser.emitError(location, "'") << word << "' is given twice";
    if (word == "name" || word == "block" || word == "group")
      return parseSetting(word, location);

    if (!given.contains("block"))
      return parser.emitError(location, "'block' must come before '")
             << word << "'";
    if (word == "code")
      return parseTermDefinition(parser, format,
                                 IndexDomain::getElements(format), format.code);
    std::optional<Term> &term = word == "scale" ? format.scale : format.offset;
    return parseTermDefinition(parser, format, IndexDomain::getGroups(format),
                               term.emplace());
  }

  ParseResult parseSetting(StringRef word, SMLoc location) {
    if (word == "group" && (format.scale || format.offset))
      return parser.emitError(location,
                              "'group' must come before 'scale' and 'offset'");
    if (word == "group" && !given.contains("block"))
      return parser.emitError(location, "'block' must come before 'group'");
    if (parser.parseEqual())
      return failure();
    if (word == "name" ? parser.parseString(&format.name)
                       : parser.parseInteger(format.group))
      return failure();
    if (word == "block")
      format.block = format.group;
    return reportAt(parser, location, verifyBlock(format));
  }

  ParseResult parseDeclaration(StringRef word, SMLoc location) {
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    if (word == "table") {
      format.tables.push_back({name.str()});
      return failure(parseTable(parser, format.tables.back()) ||
                     reportAt(parser, location, verifyTables(format.tables)));
    }
    Plane plane{name.str()};
    if (succeeded(parser.parseOptionalKeyword("index")))
      plane = {plane.name, 32, Plane::Kind::Index};
    else if (parseCell(plane) || parseSpan(plane) || parseIndexUse(plane))
      return failure();
    format.planes.push_back(plane);
    return reportAt(parser, location, verifyPlanes(format));
  }

  ParseResult parseCell(Plane &plane) {
    int32_t size = 0;
    StringRef unit;
    if (parser.parseInteger(size))
      return failure();
    if (parser.parseOptionalKeyword(&unit, {"bit", "bits", "byte", "bytes"}))
      return parser.emitError(parser.getCurrentLocation(),
                              "expected 'bytes' or 'bits'");
    plane.bits = int64_t{size} * (unit.starts_with("byte") ? 8 : 1);
    return success();
  }

  /// `per row`, `per element` or `per 8 elements`.
  ParseResult parseSpan(Plane &plane) {
    SMLoc location = parser.getCurrentLocation();
    if (parser.parseOptionalKeyword("per"))
      return success();
    if (succeeded(parser.parseOptionalKeyword("row"))) {
      plane.kind = Plane::Kind::PerRow;
      return success();
    }
    if (!given.contains("block"))
      return parser.emitError(location, "'block' must come before 'per'");
    int64_t span = 1;
    if (parser.parseOptionalKeyword("element") &&
        (parser.parseInteger(span) || parser.parseKeyword("elements")))
      return failure();
    if (span != format.block) {
      plane.kind =
          span < format.block ? Plane::Kind::PerPart : Plane::Kind::PerRun;
      plane.span = span;
    }
    return success();
  }

  /// `by groups`.
  ParseResult parseIndexUse(Plane &plane) {
    if (parser.parseOptionalKeyword("by"))
      return success();
    SMLoc location = parser.getCurrentLocation();
    StringRef name;
    if (parser.parseKeyword(&name))
      return failure();
    std::optional<unsigned> index = format.findIndexPlane();
    if (!index || format.planes[*index].name != name)
      return parser.emitError(location, "no 'plane ")
             << name << " = index' is declared before this";
    plane.isIndexed = true;
    return success();
  }

  AsmParser &parser;
  Format format;
  llvm::StringSet<> given;
};

} // namespace

Attribute FormatAttr::parse(AsmParser &parser, Type) {
  return FormatParser(parser).parse();
}

void FormatAttr::print(AsmPrinter &printer) const {
  const Format &format = getFormat();
  raw_ostream &os = printer.getStream();
  os << '<';
  if (!format.name.empty())
    os << "name = \"" << format.name << "\", ";
  os << "block = " << format.block;
  if (format.group != format.block)
    os << ", group = " << format.group;
  for (const Plane &plane : format.planes)
    os << ", plane " << plane.name << " = " << describeCells(format, plane);
  // Not through the printer, which may be told to leave large constants out.
  AsmState whole(getContext(),
                 OpPrintingFlags().elideLargeElementsAttrs(INT64_MAX));
  for (const Table &table : format.tables)
    getTableAttr(table, Builder(getContext()))
        .print(os << ", table " << table.name << " = ", whole);
  if (format.scale)
    printTermDefinition(os << ", scale", format, "g", *format.scale);
  if (format.offset)
    printTermDefinition(os << ", offset", format, "g", *format.offset);
  printTermDefinition(os << ", code", format, "i", format.code);
  os << '>';
}

LogicalResult FormatAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 Format format) {
  if (llvm::Error error = verifyFormat(format))
    return emitError() << toString(std::move(error));
  return success();
}

} // namespace bquant
