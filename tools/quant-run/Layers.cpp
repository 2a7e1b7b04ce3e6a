//===- Layers.cpp - The layers that one function serves -------------------===//

#include "Layers.h"

#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Import/Weights.h"

using namespace llvm;

namespace bquant::run {

SmallVector<StringRef> getServedTensors(mlir::ModuleOp module,
                                        StringRef function) {
  SmallVector<StringRef> names;
  if (auto served =
          module.lookupSymbol(function)->getAttrOfType<mlir::ArrayAttr>(
              kServesAttrName))
    for (mlir::Attribute attribute : served)
      if (auto name = dyn_cast<mlir::StringAttr>(attribute))
        names.push_back(name);
  return names;
}

/// A layer's tensors by their role. Those that it lacks are null.
using Parts = StringMap<const StoredTensor *>;

static Expected<Parts> getParts(const Model &model, StringRef name) {
  Expected<const StoredTensor &> codes = model.checkpoint.get(name);
  if (!codes)
    return codes.takeError();
  TensorRole role = model.classify(*codes);
  if (role.kind != TensorRole::Kind::Codes)
    return createStringError("cannot take " + quoteName(name) + ": it " +
                             role.reason);
  const Weights &weights = role.weights;
  Parts parts = {{"scale", weights.scale.tensor},
                 {"input scale", weights.inputScale.tensor},
                 {"smoothing", weights.smoothing},
                 {"bias", weights.bias}};
  for (const auto &[plane, tensor] : weights.planes)
    parts["plane " + plane] = tensor;
  return parts;
}

Expected<std::vector<TensorRenames>>
listLayers(const Checkpoint &checkpoint, ArrayRef<std::string> schemeFiles,
           mlir::ModuleOp module, const Function &function) {
  SmallVector<StringRef> served = getServedTensors(module, function.name);
  auto isBound = [&](StringRef name) {
    return any_of(function.buffers,
                  [&](const Buffer &buffer) { return buffer.tensor == name; });
  };
  auto *own = find_if(served, isBound);
  if (own == served.end())
    return std::vector<TensorRenames>(1);
  Expected<Model> model = Model::read(checkpoint, schemeFiles);
  if (!model)
    return model.takeError();
  Expected<Parts> bound = getParts(*model, *own);
  if (!bound)
    return bound.takeError();

  std::vector<TensorRenames> layers;
  for (StringRef name : served) {
    Expected<Parts> parts = getParts(*model, name);
    if (!parts)
      return parts.takeError();
    TensorRenames &renames = layers.emplace_back();
    for (const auto &[role, from] : *bound) {
      const StoredTensor *to = parts->lookup(role);
      if (!from || !isBound(from->name))
        continue;
      if (!to)
        return createStringError(quoteName(name) + " has nothing like " +
                                 quoteName(from->name));
      renames[from->name] = to->name;
    }
  }
  return layers;
}

} // namespace bquant::run
