//===- Types.h - The quantized tensor type ----------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_IR_TYPES_H
#define BQUANT_DIALECT_BQUANT_IR_TYPES_H

#include "bquant/Dialect/BQuant/IR/Attributes.h"
#include "mlir/IR/BuiltinTypes.h"

#define GET_TYPEDEF_CLASSES
#include "bquant/Dialect/BQuant/IR/Types.h.inc"

namespace bquant {

/// The shape of a ranked tensor, dense or quantized.
llvm::ArrayRef<int64_t> getTensorShape(mlir::Type type);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_IR_TYPES_H
