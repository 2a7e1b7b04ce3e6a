//===- EarlyLoads.h - An epilogue that loads ahead of its sums --*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_EARLYLOADS_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_EARLYLOADS_H

#include "bquant/Emit/Emitter.h"

namespace bquant {

/// A residual or a position comes from global memory, and would hold up the end
/// of each tile. Its load can as well run while the tile is multiplied.
class EarlyLoads {
public:
  /// Has `write` add the code for `count` sums where `e` adds. Only its loads
  /// stay there, so all threads must be able to run those.
  EarlyLoads(Emitter &e, int64_t count,
             llvm::function_ref<void(llvm::ArrayRef<Val>)> write);

  /// Moves the rest to where `e` adds now.
  void finish(llvm::ArrayRef<Val> sums);

private:
  Emitter &e;
  mlir::Operation *placeholders;
  llvm::SmallVector<mlir::Operation *> rest;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_EARLYLOADS_H
