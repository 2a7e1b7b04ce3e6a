//===- Boxes.h - Operands that are passed as tensors ------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_TRANSFORMS_BOXES_H
#define BQUANT_DIALECT_BQUANT_TRANSFORMS_BOXES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace bquant {

/// What `bquant-box-operands` does.
void boxOperands(mlir::func::FuncOp function);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_TRANSFORMS_BOXES_H
