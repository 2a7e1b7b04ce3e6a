//===- Dialect.cpp - The bquant_tile dialect ------------------------------===//

#include "bquant/Dialect/Tile/IR/Ops.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "bquant/Dialect/Tile/IR/Dialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "bquant/Dialect/Tile/IR/Types.cpp.inc"

#define GET_OP_CLASSES
#include "bquant/Dialect/Tile/IR/Ops.cpp.inc"

namespace bquant::tile {

void TileDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "bquant/Dialect/Tile/IR/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "bquant/Dialect/Tile/IR/Ops.cpp.inc"
      >();
}

static void name(mlir::ValueRange values, ArrayRef<StringRef> names,
                 OpAsmSetValueNameFn setName) {
  for (auto [value, own] : llvm::zip(values, names))
    setName(value, own);
}

void RoleOp::getAsmBlockArgumentNames(Region &region,
                                      OpAsmSetValueNameFn setName) {
  name(region.getArguments(), {"warp", "lane"}, setName);
}

void ForJobsOp::getAsmBlockArgumentNames(Region &region,
                                         OpAsmSetValueNameFn setName) {
  name(region.getArguments(), {"job"}, setName);
}

void ExtentOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  name(getResults(), {"first_row", "end_row", "first_chunk", "end_chunk"},
       setName);
}

} // namespace bquant::tile
