//===- Calls.h - Inlines calls ----------------------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_TRANSFORMS_CALLS_H
#define BQUANT_DIALECT_BQUANT_TRANSFORMS_CALLS_H

#include "mlir/IR/BuiltinOps.h"

namespace bquant {

/// What `bquant-inline-calls` does.
mlir::LogicalResult inlineCalls(mlir::ModuleOp module);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_TRANSFORMS_CALLS_H
