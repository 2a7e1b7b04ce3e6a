//===- TuningMatch.cpp - Which tuned schedules a product takes ------------===//

#include "bquant/Dialect/BQuant/Analysis/Product.h"
#include "bquant/Dialect/BQuant/IR/Attributes.h"
#include "bquant/Schedule/TuningFile.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace bquant {

static std::string describe(const Size &size) {
  std::optional<int64_t> constant = size.getConstant();
  return constant ? std::to_string(*constant) : "?";
}

static void printDefinition(const Term &term, raw_ostream &os) {
  os << formatv("({0} {1} {2} {3} ", static_cast<int>(term.kind),
                static_cast<int>(term.encoding), term.width, term.source)
     << format("%a", term.value);
  if (term.index)
    os << ' ' << term.index;
  for (const Term &operand : term.operands)
    printDefinition(operand, os);
  os << ')';
}

/// All of a format but its names.
static std::string getDefinition(const Format &described) {
  std::string text;
  raw_string_ostream os(text);
  os << described.block << ' ' << described.group;
  for (const Plane &plane : described.planes)
    if (os << " plane "; described.hasPlainPlanes())
      os << plane.getBytes();
    else
      os << formatv("{0} {1} {2}", plane.bits, static_cast<int>(plane.kind),
                    plane.span);
  for (const Table &table : described.tables) {
    os << " table " << table.columns << (table.isFloat ? 'f' : 'i');
    for (double value : table.values)
      os << format(" %a", value);
  }
  for (const std::optional<Term> &term :
       {std::optional(described.code), described.scale, described.offset})
    if (os << ';'; term)
      printDefinition(*term, os);
  return text;
}

static std::string nameByDefinition(mlir::MLIRContext *context,
                                    const Format &format) {
  std::string definition = getDefinition(format);
  // Its own name first, which spares parsing the others.
  SmallVector<StringRef> names = getBuiltinFormatNames();
  names.insert(names.begin(), format.name);
  for (StringRef name : names)
    if (FormatAttr builtin = lookupBuiltinFormat(context, name);
        builtin && getDefinition(builtin.getFormat()) == definition)
      return name.str();
  return "format_" + utohexstr(xxh3_64bits(definition), /*LowerCase=*/true, 16);
}

using FormatNamer = function_ref<std::string(const Format &)>;

static std::string describe(const StoredMatrices &matrices, FormatNamer name) {
  bool isTiled = any_of(matrices.planes, [](const StoredPlane &plane) {
    return !plane.layout.isRowMajor();
  });
  return (isTiled ? "tiled " : "") + name(*matrices.format);
}

static std::string describe(const Product &product, FormatNamer name) {
  std::string text;
  raw_string_ostream os(text);
  os << describe(product.weights.front(), name) << ' ';
  if (product.experts)
    os << describe(*product.experts) << " experts of ";
  else if (product.batches.getConstant() != 1)
    os << describe(product.batches) << 'x';
  os << describe(product.rows) << 'x' << describe(product.depth);
  if (product.weights.size() > 1)
    os << " in " << product.weights.size() << " streams";
  os << " by ";
  if (product.storedActivations)
    os << describe(*product.storedActivations, name);
  else if (product.activationFormat)
    os << product.activationType << " as " << name(*product.activationFormat);
  else
    os << product.activationType;
  return text;
}

std::string describeProduct(const Product &product) {
  return describe(product, [&](const Format &format) {
    return nameByDefinition(product.op.getContext(), format);
  });
}

/// How the files of release 0.1 describe it. They keep only the name of a
/// user's format, and a built-in's name stands for the built-in.
static std::string describeByNames(const Product &product) {
  return describe(product, [&](const Format &format) {
    mlir::MLIRContext *context = product.op.getContext();
    if (lookupBuiltinFormat(context, format.name))
      return nameByDefinition(context, format);
    std::string name;
    raw_string_ostream os(name);
    printEscapedString(format.name.empty() ? "unnamed" : format.name, os);
    return name;
  });
}

Schedules findTuned(const TuningFile &file, StringRef target,
                    const Product &product) {
  if (file.empty())
    return {};
  std::map<int64_t, Schedule> found;
  for (const std::string &text :
       {describeProduct(product), describeByNames(product)})
    for (const auto &[key, result] :
         make_range(file.lower_bound({target.str(), text, 0}),
                    file.upper_bound({target.str(), text, INT64_MAX})))
      found.try_emplace(key.columns, result.schedule).first->second.maxColumns =
          key.columns;
  auto ordered = make_second_range(found);
  return Schedules(ordered.begin(), ordered.end());
}

Schedules mergeTuned(Schedules defaults, const Schedules &tuned) {
  for (const Schedule &schedule : tuned) {
    auto serving = findServing(defaults, schedule.maxColumns);
    if (serving->maxColumns == schedule.maxColumns)
      *serving = schedule;
    else
      defaults.insert(serving, schedule);
  }
  return defaults;
}

} // namespace bquant
