//===- Ops.cpp - The generated definitions of the operations --------------===//

#include "bquant/Dialect/BQuant/IR/Ops.h"

#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"

#define GET_OP_CLASSES
#include "bquant/Dialect/BQuant/IR/Ops.cpp.inc"
