//===- Orientation.cpp - Which of a tensor's dimensions is K --------------===//

#include "Orientation.h"

using namespace llvm;

namespace bquant {

/// Models built on transformers' `Conv1D`, and the names of such layers.
constexpr StringLiteral kConv1dModels[] = {
    "btlm", "clvp",      "decision_transformer", "gpt2", "imagegpt",
    "jais", "openai-gpt"};
constexpr StringLiteral kConv1dLayers[] = {"c_attn", "c_fc", "c_fc2", "c_proj",
                                           "q_attn"};
/// Models whose stacks of experts are [E, K, M], unless they come in "blocks".
constexpr StringLiteral kDepthFirstExpertModels[] = {
    "aria", "aria_text", "gpt_oss", "llama4", "llama4_text"};

namespace {
/// A tensor's name, by its parts.
struct Name {
  explicit Name(StringRef full) {
    StringRef rest = full;
    isBare = !rest.consume_back("weight") &&
             !rest.consume_back("weight_packed") &&
             !rest.consume_back("blocks");
    rest = isBare ? full : rest.rtrim("._");
    layer = rest.substr(rest.rfind('.') + 1);
    parent = rest.drop_back(layer.size());
  }

  /// "mlp." and "up" for "mlp.up.weight", and for "mlp.up".
  StringRef parent, layer;
  /// Whether it is a parameter of its own, which no `Linear` gives a layout.
  bool isBare;
};
} // namespace

static StringRef findModelType(const ModelConfig &config,
                               ArrayRef<StringLiteral> types) {
  const auto *found = find_if(types, [&](StringRef type) {
    return config.getModelTypes().contains(type);
  });
  return found == types.end() ? StringRef() : StringRef(*found);
}

static Error isDepthFirst(const Twine &why) {
  return createStringError("is stored with K before M, " + why +
                           ", which is not supported");
}

Error checkKnownLayout(const ModelConfig &config, const Checkpoint &checkpoint,
                       const StoredTensor &codes) {
  Name name(codes.name);
  if (name.layer.contains("conv1d") ||
      (codes.shape.size() == 3 && name.layer.contains("conv")))
    return createStringError("is the filter of a convolution");
  if (checkpoint.getContainer() == Checkpoint::Container::GGUF)
    return Error::success();
  if (name.isBare && name.layer == "kernel")
    return isDepthFirst("as a Flax or Keras 'kernel' is");
  StringRef model;
  if (is_contained(kConv1dLayers, name.layer))
    model = findModelType(config, kConv1dModels);
  else if (codes.shape.size() == 3 && !codes.name.ends_with("blocks"))
    model = findModelType(config, kDepthFirstExpertModels);
  if (!model.empty())
    return isDepthFirst("as in all models of type " + quoteName(model));
  return Error::success();
}

/// Whether K is last, by the hidden size: experts read it and write it.
static std::optional<bool> tellByHiddenSize(const ModelConfig &config,
                                            const Checkpoint &checkpoint,
                                            const Weights &weights) {
  Name name(weights.codes->name);
  bool writesHidden = name.layer == "down_proj";
  if (!writesHidden &&
      !is_contained({"gate_up_proj", "gate_proj", "up_proj"}, name.layer))
    return std::nullopt;
  // [E, 2I, H] goes with [E, H, I], and [E, H, 2I] with [E, I, H].
  const StoredTensor *up = checkpoint.lookup(
                         (name.parent + "gate_up_proj").str()),
                     *down =
                         checkpoint.lookup((name.parent + "down_proj").str());
  if (up && down && up->shape.size() == 3 && down->shape.size() == 3) {
    auto pairs = [&](size_t inner, size_t hidden) {
      return up->shape[inner] == 2 * down->shape[hidden] &&
             up->shape[hidden] == down->shape[inner];
    };
    if (pairs(1, 2) != pairs(2, 1))
      return pairs(1, 2);
  }
  int64_t rows = weights.shape[1], depth = weights.shape[2];
  if (rows == depth || !is_contained({rows, depth}, config.getHiddenSize()))
    return std::nullopt;
  return (rows == config.getHiddenSize()) == writesHidden;
}

/// Whether K is last, by what the layer has for each row.
static std::optional<bool> tellByRows(const Weights &weights) {
  int64_t rows = weights.shape.end()[-2], depth = weights.shape.back();
  if (rows == depth)
    return std::nullopt;
  if (weights.bias && !weights.bias->shape.empty() &&
      is_contained({rows, depth}, weights.bias->shape.back()))
    return weights.bias->shape.back() == rows;
  if (weights.scale.shape.size() == weights.shape.size() - 1)
    return true;
  return std::nullopt;
}

Error checkDepthIsLast(const ModelConfig &config, const Checkpoint &checkpoint,
                       const Weights &weights) {
  // Blocks within a row run along K.
  if (checkpoint.getContainer() == Checkpoint::Container::GGUF ||
      (weights.blockScales && !weights.sharesScales))
    return Error::success();
  std::optional<bool> isLast = tellByRows(weights);
  if (isLast == false)
    return isDepthFirst("as the length of " + quoteName(weights.bias->name) +
                        " shows");
  if (isLast)
    return Error::success();

  Name name(weights.codes->name);
  if (!weights.hasExperts()) {
    if (is_contained(kConv1dLayers, name.layer) &&
        config.getModelTypes().empty())
      return createStringError(
          "is [K, M] in GPT-2 and [M, K] in other models, and no config.json "
          "gives the 'model_type'");
    return Error::success();
  }
  if (!name.isBare) {
    StringRef full = weights.codes->name;
    if (weights.isQuantized() || full.contains("expert") ||
        full.contains("moe") || full.contains("switch"))
      return Error::success();
    return createStringError("has rank 3, but is not named as experts are");
  }
  isLast = tellByHiddenSize(config, checkpoint, weights);
  if (!isLast)
    return createStringError(
        "may be [E, M, K] or [E, K, M], and neither config.json nor the "
        "layer's other tensors tell which");
  return *isLast ? Error::success()
                 : isDepthFirst("as the place of the hidden size shows");
}

} // namespace bquant
