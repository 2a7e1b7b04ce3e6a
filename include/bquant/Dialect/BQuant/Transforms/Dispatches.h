//===- Dispatches.h - Takes dispatches apart --------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_TRANSFORMS_DISPATCHES_H
#define BQUANT_DIALECT_BQUANT_TRANSFORMS_DISPATCHES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace bquant {

/// What `bquant-inline-dispatches` does. The dialects that it writes must be
/// loaded.
void inlineDispatches(mlir::func::FuncOp function);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_TRANSFORMS_DISPATCHES_H
