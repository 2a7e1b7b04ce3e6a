//===- Epilogue.h - Which sums an epilogue needs together -------*- C++ -*-===//
//
// A thread that finishes an element has the sums of that element alone, or of
// a pair of rows, or of all slots of a token. Elements count in row-major
// order.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_EPILOGUE_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_EPILOGUE_H

#include "bquant/Dialect/BQuant/Analysis/Shapes.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"

namespace bquant {

/// What a value of an epilogue has to do with the sums.
enum class Reach : uint8_t {
  None,
  /// It has as many elements, and element n needs only element n of the sums,
  /// or the pair that holds it.
  Aligned,
  /// It has an element for each token and row, which needs the slots of those.
  Mixed,
  /// Any other way. Such a value cannot leave the epilogue.
  Loose,
};
using ReachOf = llvm::function_ref<Reach(mlir::Value)>;

/// Whether `op` reduces aligned values over the slots of `sums`.
bool mixesSlots(mlir::Operation *op, mlir::Value sums, ReachOf getReach,
                const Shapes &shapes);

/// A distance d with which the results of `op` are aligned, if in each run of
/// 2d rows of `sums`, row i pairs with row i + d. Zero if they need no pairs.
std::optional<int64_t> findPairDistance(mlir::Operation *op, mlir::Value sums,
                                        ReachOf getReach, const Shapes &shapes);

struct Epilogue {
  /// Refuses an epilogue that no thread could run.
  static mlir::FailureOr<Epilogue> get(ProductOp product, const Shapes &shapes);

  /// Zero unless it pairs rows, or mixes slots. It never does both.
  int64_t pairDistance = 0, mixedSlots = 0;
  /// Of the sums, and of all that reads them.
  llvm::DenseMap<mlir::Value, Reach> reaches;
};

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_EPILOGUE_H
