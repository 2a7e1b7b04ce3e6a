//===- quant-format.cpp - Describes formats and layouts -------------------===//

#include "BitLayout.h"
#include "bquant/Decode/Describe.h"
#include "bquant/Dialect/BQuant/IR/Attributes.h"
#include "bquant/Format/Indexing.h"
#include "bquant/Pipeline/Compiler.h"
#include "bquant/Support/Tool.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

using namespace bquant;
using namespace mlir;
namespace cl = llvm::cl;
using llvm::formatv;
using llvm::outs;

using NamedAttrs = SmallVector<std::pair<std::string, Attribute>>;

static double getBitsPerWeight(const Format &format) {
  double bits = 0;
  for (const Plane &plane : format.planes)
    if (plane.kind != Plane::Kind::PerRow && plane.kind != Plane::Kind::Index)
      bits += static_cast<double>(plane.bits) /
              static_cast<double>(plane.span ? plane.span : format.block);
  return bits;
}

static void listBuiltins(MLIRContext &context) {
  const char *row = "{0,-12}{1,6}{2,7}{3,7}{4,13:f4}  {5}\n";
  outs() << formatv(row, "format", "block", "group", "bytes", "bits/weight",
                    "planes");
  for (StringRef name : getBuiltinFormatNames()) {
    const Format &format = lookupBuiltinFormat(&context, name).getFormat();
    auto planes = llvm::map_range(format.planes, std::mem_fn(&Plane::name));
    outs() << formatv(row, name, format.block, format.group,
                      format.getBlockBytes(), getBitsPerWeight(format),
                      llvm::join(planes, ", "));
  }
  outs() << "\nlayouts: " << llvm::join(getBuiltinLayoutNames(), ", ") << '\n';
}

static void describe(StringRef name, const Format &format) {
  outs() << formatv("{0}: blocks of {1} in {2} bytes, groups of {3}, {4:f4} "
                    "bits per weight\n",
                    name, format.block, format.getBlockBytes(), format.group,
                    getBitsPerWeight(format));
  for (const Table &table : format.tables)
    outs() << formatv("table {0}: {1} x {2} {3}\n", table.name, table.rows,
                      table.columns, table.isFloat ? "floats" : "integers");
  printBitLayout(outs(), format);
  outs() << '\n'
         << describePlan(format.findIndexPlane() ? spreadIndexedPlanes(format)
                                                 : format);
}

static void describe(StringRef name, const Layout &layout) {
  outs() << formatv("{0}: tiles of {1} x {2} blocks, stored in {3} cells{4}\n",
                    name, layout.tileRows, layout.tileColumns, layout.tileCells,
                    layout.isKMajor ? ", column by column" : "");
  for (int64_t row = 0; layout.order && row < layout.tileRows; ++row) {
    outs() << formatv("  row {0,-4}", row);
    for (int64_t column = 0; column < layout.tileColumns; ++column)
      outs() << formatv("{0,6}", evaluateIndex(layout.order, {row, column}));
    outs() << '\n';
  }
}

/// The formats and layouts that a file gives an alias, whether it uses them or
/// not.
static FailureOr<NamedAttrs> readAliases(MLIRContext &context,
                                         const std::string &subject) {
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  // A module keeps no aliases, so the text is parsed again to record them.
  Block block;
  AsmParserState state;
  if (!parseFile(subject, sources, context) ||
      failed(parseAsmSourceFile(sources, &block, &context, &state)))
    return failure();
  NamedAttrs found;
  for (const auto &alias : state.getAttributeAliasDefs())
    if (isa_and_present<FormatAttr, LayoutAttr>(alias.value))
      found.emplace_back(alias.name, alias.value);
  if (found.empty()) {
    llvm::WithColor::error()
        << subject << " has no line '#name = #bquant.format<...>'\n";
    return failure();
  }
  return found;
}

static FailureOr<NamedAttrs> findSubjects(MLIRContext &context,
                                          const std::string &subject) {
  for (StringRef name : getBuiltinFormatNames())
    if (name.equals_insensitive(subject))
      return NamedAttrs{{name.str(), lookupBuiltinFormat(&context, name)}};
  for (StringRef name : getBuiltinLayoutNames())
    if (name.equals_insensitive(subject))
      return NamedAttrs{{name.str(), lookupBuiltinLayout(&context, name)}};
  if (subject == "-" || StringRef(subject).contains('.'))
    return readAliases(context, subject);
  llvm::WithColor::error() << "'" << subject
                           << "' is neither a .mlir file nor built in; "
                              "quant-format alone lists what is\n";
  return failure();
}

int main(int argc, char **argv) {
  Tool program("quant-format", argc, argv);
  cl::OptionCategory category("quant-format options");
  cl::opt<std::string> subject(cl::Positional, cl::cat(category),
                               cl::desc("[built-in name | file.mlir]"));
  cl::opt<bool> wantsDefinition(
      "definition", cl::cat(category),
      cl::desc("Print only the definition, to copy into a .mlir file"));
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(
      argc, argv,
      "Lists the built-in formats, or shows the bit layout, the size and the "
      "decode plan of a built-in one or of those that a file defines.\n");
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  if (subject.empty() && !wantsDefinition) {
    listBuiltins(context);
    return program.finish(llvm::Error::success());
  }

  FailureOr<NamedAttrs> subjects = findSubjects(context, subject);
  if (failed(subjects))
    return 1;
  llvm::ListSeparator separator("\n");
  for (const auto &[name, attribute] : *subjects) {
    outs() << separator;
    if (wantsDefinition)
      outs() << '#' << name << " = " << attribute << '\n';
    else if (auto format = dyn_cast<FormatAttr>(attribute))
      describe(name, format.getFormat());
    else
      describe(name, cast<LayoutAttr>(attribute).getLayout());
  }
  return program.finish(llvm::Error::success());
}
