//===- FusedProduct.h - A group of ops as a product -------------*- C++ -*-===//

#ifndef BQUANT_LIB_KERNELS_FUSEDPRODUCT_H
#define BQUANT_LIB_KERNELS_FUSEDPRODUCT_H

#include "Fusion.h"
#include "Storage.h"
#include "bquant/Kernels/Product.h"

namespace bquant {

/// Describes `group`, whose operands are in `storage`. Its kernel writes each
/// of `outputs`, and does the activations' `quantize` if that is not stored.
/// The product refers to all arguments.
Product
describeProduct(const ProductGroup &group, const Shapes &shapes,
                const Storage &storage,
                llvm::ArrayRef<std::pair<mlir::Value, GlobalArray>> outputs);

} // namespace bquant

#endif // BQUANT_LIB_KERNELS_FUSEDPRODUCT_H
