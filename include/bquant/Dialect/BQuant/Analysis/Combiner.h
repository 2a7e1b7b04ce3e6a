//===- Combiner.h - How parts of a reduction are joined ---------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_COMBINER_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_COMBINER_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace bquant {

/// What lets threads reduce parts of a row on their own. Each accumulator is
/// either folded by an associative op, as a sum is, or keeps what one winning
/// element gives it, as the index of an argmax does.
struct Combiner {
  /// Empty unless the body has that form.
  static std::optional<Combiner> match(mlir::linalg::LinalgOp op);

  struct Fold {
    /// Null for an accumulator that the winner sets.
    mlir::Operation *op = nullptr;
    mlir::TypedAttr neutral;
  };
  /// By accumulator.
  llvm::SmallVector<Fold, 2> folds;

  /// The i1 of the body that is `winsIf` when an element beats all before it.
  /// Null if there is no winner.
  mlir::Value condition;
  bool winsIf = true;
  /// The accumulator that `condition` compares the element with, if any.
  std::optional<unsigned> key;
};

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_COMBINER_H
