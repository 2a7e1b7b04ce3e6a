//===- TopK.h - From bquant.top_k to linalg ---------------------*- C++ -*-===//

#ifndef BQUANT_LIB_DIALECT_BQUANT_TRANSFORMS_TOPK_H
#define BQUANT_LIB_DIALECT_BQUANT_TRANSFORMS_TOPK_H

#include "bquant/Dialect/BQuant/IR/Ops.h"
#include "mlir/IR/PatternMatch.h"

namespace bquant {

mlir::LogicalResult expandTopK(TopKOp op, mlir::PatternRewriter &rewriter);

} // namespace bquant

#endif // BQUANT_LIB_DIALECT_BQUANT_TRANSFORMS_TOPK_H
