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

static bool isModelOf(const ModelConfig &config,
                      ArrayRef<StringLiteral> types) {
  return any_of(types, [&](StringRef type) {
    return config.getModelTypes().contains(type);
  });
}

/// As Flax and Keras name the weights of any layer.
static bool isKernel(const Name &name) {
  return name.isBare && name.layer == "kernel";
}

Error checkIsMatrix(const StoredTensor &codes) {
  Name name(codes.name);
  if (name.layer.contains("conv1d") ||
      (codes.shape.size() == 3 && name.layer.contains("conv")))
    return createStringError("is the filter of a convolution");
  if (isKernel(name) && codes.shape.size() > 2)
    return createStringError("is a 'kernel' of rank " +
                             Twine(codes.shape.size()) +
                             ", whose dimensions only its model knows");
  return Error::success();
}

bool isStoredKMajor(const ModelConfig &config, const StoredTensor &codes) {
  Name name(codes.name);
  if (is_contained(kConv1dLayers, name.layer))
    return isModelOf(config, kConv1dModels);
  return isKernel(name) || (codes.shape.size() == 3 && codes.experts.empty() &&
                            isModelOf(config, kDepthFirstExpertModels));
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

Expected<bool> tellKMajor(const Model &model, const Weights &weights) {
  const ModelConfig &config = model.config;
  std::optional<bool> isLast = tellByRows(weights);
  if (isLast)
    return !*isLast;

  Name name(weights.codes->name);
  if (!weights.hasExperts()) {
    if (is_contained(kConv1dLayers, name.layer) &&
        config.getModelTypes().empty())
      return createStringError(
          "is [K, M] in GPT-2 and [M, K] in other models, and no config.json "
          "gives the 'model_type'");
    return false;
  }
  if (!name.isBare) {
    StringRef full = weights.codes->name;
    if (weights.isQuantized() || full.contains("expert") ||
        full.contains("moe") || full.contains("switch"))
      return false;
    return createStringError("has rank 3, but is not named as experts are");
  }
  isLast = tellByHiddenSize(config, model.checkpoint, weights);
  if (!isLast)
    return createStringError(
        "may be [E, M, K] or [E, K, M], and neither config.json nor the "
        "layer's other tensors tell which");
  return !*isLast;
}

/// The schemes that we know mean the rows.
Error checkScaleAxis(const ModelConfig &config, const Weights &weights) {
  const StoredScale &scale = weights.scale;
  size_t rank = weights.shape.size() - 1;
  if (config.namesScheme() || scale.shape.size() != rank ||
      scale.tensor->shape.size() != rank ||
      weights.shape[rank - 1] != weights.shape[rank])
    return Error::success();
  return createStringError(
      "is square, so " + quoteName(scale.tensor->name) +
      " may scale its rows or its columns, and no config names the scheme");
}

} // namespace bquant
