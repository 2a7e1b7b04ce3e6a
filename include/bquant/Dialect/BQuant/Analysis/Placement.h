//===- Placement.h - Where dispatches read and write ------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_PLACEMENT_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_PLACEMENT_H

#include "bquant/Dialect/BQuant/Analysis/Epilogue.h"
#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/Storage.h"

namespace bquant {

/// The memory of a function whose dispatches are formed. On tensors it is
/// decided: results go to the caller's buffers, and the rest to the workspace.
/// In a launcher it is read back.
class Placement {
public:
  static mlir::FailureOr<Placement> get(mlir::func::FuncOp function);

  /// Refuses a function that is no launcher.
  static mlir::FailureOr<Placement> getInLauncher(mlir::func::FuncOp function);

  /// An array for each dense output, or for each plane of a quantized one.
  const GlobalArrays &getDestinations(mlir::Operation *dispatch) const {
    return destinations.at(dispatch);
  }

  /// The tensor whose elements a dispatch writes for one of its outputs: what
  /// that inserts, if it shares a buffer with its destination, or else itself.
  mlir::Value getWritten(mlir::Value output) const {
    return updates.contains(output) ? output.getDefiningOp()->getOperand(0)
                                    : output;
  }
  bool isStored(mlir::Value value) const {
    return storage.dense.contains(value) || storage.quantized.contains(value);
  }

  Shapes shapes;
  /// By product.
  llvm::DenseMap<mlir::Operation *, Epilogue> epilogues;
  Storage storage;
  /// All but the launches.
  Function function;
  /// Empty on tensors.
  std::optional<LauncherReader> launcher;

private:
  mlir::LogicalResult decide(mlir::func::FuncOp op);
  mlir::LogicalResult readBack(mlir::func::FuncOp op);
  /// Appends the arrays of `tensor`, whose memory `buffers` starts with.
  mlir::LogicalResult locate(mlir::Value tensor, mlir::ValueRange &buffers,
                             GlobalArrays &arrays) const;

  mlir::LogicalResult readEpilogues(mlir::func::FuncOp op);

  llvm::DenseMap<mlir::Operation *, GlobalArrays> destinations;
  llvm::DenseSet<mlir::Value> updates;
};

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_PLACEMENT_H
