//===- Dialect.h - The bquant_tile dialect ----------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_TILE_IR_DIALECT_H
#define BQUANT_DIALECT_TILE_IR_DIALECT_H

#include "bquant/Decode/DecodeCache.h"
#include "mlir/IR/Dialect.h"

namespace bquant {

class Engine;

} // namespace bquant

#include "bquant/Dialect/Tile/IR/Dialect.h.inc"

#endif // BQUANT_DIALECT_TILE_IR_DIALECT_H
