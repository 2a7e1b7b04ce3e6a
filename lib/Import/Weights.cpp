//===- Weights.cpp - The weights that a checkpoint's tensors form ---------===//

#include "bquant/Import/Weights.h"

#include "Companions.h"
#include "Orientation.h"
#include "SchemeMatcher.h"
#include "TypeCheck.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace bquant {

/// GGUF's types of single numbers that no format describes.
static bool isPlainNumber(StringRef type) {
  return is_contained({"i8", "i16", "i32", "i64", "f64"}, type);
}

static Error unsupportedType(const StoredTensor &codes) {
  return createStringError("has the unsupported type " +
                           makePrintable(codes.type));
}

/// Takes the companions that any layer may have, and leaves none unexplained.
static Error takeCommon(Layer &layer, Weights &weights) {
  const StoredTensor *global = layer.take({"input_global_scale"});
  if (Error error = setScale(
          weights, weights.inputScale,
          global ? global : layer.take({"input_scale", "activation_scale"}),
          /*divides=*/global != nullptr))
    return error;
  weights.bias = layer.take({"bias"});
  if (const StoredTensor *factors = weights.smoothing =
          layer.take({"pre_quant_scale"});
      factors && !(isFloat(factors->type) &&
                   equal(factors->shape, ArrayRef(weights.shape.back()))))
    return misfit(*factors, "a list of one float for each k");
  if (const StoredTensor *unknown = layer.findUnknownCompanion())
    return createStringError("has an unknown companion, " +
                             quoteName(unknown->name));
  return Error::success();
}

static Expected<Weights> matchGguf(const Model &model,
                                   const StoredTensor &codes) {
  if (codes.data.empty() || codes.type == "q8_K" || isPlainNumber(codes.type))
    return unsupportedType(codes);
  if (codes.shape.size() > 3)
    return createStringError("has rank " + Twine(codes.shape.size()) +
                             ", but matrices have 2 and stacks of experts 3");
  Weights weights{
      .codes = &codes, .planes = {{"data", &codes}}, .format = codes.type};
  weights.shape.assign(codes.shape.begin(), codes.shape.end());
  // ggml drops leading sizes of one.
  if (weights.shape.size() == 1)
    weights.shape.insert(weights.shape.begin(), 1);
  Layer layer(model, codes);
  if (Error error = setScale(weights, weights.scale, layer.take({"scale"})))
    return error;
  if (Error error = takeCommon(layer, weights))
    return error;
  return weights;
}

namespace {

/// Tries each scheme on a layer. If none fits, the one that came nearest says
/// why.
class SchemeSearch {
public:
  SchemeSearch(const Model &model, const StoredTensor &codes)
      : model(model), codes(codes) {}

  Expected<Weights> run();

private:
  /// Empty if it does not fit.
  std::optional<Weights> attempt(const Scheme &scheme, bool isKMajor);
  void note(Error error, std::array<size_t, 3> nearness);

  const Model &model;
  const StoredTensor &codes;
  std::string reason;
  /// Whether the method is the scheme's, then the tensors and steps it got to.
  std::array<size_t, 3> nearest = {};
};

} // namespace

void SchemeSearch::note(Error error, std::array<size_t, 3> nearness) {
  std::string text = toString(std::move(error));
  if (reason.empty() || nearness > nearest)
    std::tie(reason, nearest) = std::pair(text, nearness);
}

std::optional<Weights> SchemeSearch::attempt(const Scheme &scheme,
                                             bool isKMajor) {
  Layer layer(model, codes);
  SchemeMatcher matcher(model, scheme, layer, codes, isKMajor);
  Expected<Weights> weights = matcher.run();
  Error error = weights ? takeCommon(layer, *weights) : weights.takeError();
  if (!error)
    error = checkType(model.context.get(), *weights).takeError();
  if (!error)
    return *weights;
  note(std::move(error), {1, layer.countTaken(), matcher.progress});
  return std::nullopt;
}

