//===- ModelConfig.cpp - What a model says of its storage -----------------===//

#include "bquant/Import/ModelConfig.h"

#include "bquant/Support/Json.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace bquant {

static bool mentions(StringRef text, ArrayRef<StringRef> words) {
  return any_of(
      words, [&](StringRef word) { return text.contains_insensitive(word); });
}

static bool mentionsRotation(StringRef text) {
  return mentions(text, {"hadamard", "rotat", "quarot", "spinquant"});
}

/// Whether a setting is turned on, or has any content.
static bool isSet(const json::Value &value) {
  if (const json::Object *object = value.getAsObject())
    return !object->empty();
  if (const json::Array *array = value.getAsArray())
    return !array->empty();
  return value != nullptr && value != false && value != 0 && value != "";
}

Expected<ModelConfig> ModelConfig::read(const Checkpoint &checkpoint) {
  ModelConfig config;
  for (const std::string &path : checkpoint.getConfigFiles()) {
    auto file = MemoryBuffer::getFile(path);
    if (!file)
      return createFileError(path, file.getError());
    Expected<json::Value> value = parseJson((*file)->getBuffer());
    if (!value)
      return createFileError(path, value.takeError());
    if (!value->getAsObject())
      return createFileError(path, createStringError("not a JSON object"));
    StringRef name = sys::path::filename(path);
    const json::Value &kept = *config.files.emplace_back(
        std::make_unique<json::Value>(std::move(*value)));
    if (name == "config.json") {
      config.readModel(*kept.getAsObject(), name);
    } else {
      config.readQuantization("", kept, name);
      config.settings.addQuantization({kept.getAsObject(), name.str()});
    }
  }
  config.readMetadata(checkpoint.getMetadata());
  return config;
}

void ModelConfig::readModel(const json::Object &model, StringRef file) {
  if (std::optional<StringRef> type = model.getString("model_type"))
    modelTypes.insert(*type);
  settings.addModel({&model, file.str()});
  for (const auto &[key, value] : model) {
    bool isQuantization = is_contained(
        {"quantization_config", "compression_config", "quantization"},
        StringRef(key));
    if (isQuantization && value.getAsObject())
      settings.addQuantization({value.getAsObject(), file.str()});
    if (isQuantization || mentionsRotation(key))
      readQuantization(key, value, file);
    else if (const json::Object *part = value.getAsObject())
      readModel(*part, file);
  }
  const json::Object *text = model.getObject("text_config");
  hiddenSize = (text ? *text : model).getInteger("hidden_size").value_or(0);
}

void ModelConfig::readQuantization(StringRef key, const json::Value &value,
                                   StringRef file) {
  if (!isSet(value))
    return;
  std::string origin = quoteName(key) + " in " + file.str();
  StringRef text = value.getAsString().value_or("");
  if (key == "transform_config")
    return readTransformConfig(value, origin);
  if (mentionsRotation(key) || (key == "name" && mentionsRotation(text))) {
    transforms.push_back(
        {text.empty() ? origin : quoteName(text) + ", the " + origin});
  } else if (key == "quant_method") {
    schemes.push_back(
        {text.empty() ? formatv("{0}", value).str() : text.lower(), origin});
  } else if (key == "quant_algo" && file == "hf_quant_config.json") {
    schemes.push_back({"modelopt", origin});
  } else if (const json::Array *array = value.getAsArray()) {
    for (const json::Value &element : *array)
      readQuantization(key, element, file);
  } else if (const json::Object *object = value.getAsObject()) {
    for (const auto &[name, member] : *object)
      if (name != "input_activations" && name != "output_activations")
        readQuantization(name, member, file);
  }
}

/// The modules that a target of compressed-tensors stands for. A class's name,
/// or a pattern that only Python reads, may be any.
static Regex parseTarget(StringRef target) {
  if (!target.consume_front("re:"))
    return Regex(target.empty() || isUpper(target.front())
                     ? ".*"
                     : "(^|\\.)" + Regex::escape(target) + "$");
  std::optional<Regex> pattern = parsePattern(target);
  return pattern ? std::move(*pattern) : Regex(".*");
}

