//===- Ops.h - Operations on quantized tensors ------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_IR_OPS_H
#define BQUANT_DIALECT_BQUANT_IR_OPS_H

#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Dialect/BQuant/IR/Types.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "bquant/Dialect/BQuant/IR/Ops.h.inc"

#endif // BQUANT_DIALECT_BQUANT_IR_OPS_H