Expected<Weights> SchemeSearch::run() {
  StringRef suffix = Layer(model, codes).getCodeSuffix();
  bool isKnownKMajor = isStoredKMajor(model.config, codes);
  for (const Scheme &scheme : model.schemes.all) {
    if (!is_contained(scheme.codes, suffix) ||
        !is_contained(scheme.steps.front().types, codes.type))
      continue;
    if (!scheme.methods.empty())
      if (Error error = model.config.checkScheme(codes, scheme.methods)) {
        note(std::move(error), {});
        continue;
      }
    bool followsModel = scheme.kMajor == Scheme::KMajor::ByModel;
    std::optional<Weights> weights =
        attempt(scheme, followsModel && isKnownKMajor);
    if (!weights && scheme.kMajor == Scheme::KMajor::ByShapes)
      weights = attempt(scheme, /*isKMajor=*/true);
    if (weights && followsModel && !isKnownKMajor) {
      Expected<bool> isKMajor = tellKMajor(model, *weights);
      if (!isKMajor)
        return isKMajor.takeError();
      if (*isKMajor)
        weights = attempt(scheme, /*isKMajor=*/true);
    }
    if (!weights)
      continue;
    if (Error error = checkScaleAxis(model.config, *weights))
      return error;
    return *weights;
  }
  return reason.empty() ? unsupportedType(codes) : createStringError(reason);
}

static Expected<Weights> match(const Model &model, const StoredTensor &codes) {
  if (Error error = model.config.checkTransforms(codes))
    return error;
  if (Error error = checkIsMatrix(codes))
    return error;
  return model.isGguf() ? matchGguf(model, codes)
                        : SchemeSearch(model, codes).run();
}

bool Weights::isQuantized() const { return !isFloat(format); }

std::string Weights::getFormatAttribute() const {
  std::string text = "#bquant.format<name = \"" + format + "\",";
  for (StringRef line : split(definition, '\n'))
    if (!line.trim().empty())
      text += "\n  " + line.trim().str();
  return text + ">";
}

std::string Weights::getType(StringRef spelling) const {
  return formatv("!bquant.tensor<{0}, {1}{2}{3}>", formatShape(shape), spelling,
                 layouts.empty() ? "" : ", ", layouts);
}

std::string formatShape(ArrayRef<int64_t> shape) {
  if (shape.empty())
    return "scalar";
  return formatv("{0:$[x]}", make_range(shape.begin(), shape.end()));
}

Expected<Model> Model::read(const Checkpoint &checkpoint,
                            ArrayRef<std::string> schemeFiles) {
  Expected<Schemes> schemes = Schemes::read(schemeFiles);
  if (!schemes)
    return schemes.takeError();
  Expected<ModelConfig> config = ModelConfig::read(checkpoint);
  if (!config)
    return config.takeError();
  auto context = std::make_unique<mlir::MLIRContext>(
      mlir::MLIRContext::Threading::DISABLED);
  context->loadDialect<BQuantDialect>();
  return Model{checkpoint, std::move(*config), std::move(*schemes),
               std::move(context)};
}

TensorRole Model::classify(const StoredTensor &tensor) const {
  using enum TensorRole::Kind;
  if (const StoredTensor *owner = Layer::findOwner(*this, tensor))
    return {.kind = Companion,
            .owner = owner,
            .reason = "is a companion of " + quoteName(owner->name)};
  if (is_contained(tensor.shape, 0))
    return {.kind = Other, .reason = "is empty"};
  // In GGUF, a list that is quantized is a matrix of one row.
  bool isRow = isGguf() && tensor.shape.size() == 1 && !isFloat(tensor.type) &&
               !isPlainNumber(tensor.type);
  if (tensor.shape.size() < 2U + !tensor.experts.empty() && !isRow)
    return {.kind = Other, .reason = "is not a matrix"};
  if (Layer::isNamedAsCompanion(tensor))
    return {.kind = Unsupported,
            .reason = "is named as a companion, but its weights are missing"};
  Expected<Weights> weights = match(*this, tensor);
  if (!weights)
    return {.kind = Unsupported, .reason = toString(weights.takeError())};
  return {.kind = Codes, .weights = std::move(*weights)};
}

} // namespace bquant
