//===- Weights.h - The weights that a checkpoint's tensors form -*- C++ -*-===//

#ifndef BQUANT_IMPORT_WEIGHTS_H
#define BQUANT_IMPORT_WEIGHTS_H

#include "bquant/Import/ModelConfig.h"

namespace bquant {

/// A tensor that scales a whole matrix, each expert or each row.
struct StoredScale {
  /// Null if there is none.
  const StoredTensor *tensor = nullptr;
  /// Its shape as an operand: a prefix of the weights'.
  llvm::SmallVector<int64_t, 2> shape;
  bool divides = false;
};

/// A matrix or a stack of experts, and the tensors that it is stored in.
struct Weights {
  const StoredTensor *codes = nullptr;
  /// The second plane of a planar format.
  const StoredTensor *blockScales = nullptr;
  /// The name of the format, and its description unless it is built in.
  std::string format;
  std::string formatDefinition;
  /// Whether 128 rows share each block scale.
  bool sharesScales = false;
  /// [M, K] or [E, M, K], in elements.
  llvm::SmallVector<int64_t, 3> shape;
  StoredScale scale;
  StoredScale inputScale;
  const StoredTensor *bias = nullptr;

  bool hasExperts() const { return shape.size() == 3; }
  bool isQuantized() const;
};

/// Fails, with a reason to follow "it", unless the bias has a float per row.
llvm::Error checkBias(const Weights &weights);

/// What one tensor of a checkpoint is for.
struct TensorRole {
  enum class Kind : uint8_t {
    /// It holds the codes of `weights`.
    Codes,
    /// A scale, bias or the like of the tensor `owner`.
    Companion,
    /// A vector, a scalar or an empty tensor: nothing to multiply by.
    Other,
    /// It may be weights, but cannot be imported.
    Unsupported,
  };
  Kind kind = Kind::Other;
  Weights weights;
  const StoredTensor *owner = nullptr;
  /// Why it is not `Codes`, to follow "it" in a message.
  std::string reason;
};

/// Reads the naming schemes of llama.cpp, ModelOpt, compressed-tensors and
/// gpt-oss. It reads no tensor's data.
TensorRole classifyTensor(const Checkpoint &checkpoint,
                          const ModelConfig &config,
                          const StoredTensor &tensor);

/// Such as "8x4096x4096", and "scalar" for rank 0.
std::string formatShape(llvm::ArrayRef<int64_t> shape);

} // namespace bquant

#endif // BQUANT_IMPORT_WEIGHTS_H
