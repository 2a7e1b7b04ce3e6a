//===- Weights.h - The weights that a checkpoint's tensors form -*- C++ -*-===//

#ifndef BQUANT_IMPORT_WEIGHTS_H
#define BQUANT_IMPORT_WEIGHTS_H

#include "bquant/Import/ModelConfig.h"
#include "bquant/Import/Scheme.h"
#include "mlir/IR/MLIRContext.h"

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
  /// The tensor of each plane, by the plane's name.
  std::vector<std::pair<std::string, const StoredTensor *>> planes;
  /// The name of the format, and its clauses unless it is built in.
  std::string format, definition;
  /// Such as "scales = shared_128_rows".
  std::string layouts;
  bool isKMajor = false;
  /// The plane that names each column's block, if sorting it gives whole
  /// blocks.
  const StoredTensor *sortableIndex = nullptr;
  /// [M, K] or [E, M, K], in elements.
  llvm::SmallVector<int64_t, 3> shape;
  StoredScale scale;
  StoredScale inputScale;
  /// A factor for each k, which multiplies the activations.
  const StoredTensor *smoothing = nullptr;
  const StoredTensor *bias = nullptr;

  bool hasExperts() const { return shape.size() == 3; }
  bool isQuantized() const;
  /// The attribute that `definition` stands for.
  std::string getFormatAttribute() const;
  /// The tensor type, with `spelling` for its format.
  std::string getType(llvm::StringRef spelling) const;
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

/// A checkpoint, with all that says what its tensors mean.
struct Model {
  /// Errors name the file at fault.
  static llvm::Expected<Model> read(const Checkpoint &checkpoint,
                                    llvm::ArrayRef<std::string> schemeFiles);

  /// It reads no weights, only small companions such as codebooks.
  TensorRole classify(const StoredTensor &tensor) const;

  bool isGguf() const {
    return checkpoint.getContainer() == Checkpoint::Container::GGUF;
  }

  const Checkpoint &checkpoint;
  ModelConfig config;
  Schemes schemes;
  /// In which the types that schemes give are checked.
  std::unique_ptr<mlir::MLIRContext> context;
};

/// Such as "8x4096x4096", and "scalar" for rank 0.
std::string formatShape(llvm::ArrayRef<int64_t> shape);

} // namespace bquant

#endif // BQUANT_IMPORT_WEIGHTS_H
