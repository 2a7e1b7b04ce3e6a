//===- Matching.cpp - Which tuned schedules a product takes ---------------===//

#include "bquant/Kernels/Product.h"
#include "bquant/Tuning/TuningFile.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace bquant {

static std::string describe(const Size &size) {
  std::optional<int64_t> constant = size.getConstant();
  return constant ? std::to_string(*constant) : "?";
}

static std::string describe(const Format &format) {
  std::string name;
  raw_string_ostream os(name);
  printEscapedString(format.name.empty() ? "unnamed" : format.name, os);
  return name;
}

static std::string describe(const StoredMatrices &matrices) {
  bool isTiled = any_of(matrices.planes, [](const StoredPlane &plane) {
    return !plane.layout.isRowMajor();
  });
  return (isTiled ? "tiled " : "") + describe(*matrices.format);
}

std::string describeProduct(const Product &product) {
  std::string text;
  raw_string_ostream os(text);
  os << describe(product.weights.front()) << ' ';
  if (product.experts)
    os << describe(*product.experts) << " experts of ";
  else if (product.batches.getConstant() != 1)
    os << describe(product.batches) << 'x';
  os << describe(product.rows) << 'x' << describe(product.depth);
  if (product.weights.size() > 1)
    os << " in " << product.weights.size() << " streams";
  os << " by ";
  if (product.storedActivations)
    os << describe(*product.storedActivations);
  else if (product.activationFormat)
    os << product.activationType << " as "
       << describe(*product.activationFormat);
  else
    os << product.activationType;
  return text;
}

Schedules applyTuning(const TuningFile &file, StringRef target,
                      const Product &product, Schedules defaults) {
  std::optional<int64_t> fixed = getScheduledColumns(product).getConstant();
  TuningKey first{target.str(), describeProduct(product), 0};
  TuningKey last{first.target, first.product, INT64_MAX};
  for (const auto &[key, result] :
       make_range(file.lower_bound(first), file.upper_bound(last))) {
    Schedule tuned = result.schedule;
    tuned.maxColumns = key.columns;
    if (fixed == key.columns)
      return {tuned};
    auto serving = findServing(defaults, key.columns);
    if (fixed || serving == defaults.end())
      continue;
    if (serving->maxColumns == key.columns)
      *serving = tuned;
    else
      defaults.insert(serving, tuned);
  }
  return defaults;
}

} // namespace bquant
