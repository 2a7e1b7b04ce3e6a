//===- SchemeMatcher.cpp - One scheme, tried on one layer -----------------===//

#include "SchemeMatcher.h"

#include "Companions.h"
#include "bquant/Support/Json.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace bquant {

using Reading = SchemeStep::Reading;

static std::string listChoices(ArrayRef<std::string> choices) {
  return join(choices.drop_back(), ", ") + (choices.size() > 1 ? " or " : "") +
         choices.back();
}

/// With all the digits of an f32, as a literal of MLIR.
static std::string printFloat(double value) { return formatv("{0:e8}", value); }

template <typename Number>
static std::vector<Number> readNumbers(ArrayRef<uint8_t> bytes) {
  std::vector<Number> numbers;
  for (size_t at = 0; at + sizeof(Number) <= bytes.size(); at += sizeof(Number))
    numbers.push_back(
        support::endian::read<Number>(&bytes[at], endianness::little));
  return numbers;
}

SchemeMatcher::SchemeMatcher(const Model &model, const Scheme &scheme,
                             Layer &layer, const StoredTensor &codes,
                             bool isKMajor)
    : scheme(scheme), layer(layer), settings(model.config.getSettings(codes)) {
  weights.codes = &codes;
  weights.isKMajor = isKMajor;
  variables.values["k_major"] = isKMajor;
  variables.hasCompanion = [&model, &layer](StringRef suffix) {
    return model.checkpoint.lookup(layer.getName(suffix)) != nullptr;
  };
}

template <typename T>
Error SchemeMatcher::take(Expected<T> result, T &value) const {
  if (Error error = std::move(result).moveInto(value))
    return createStringError("cannot be read as " + quoteName(scheme.name) +
                             ": " + makePrintable(toString(std::move(error))));
  return Error::success();
}

Error SchemeMatcher::lacks(StringRef suffix) const {
  return createStringError("lacks its " +
                           Twine(suffix.contains("scale") ? "scale " : "") +
                           "tensor " + quoteName(layer.getName(suffix)));
}

Expected<std::string> SchemeMatcher::matchSizes(StringRef pattern,
                                                ArrayRef<int64_t> sizes) {
  SmallVector<StringRef> formulas = splitOutside(pattern, ',');
  StringMap<Datum> before = variables.values;
  Names wanted;
  bool matches = formulas.size() == sizes.size();
  for (auto [dim, formula] : enumerate(formulas)) {
    bool isNew =
        !formula.empty() && isAlpha(formula.front()) &&
        all_of(formula, [](char c) { return isAlnum(c) || c == '_'; }) &&
        !variables.values.contains(formula);
    if (isNew) {
      variables.values[formula] = matches ? sizes[dim] : 1;
      wanted.emplace_back(formula);
      continue;
    }
    std::optional<int64_t> size;
    if (Error error = take(variables.getSize(formula), size))
      return error;
    matches = matches && size == sizes[dim];
    wanted.push_back(size ? std::to_string(*size) : "(" + formula.str() + ")");
  }
  if (matches)
    return "";
  variables.values = before;
  return join(wanted, "x");
}

Error SchemeMatcher::matchShape(const SchemeStep &step,
                                const StoredTensor &tensor) {
  SmallVector<StringRef> patterns = splitOutside(step.shape, '|');
  SmallVector<int64_t, 4> shape = tensor.shape;
  bool isCodes = &tensor == weights.codes;
  if (isCodes && shape.size() == splitOutside(patterns.front(), ',').size() + 1)
    experts = shape.front();
  if (weights.isKMajor && shape.size() >= 2U + experts.has_value())
    std::swap(shape.back(), shape.end()[-2]);
  ArrayRef<int64_t> sizes = shape;
  if (experts)
    sizes = !sizes.empty() && sizes.front() == experts ? sizes.drop_front()
                                                       : ArrayRef<int64_t>();

  std::string first;
  for (StringRef pattern : patterns) {
    Expected<std::string> wanted = matchSizes(pattern, sizes);
    if (!wanted || wanted->empty())
      return wanted.takeError();
    first = first.empty() ? *wanted : first;
  }
  if (isCodes)
    return createStringError("has rank " + Twine(shape.size()) + " and shape " +
                             formatShape(tensor.shape) + ", but needs " +
                             first + ", or a stack of those");
  // Settings decide the shapes, so a wrong one shows here.
  Names read;
  for (const SchemeStep &earlier : ArrayRef(scheme.steps).take_front(progress))
    if (auto value = variables.values.find(earlier.setting);
        value != variables.values.end() &&
        std::holds_alternative<int64_t>(value->second) &&
        value->second != Datum(0))
      read.push_back(quoteName(earlier.keys.front()) + " = " +
                     toText(value->second));
  return misfit(tensor,
                "shape " + (experts ? std::to_string(*experts) + "x" : "") +
                    first + (read.empty() ? "" : ", for " + join(read, ", ")));
}

