//===- Ops.cpp - The generated definitions of the operations --------------===//

#include "bquant/IR/Ops.h"

#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"

#define GET_OP_CLASSES
#include "bquant/IR/Ops.cpp.inc"