void ModelConfig::readTransformConfig(const json::Value &value,
                                      const std::string &origin) {
  const json::Object *config = value.getAsObject();
  const json::Object *groups =
      config ? config->getObject("config_groups") : nullptr;
  if (!groups)
    return transforms.push_back({origin});
  for (const auto &[name, group] : *groups) {
    std::string subject = quoteName(name) + " of " + origin;
    const json::Array *uses =
        group.getAsObject() ? group.getAsObject()->getArray("apply") : nullptr;
    if (!uses) {
      transforms.push_back({subject});
      continue;
    }
    for (const json::Value &use : *uses) {
      std::string location;
      std::vector<std::string> targets;
      json::Path::Root root;
      if (json::ObjectMapper fields(use, root);
          !fields || !fields.map("location", location) ||
          !fields.map("targets", targets))
        targets.clear();
      // The stored weights include these, and attention is none of our layers.
      if (is_contained({"weight_input", "weight_output", "k_cache", "q_attn"},
                       location))
        continue;
      Transform &transform = transforms.emplace_back(Transform{subject});
      for (StringRef target : targets)
        transform.modules.push_back(parseTarget(target));
    }
  }
}

void ModelConfig::readMetadata(const Metadata &metadata) {
  Transform rotation;
  for (const auto &[key, texts] : metadata) {
    std::string origin = "the metadata " + quoteName(key);
    if (mentionsRotation(key)) {
      bool listsTensors = StringRef(key).ends_with("_names");
      if (listsTensors)
        rotation.tensors.insert_range(texts);
      if (rotation.origin.empty())
        rotation.origin = origin;
    } else if (key == "_quantization_metadata") {
      unknownMetadata = origin;
      for (const std::string &text : texts)
        readComfyLayers(text);
    } else if (mentions(key, {"swizzl", "nibble"})) {
      unknownMetadata = origin;
    }
  }
  if (!rotation.origin.empty())
    transforms.push_back(std::move(rotation));
}

/// ComfyUI's FP8 is stored as everyone's is. Its other formats swap nibbles or
/// tile their scales, under ModelOpt's names and shapes.
void ModelConfig::readComfyLayers(StringRef text) {
  std::optional<json::Value> value = expectedToOptional(parseJson(text));
  const json::Object *top = value ? value->getAsObject() : nullptr;
  const json::Object *layers = top ? top->getObject("layers") : nullptr;
  if (!layers)
    return;
  for (const auto &[name, layer] : *layers)
    if (const json::Object *fields = layer.getAsObject();
        fields && fields->getString("format") == "float8_e4m3fn" &&
        fields->size() ==
            1 + (fields->get("full_precision_matrix_mult") ? 1 : 0))
      plainLayers.insert(name);
}

/// "mlp.up" for "mlp.up.weight".
static StringRef getModuleName(const StoredTensor &codes) {
  return StringRef(codes.name).rsplit('.').first;
}

Error ModelConfig::checkTransforms(const StoredTensor &codes) const {
  for (const Transform &transform : transforms)
    if ((transform.tensors.empty() && transform.modules.empty()) ||
        transform.tensors.contains(codes.name) ||
        any_of(transform.modules, [&](const Regex &pattern) {
          return pattern.match(getModuleName(codes)) ||
                 pattern.match(codes.name);
        }))
      return createStringError("goes with a rotation, which is not computed: " +
                               transform.origin);
  return Error::success();
}

Error ModelConfig::checkScheme(const StoredTensor &codes,
                               ArrayRef<std::string> methods) const {
  for (const auto &[scheme, origin] : schemes)
    if (!is_contained(methods, scheme))
      return createStringError("is stored by the unsupported scheme " +
                               quoteName(scheme) + ", the " + origin);
  if (!unknownMetadata.empty() && !plainLayers.contains(getModuleName(codes)))
    return createStringError("has an unsupported layout, marked by " +
                             unknownMetadata);
  return Error::success();
}

LayerSettings ModelConfig::getSettings(const StoredTensor &codes) const {
  // The first expert stands for a stack.
  std::string module = getModuleName(codes).str();
  if (!codes.experts.empty())
    module = getModuleName(*codes.experts.front());
  return settings.get(module);
}

} // namespace bquant
