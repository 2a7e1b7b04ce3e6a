//===- SchemeMatcher.h - One scheme, tried on one layer ---------*- C++ -*-===//

#ifndef BQUANT_LIB_IMPORT_SCHEMEMATCHER_H
#define BQUANT_LIB_IMPORT_SCHEMEMATCHER_H

#include "Formula.h"
#include "Layer.h"

namespace bquant {

/// All errors are reasons to follow "it".
class SchemeMatcher {
public:
  /// If `isKMajor`, the last two sizes of each tensor change places.
  SchemeMatcher(const Model &model, const Scheme &scheme, Layer &layer,
                const StoredTensor &codes, bool isKMajor);

  /// Gives all but the companions that any layer may have.
  llvm::Expected<Weights> run();

  /// The steps that have held, which tells how near the scheme came.
  size_t progress = 0;

private:
  llvm::Error runStep(const SchemeStep &step);
  llvm::Error takeTensor(const SchemeStep &step);
  llvm::Error takeSetting(const SchemeStep &step);
  llvm::Error takeScale(const SchemeStep &step);
  /// Gives the variables in `pattern` that have no value yet their `sizes`.
  /// Returns what the pattern asks for, if it does not match.
  llvm::Expected<std::string> matchSizes(llvm::StringRef pattern,
                                         llvm::ArrayRef<int64_t> sizes);
  llvm::Error matchShape(const SchemeStep &step, const StoredTensor &tensor);
  llvm::Error readContent(const SchemeStep &step, const StoredTensor &tensor);
  llvm::Error takeIndex(const SchemeStep &step, const StoredTensor &tensor);
  llvm::Error checkUnsaturated(const SchemeStep &step,
                               const StoredTensor &tensor);
  llvm::Error setShape();
  llvm::Error lacks(llvm::StringRef suffix) const;
  /// Blames the scheme, not the checkpoint.
  template <typename T>
  llvm::Error take(llvm::Expected<T> result, T &value) const;

  const Scheme &scheme;
  Layer &layer;
  LayerSettings settings;
  /// Settings that a tensor holds.
  std::unique_ptr<llvm::json::Value> ownSettings;
  Variables variables;
  /// The size that all tensors have first, in a stack.
  std::optional<int64_t> experts;
  Weights weights;
};

} // namespace bquant

#endif // BQUANT_LIB_IMPORT_SCHEMEMATCHER_H
