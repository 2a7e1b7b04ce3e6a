//===- Layer.cpp - Tensors that belong together by name -------------------===//

#include "Layer.h"

using namespace llvm;

namespace bquant {

/// The codes of HQQ, AQLM, EXL2, EXL3, QuIP# and quanto.
constexpr StringLiteral kForeignCodeNames[] = {
    "W_q", "codes", "q_weight", "trellis", "Qidxs", "weight._data"};

/// Companions that do not bear on a layer's product: statistics, a router's
/// bias, and the scales of the attention cache.
constexpr StringLiteral kInertSuffixes[] = {
    "weight_shape", "e_score_correction_bias",
    "output_scale", "q_scale",
    "k_scale",      "v_scale",
    "kv_scale",     "k_bias",
    "v_bias"};

/// Words that mark the last part of a name as a companion's.
constexpr StringLiteral kCompanionWords[] = {
    "absmax", "bias",  "codebook", "g_idx",  "hadamard", "offset",
    "quant",  "rotat", "scale",    "smooth", "zero"};

static bool hasCompanionWord(StringRef text) {
  return any_of(kCompanionWords,
                [&](StringRef word) { return text.contains(word); });
}

/// `name` without `suffix`, if that is a whole word at its end.
static std::optional<StringRef> getStem(StringRef name, StringRef suffix) {
  if (name.consume_back(suffix) &&
      (name.empty() || name.back() == '.' || name.back() == '_'))
    return name;
  return std::nullopt;
}

static std::string getStemOfCodes(const Model &model, StringRef name) {
  for (StringRef suffix : model.schemes.codeSuffixes)
    if (std::optional<StringRef> stem = getStem(name, suffix))
      return stem->str();
  // Fused experts have a bare name, such as "gate_up_proj".
  return (name + (model.isGguf() ? "." : "_")).str();
}

Layer::Layer(const Model &model, const StoredTensor &codes)
    : model(model), checkpoint(model.checkpoint),
      stem(getStemOfCodes(model, codes.name)), taken{&codes} {}

const StoredTensor *Layer::findOwner(const Model &model,
                                     const StoredTensor &tensor) {
  const Checkpoint &checkpoint = model.checkpoint;
  const Names &codeSuffixes = model.schemes.codeSuffixes;
  for (StringRef suffix :
       concat<StringRef>(kInertSuffixes, model.schemes.companionSuffixes)) {
    std::optional<StringRef> stem = getStem(tensor.name, suffix);
    if (!stem)
      continue;
    for (StringRef codes : codeSuffixes)
      if (const StoredTensor *owner = checkpoint.lookup((*stem + codes).str()))
        return owner;
    if (!stem->empty())
      if (const StoredTensor *owner = checkpoint.lookup(stem->drop_back());
          owner && getStemOfCodes(model, owner->name) == *stem)
        return owner;
  }
  StringRef name = tensor.name;
  for (size_t dot = name.find('.'); dot != StringRef::npos;
       dot = name.find('.', dot + 1))
    for (StringRef codes : concat<StringRef>(codeSuffixes, kForeignCodeNames))
      if (const StoredTensor *owner =
              checkpoint.lookup((name.take_front(dot + 1) + codes).str());
          owner && owner->shape.size() > 1)
        return owner == &tensor ? nullptr : owner;
  return nullptr;
}

bool Layer::isNamedAsCompanion(const StoredTensor &tensor) {
  StringRef name = tensor.name;
  return hasCompanionWord(name.substr(name.rfind('.') + 1)) ||
         name.contains("hadamard") || name.contains("rotation");
}

StringRef Layer::getCodeSuffix() const {
  StringRef suffix = StringRef(taken.front()->name).substr(stem.size());
  return suffix.empty() ? "*" : suffix;
}

std::string Layer::getName(StringRef suffix) const {
  return stem + suffix.str();
}

const StoredTensor *Layer::take(ArrayRef<std::string> suffixes) {
  for (StringRef suffix : suffixes) {
    std::string name = getName(suffix);
    // gpt-oss's own files pair "mlp1_weight.blocks" with "mlp1_bias".
    if (StringRef base = stem;
        suffix == "bias" && base.consume_back("_weight."))
      name = (base + "_bias").str();
    if (const StoredTensor *tensor = checkpoint.lookup(name))
      return taken.emplace_back(tensor);
  }
  return nullptr;
}

const StoredTensor *Layer::findUnknownCompanion() const {
  ArrayRef<StoredTensor> tensors = taken.front()->experts.empty()
                                       ? checkpoint.getTensors()
                                       : checkpoint.getStacks();
  const StoredTensor *other = partition_point(
      tensors, [&](const StoredTensor &tensor) { return tensor.name < stem; });
  for (; other != tensors.end() && other->name.starts_with(stem); ++other) {
    StringRef suffix = StringRef(other->name).drop_front(stem.size());
    if (is_contained(taken, other) || is_contained(kInertSuffixes, suffix) ||
        suffix.ends_with("amax"))
      continue;
    // Beside a bare name there may be unrelated tensors, such as "w" and "w_2".
    const StoredTensor *owner = findOwner(model, *other);
    if (owner ? owner == taken.front()
              : isNamedAsCompanion(*other) && !suffix.contains('.'))
      return other;
  }
  return nullptr;
}

} // namespace bquant