/// An index that leaves each column in its own block is no plane.
Error SchemeMatcher::takeIndex(const SchemeStep &step,
                               const StoredTensor &tensor) {
  std::optional<int64_t> size;
  if (Error error = take(variables.getSize(step.index), size))
    return error;
  int64_t depth = tensor.shape.back(), block = size.value_or(0);
  if (tensor.type != "i32" || block < 1)
    return misfit(tensor, "an i32 index of blocks that are not empty");
  bool isPlain = true, isSortable = true;
  for (ArrayRef<uint8_t> piece : tensor.getPieces()) {
    std::vector<int32_t> blocks = readNumbers<int32_t>(piece);
    auto isInOrder = [&] {
      return all_of(enumerate(blocks), [&](auto it) {
        return it.value() == static_cast<int64_t>(it.index()) % depth / block;
      });
    };
    for (int32_t named : blocks)
      if (named < 0 || named > (depth - 1) / block)
        return createStringError(
            formatv("has group {0} in {1}, but only {2} groups", named,
                    quoteName(tensor.name), (depth - 1) / block + 1));
    isPlain &= isInOrder();
    sort(blocks);
    isSortable &= isInOrder();
  }
  if (isPlain) {
    variables.values[step.tensor] = 0;
    return Error::success();
  }
  weights.planes.emplace_back(step.tensor, &tensor);
  weights.sortableIndex = isSortable && !experts ? &tensor : nullptr;
  return Error::success();
}

Error SchemeMatcher::readContent(const SchemeStep &step,
                                 const StoredTensor &tensor) {
  constexpr size_t kMostBytes = 1 << 17;
  ArrayRef<uint8_t> bytes = tensor.getPieces().front();
  size_t count = tensor.experts.empty() ? experts.value_or(1) : 1;
  ArrayRef<uint8_t> own = bytes.take_front(bytes.size() / count);
  if (own.size() > kMostBytes)
    return misfit(tensor, "at most " + Twine(kMostBytes) + " bytes");
  auto isAlike = [&](size_t expert) {
    return bytes.slice(expert * own.size(), own.size()) == own;
  };
  if (!all_equal(tensor.getPieces()) || !all_of(seq(count), isAlike))
    return createStringError("has experts that differ in " +
                             quoteName(tensor.name));

  if (step.reading == Reading::Settings) {
    std::optional<json::Value> value =
        expectedToOptional(parseJson(toStringRef(own)));
    if (!value || !value->getAsObject() || ownSettings)
      return misfit(tensor, "the text of one JSON object");
    ownSettings = std::make_unique<json::Value>(std::move(*value));
    settings.levels = {{{ownSettings->getAsObject(), quoteName(tensor.name)}}};
    return Error::success();
  }
  if (step.reading == Reading::Table) {
    std::vector<float> values = readNumbers<float>(own);
    if (tensor.type != "f32" ||
        !all_of(values, [](float it) { return std::isfinite(it); }))
      return misfit(tensor, "finite f32 values");
    variables.values[step.tensor] =
        formatv("dense<[{0}]> : tensor<{1}xf32>",
                join(map_range(values, printFloat), ", "), values.size())
            .str();
    return Error::success();
  }
  std::vector<int64_t> sizes = readNumbers<int64_t>(own);
  if (tensor.type != "i64")
    append_range(sizes = {}, readNumbers<int32_t>(own));
  Expected<std::string> wanted = matchSizes(step.holds, sizes);
  if (!wanted || wanted->empty())
    return wanted.takeError();
  return misfit(tensor, "to hold " + *wanted + ", not " + formatShape(sizes));
}

Error SchemeMatcher::checkUnsaturated(const SchemeStep &step,
                                      const StoredTensor &tensor) {
  std::optional<int64_t> size;
  if (Error error = take(variables.getSize(step.unsaturated), size))
    return error;
  int64_t bits = size.value_or(0);
  if (bits == 0)
    return Error::success();
  if (bits < 0 || 8 % bits != 0)
    return misfit(tensor, "fields that divide a byte");
  unsigned ones = (1U << bits) - 1;
  for (ArrayRef<uint8_t> piece : tensor.getPieces())
    for (unsigned byte : piece)
      for (; byte != 0; byte >>= bits)
        if ((byte & ones) == ones)
          return createStringError(
              "has a field of all ones in " + quoteName(tensor.name) +
              ", whose value depends on the program that wrote it");
  return Error::success();
}

