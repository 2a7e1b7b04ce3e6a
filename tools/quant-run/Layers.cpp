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
using Parts = std::array<const StoredTensor *, 5>;

static Expected<Parts> getParts(const Checkpoint &checkpoint,
                                const ModelConfig &config, StringRef name) {
  Expected<const StoredTensor &> codes = checkpoint.get(name);
  if (!codes)
    return codes.takeError();
  TensorRole role = classifyTensor(checkpoint, config, *codes);
  if (role.kind != TensorRole::Kind::Codes)
    return createStringError("cannot take " + quoteName(name) + ": it " +
                             role.reason);
  const Weights &weights = role.weights;
  return Parts{weights.codes, weights.blockScales, weights.scale.tensor,
               weights.inputScale.tensor, weights.bias};
}

Expected<std::vector<TensorRenames>> listLayers(const Checkpoint &checkpoint,
                                                mlir::ModuleOp module,
                                                const Function &function) {
  SmallVector<StringRef> served = getServedTensors(module, function.name);
  auto isBound = [&](StringRef name) {
    return any_of(function.buffers,
                  [&](const Buffer &buffer) { return buffer.tensor == name; });
  };
  auto *own = find_if(served, isBound);
  if (own == served.end())
    return std::vector<TensorRenames>(1);
  Expected<ModelConfig> config = ModelConfig::read(checkpoint);
  if (!config)
    return config.takeError();
  Expected<Parts> bound = getParts(checkpoint, *config, *own);
  if (!bound)
    return bound.takeError();

  std::vector<TensorRenames> layers;
  for (StringRef name : served) {
    Expected<Parts> parts = getParts(checkpoint, *config, name);
    if (!parts)
      return parts.takeError();
    TensorRenames &renames = layers.emplace_back();
    for (auto [from, to] : zip_equal(*bound, *parts)) {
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
