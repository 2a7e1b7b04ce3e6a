//===- Types.h - The quantized tensor type ----------------------*- C++ -*-===//

#ifndef BQUANT_IR_TYPES_H
#define BQUANT_IR_TYPES_H

#include "bquant/IR/Attributes.h"
#include "mlir/IR/BuiltinTypes.h"

#define GET_TYPEDEF_CLASSES
#include "bquant/IR/Types.h.inc"

namespace bquant {

/// The shape of a ranked tensor, dense or quantized.
llvm::ArrayRef<int64_t> getTensorShape(mlir::Type type);

} // namespace bquant

#endif // BQUANT_IR_TYPES_H
