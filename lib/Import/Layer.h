//===- Layer.h - Tensors that belong together by name -----------*- C++ -*-===//
//
// A layer's tensors share a stem: "mlp.up." in "mlp.up.weight_packed" and
// "mlp.up.weight_scale", or "down_proj_" in "down_proj_blocks".
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_IMPORT_LAYER_H
#define BQUANT_LIB_IMPORT_LAYER_H

#include "bquant/Import/Weights.h"

namespace bquant {

class Layer {
public:
  /// The layer whose codes are in `codes`.
  Layer(const Model &model, const StoredTensor &codes);

  /// The codes that `tensor` is a companion of, or null. All that lies in the
  /// module of some codes is, whatever its name.
  static const StoredTensor *findOwner(const Model &model,
                                       const StoredTensor &tensor);

  /// Whether its name alone says that `tensor` holds no weights.
  static bool isNamedAsCompanion(const StoredTensor &tensor);

  /// How the name of the codes ends; "*" if it is a bare name.
  llvm::StringRef getCodeSuffix() const;
  size_t countTaken() const { return taken.size(); }

  /// The full name of a companion.
  std::string getName(llvm::StringRef suffix) const;

  /// The first of these companions that exists, which now counts as understood.
  const StoredTensor *take(llvm::ArrayRef<std::string> suffixes);

  /// A companion that was not taken and may change what the codes mean.
  const StoredTensor *findUnknownCompanion() const;

private:
  const Model &model;
  const Checkpoint &checkpoint;
  std::string stem;
  llvm::SmallVector<const StoredTensor *, 6> taken;
};

} // namespace bquant

#endif // BQUANT_LIB_IMPORT_LAYER_H
