//===- ModuleWriter.cpp - Products of weights, as IR to edit --------------===//

#include "bquant/Import/ModuleWriter.h"

#include "ProductText.h"
#include "TypeCheck.h"
#include "bquant/Format/Indexing.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace bquant {

static Error checkOptions(const Weights &weights,
                          const ImportOptions &options) {
  int64_t block = options.quantization == "nvfp4" ? 16 : 32;
  if (options.quantization != "none" && weights.shape.back() % block != 0)
    return createStringError("has rows of " + Twine(weights.shape.back()) +
                             " elements, but " + options.quantization +
                             " activations come in blocks of " + Twine(block));
  if (options.quantization == "nvfp4" && !weights.inputScale.shape.empty())
    return createStringError("has several values in " +
                             quoteName(weights.inputScale.tensor->name) +
                             ", but nvfp4 activations have one tensor scale");
  if (options.addsBias && weights.bias)
    return checkBias(weights);
  return Error::success();
}

std::string ModuleWriter::getNewName(const std::string &wanted) {
  unsigned uses = ++nameUses[wanted];
  return uses == 1 ? wanted : getNewName(wanted + "_" + std::to_string(uses));
}

std::string ModuleWriter::spellFormat(const Weights &weights) {
  if (weights.definition.empty())
    return weights.format;
  std::string &alias = aliases[weights.getFormatAttribute()];
  if (alias.empty())
    alias = getNewName("#" + weights.format);
  return alias;
}

/// All its planes are row-major, which is read fastest.
Expected<Weights> getSorted(const Model &model, const Weights &weights) {
  QuantizedTensorType type = cantFail(checkType(model.context.get(), weights));
  Expected<Format> format = getSortedFormat(type.getFormat());
  if (!format)
    return createStringError("cannot have its columns sorted, as " +
                             toString(format.takeError()));
  format->name.clear();
  std::string text;
  raw_string_ostream(text) << FormatAttr::get(model.context.get(), *format);
  Weights sorted = weights;
  sorted.planes.clear();
  sorted.layouts.clear();
  sorted.format += "_sorted";
  sorted.definition = StringRef(text).split('<').second.drop_back();
  return sorted;
}

Error ModuleWriter::add(const Weights &stored) {
  ImportOptions chosen = options;
  if (chosen.activations.empty())
    chosen.activations = model.isGguf() ? "f32" : "bf16";
  if (chosen.output.empty())
    chosen.output = chosen.activations;
  if (chosen.quantization.empty())
    chosen.quantization =
        model.isGguf() && stored.isQuantized() ? "q8" : "none";
  if (Error error = checkOptions(stored, chosen))
    return error;
  Weights weights = stored;
  if (options.sortsColumns && stored.sortableIndex)
    if (Error error = getSorted(model, stored).moveInto(weights))
      return error;

  std::string storedType = stored.getType(spellFormat(stored)),
              type = weights.getType(spellFormat(weights));
  FunctionText text =
      writeProduct(weights, type, chosen, /*bindsTensors=*/false);
  auto [position, isNew] = positions.try_emplace(
      storedType + text.signature + text.body, functions.size());
  if (isNew)
    // Tensor names stay out of the name, so it is a symbol in any language.
    functions.push_back(
        {getNewName(weights.format + "_" + formatShape(weights.shape)),
         weights.bias && !chosen.addsBias,
         writeProduct(weights, type, chosen, /*bindsTensors=*/true),
         weights.planes.empty()
             ? writeSorter(stored, storedType, type, /*bindsTensors=*/true)
             : FunctionText()});
  functions[position->second].served.push_back(weights.codes->name);
  return Error::success();
}

void ModuleWriter::print(raw_ostream &os) const {
  ListSeparator blankLine("\n");
  for (const auto &[definition, alias] : aliases)
    os << blankLine << alias << " = " << definition << '\n';
  for (const Function &function : functions) {
    auto printFunction = [&](const Twine &name, const FunctionText &text) {
      os << "func.func @" << name << text.signature
         << "\n    attributes {bquant.serves = [";
      ListSeparator comma(",");
      for (StringRef tensor : function.served)
        os << comma << "\n      " << getLiteral(tensor);
      os << "]} {\n" << text.body << "}\n";
    };
    os << blankLine;
    if (function.leavesOutBias)
      os << "// The layer's bias is left out, as --bias=false asked.\n";
    printFunction(function.name, function.product);
    if (!function.sorter.body.empty()) {
      os << "\n// Run this once, and give its results to the function above.\n";
      printFunction("prepare_" + function.name, function.sorter);
    }
  }
}

} // namespace bquant
