//===- Manifest.cpp - A checkpoint, as programs load it -------------------===//

#include "bquant/Import/Manifest.h"

#include "ProductText.h"
#include "TypeCheck.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace bquant {

/// Names may hold any bytes, but JSON may not.
static std::string describeText(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

/// It needs no alias beside it.
static std::string getWholeType(const Weights &weights) {
  return weights.getType(weights.definition.empty()
                             ? weights.format
                             : weights.getFormatAttribute());
}

static json::Object describeTensor(const Checkpoint &checkpoint,
                                   const StoredTensor &tensor) {
  json::Array pieces;
  const StoredTensor *whole = &tensor;
  for (const StoredTensor *piece :
       tensor.experts.empty() ? ArrayRef(whole) : ArrayRef(tensor.experts))
    pieces.push_back(json::Object{{"tensor", describeText(piece->name)},
                                  {"file", describeText(piece->file)},
                                  {"offset", checkpoint.getOffset(*piece)},
                                  {"bytes", piece->data.size()}});
  return json::Object{{"type", describeText(tensor.type)},
                      {"shape", json::Array(tensor.shape)},
                      {"pieces", std::move(pieces)}};
}

static json::Object describeLayer(const Model &model, const Weights &weights) {
  json::Array planes;
  QuantizedTensorType type = cantFail(checkType(model.context.get(), weights));
  for (const Plane &plane : type.getFormat().planes)
    for (const auto &[name, tensor] : weights.planes)
      if (name == plane.name || weights.planes.size() == 1)
        planes.push_back(json::Array{plane.name, describeText(tensor->name)});

  json::Object layer{{"type", getWholeType(weights)},
                     {"format", weights.format},
                     {"shape", json::Array(weights.shape)},
                     {"k_major", weights.isKMajor},
                     {"planes", std::move(planes)}};
  for (auto [key, tensor] : {std::pair("weight_scale", weights.scale.tensor),
                             {"pre_quant_scale", weights.smoothing},
                             {"bias", weights.bias}})
    if (tensor)
      layer[key] = describeText(tensor->name);
  if (weights.scale.tensor) {
    layer["scale_shape"] = json::Array(weights.scale.shape);
    layer["scale_divides"] = weights.scale.divides;
  }
  if (!weights.sortableIndex)
    return layer;
  if (std::optional<Weights> sorted =
          expectedToOptional(getSorted(model, weights))) {
    FunctionText text =
        writeSorter(weights, getWholeType(weights), getWholeType(*sorted),
                    /*bindsTensors=*/false);
    layer["sorting"] =
        json::Object{{"index", describeText(weights.sortableIndex->name)},
                     {"type", getWholeType(*sorted)},
                     {"function", "func.func @sort" + text.signature + " {\n" +
                                      text.body + "}\n"}};
  }
  return layer;
}

void printManifest(const Model &model, ArrayRef<const StoredTensor *> tensors,
                   raw_ostream &os) {
  json::Object stored, layers, owners, skipped;
  for (const StoredTensor &tensor : make_pointee_range(tensors)) {
    std::string name = describeText(tensor.name);
    stored[name] = describeTensor(model.checkpoint, tensor);
    TensorRole role = model.classify(tensor);
    if (role.kind == TensorRole::Kind::Codes && role.weights.bias)
      role.reason = toString(checkBias(role.weights));
    if (role.kind == TensorRole::Kind::Codes && role.reason.empty())
      layers[name] = describeLayer(model, role.weights);
    else if (role.kind == TensorRole::Kind::Companion)
      owners[name] = describeText(role.owner->name);
    else if (role.kind != TensorRole::Kind::Other)
      skipped[name] = describeText("it " + role.reason);
  }
  os << json::Value(json::Object{{"tensors", std::move(stored)},
                                 {"layers", std::move(layers)},
                                 {"companions", std::move(owners)},
                                 {"skipped", std::move(skipped)}})
     << '\n';
}

} // namespace bquant
