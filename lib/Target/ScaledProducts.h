//===- ScaledProducts.h - Block-scaled products to NVVM ---------*- C++ -*-===//

#ifndef BQUANT_LIB_TARGET_SCALEDPRODUCTS_H
#define BQUANT_LIB_TARGET_SCALEDPRODUCTS_H

#include "mlir/IR/Operation.h"

namespace bquant {

/// Replaces each `scaled_mma` and `scaled_mma_async` under `root`.
void lowerScaledProducts(mlir::Operation *root);

} // namespace bquant

#endif // BQUANT_LIB_TARGET_SCALEDPRODUCTS_H