Error SchemeMatcher::takeTensor(const SchemeStep &step) {
  const StoredTensor *tensor =
      step.names.empty() ? weights.codes : layer.take(step.names);
  if (!tensor) {
    variables.values[step.tensor] = 0;
    return step.isOptional ? Error::success() : lacks(step.names.front());
  }
  if (!is_contained(step.types, tensor->type) ||
      tensor->getPieces().front().empty())
    return misfit(*tensor, step.types.empty()
                               ? "no type"
                               : "values of type " + listChoices(step.types));
  variables.values[step.tensor] = tensor->type;
  if (Error error = matchShape(step, *tensor))
    return error;
  if (!step.unsaturated.empty())
    if (Error error = checkUnsaturated(step, *tensor))
      return error;
  if (!step.index.empty())
    return takeIndex(step, *tensor);
  if (step.reading != Reading::Default || !step.holds.empty())
    return readContent(step, *tensor);
  weights.planes.emplace_back(step.tensor, tensor);
  return Error::success();
}

Error SchemeMatcher::takeSetting(const SchemeStep &step) {
  std::optional<Setting> found;
  if (Error error = settings.find(step.keys).moveInto(found))
    return error;
  if (!found && step.fallback.empty())
    return createStringError(
        "needs the key " + quoteName(StringRef(step.keys.front()).ltrim('/')) +
        " in " + (ownSettings ? settings.levels[0][0].origin : "its config") +
        ", to be read as " + quoteName(scheme.name));
  Setting setting =
      found.value_or(Setting{step.fallback, "the default of " + step.setting});
  auto refuse = [&](const std::string &wanted) {
    return createStringError("has " + quoteName(setting.text) + " for " +
                             setting.origin + ", but needs " + wanted);
  };
  if (!step.values.empty() && !is_contained(step.values, setting.text))
    return refuse(listChoices(step.values));
  Datum &value = variables.values[step.setting];
  int32_t whole = 0;
  double real = 0;
  if (step.reading == Reading::Float) {
    if (!to_float(setting.text, real) ||
        !(std::abs(real) <= std::numeric_limits<float>::max()))
      return refuse("a finite f32");
    value = printFloat(static_cast<float>(real));
  } else if (to_integer(setting.text, whole, 10)) {
    value = whole;
  } else if (step.values.empty()) {
    // Only text that the scheme lists can reach its templates.
    return refuse("an integer of 32 bits");
  } else {
    value = setting.text;
  }
  return Error::success();
}

Error SchemeMatcher::setShape() {
  weights.shape.clear();
  if (experts)
    weights.shape.push_back(*experts);
  for (StringRef name : {"M", "K"}) {
    std::optional<int64_t> size;
    if (Error error = take(variables.getSize(name), size))
      return error;
    if (size.value_or(0) < 1)
      return createStringError("has no elements along " + name);
    weights.shape.push_back(size.value_or(0));
  }
  return Error::success();
}

Error SchemeMatcher::takeScale(const SchemeStep &step) {
  const StoredTensor *tensor = layer.take(step.scale);
  if (!tensor)
    return lacks(step.scale.front());
  if (Error error = setShape())
    return error;
  return setScale(weights, weights.scale, tensor, step.divides);
}

Error SchemeMatcher::runStep(const SchemeStep &step) {
  bool holds = true;
  if (!step.condition.empty())
    if (Error error = take(variables.holds(step.condition), holds))
      return error;
  if (!holds) {
    variables.values.try_emplace(step.tensor + step.setting + step.let, 0);
    return Error::success();
  }
  if (!step.tensor.empty())
    return takeTensor(step);
  if (!step.setting.empty())
    return takeSetting(step);
  if (!step.scale.empty())
    return takeScale(step);
  if (!step.let.empty()) {
    Datum value;
    Error error = take(variables.evaluate(step.formula), value);
    variables.values[step.let] = value;
    return error;
  }
  if (Error error = take(variables.holds(step.require), holds); error || holds)
    return error;
  std::string complaint;
  if (Error error = take(variables.expand(step.complaint), complaint))
    return error;
  return createStringError(complaint);
}

Expected<Weights> SchemeMatcher::run() {
  for (const SchemeStep &step : scheme.steps) {
    if (Error error = runStep(step))
      return error;
    ++progress;
  }
  if (Error error = setShape())
    return error;
  for (auto [pattern, text] :
       {std::pair(&scheme.format, &weights.format),
        std::pair(&scheme.definition, &weights.definition),
        std::pair(&scheme.layouts, &weights.layouts)}) {
    if (Error error = take(variables.expand(*pattern), *text))
      return error;
    *text = StringRef(*text).trim().str();
  }
  return weights;
}

} // namespace bquant
