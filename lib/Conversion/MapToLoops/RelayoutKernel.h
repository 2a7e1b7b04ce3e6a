//===- RelayoutKernel.h - Cells into other layouts --------------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_MAPTOLOOPS_RELAYOUTKERNEL_H
#define BQUANT_LIB_CONVERSION_MAPTOLOOPS_RELAYOUTKERNEL_H

#include "ItemKernels.h"

namespace bquant {

/// Copies the stored tensor `source`, in the order of `columns` unless that is
/// null.
ItemKernel getRelayoutKernel(mlir::Value source, mlir::Value columns,
                             const QuantizedArray &destination,
                             const Shapes &shapes, const Storage &storage);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_MAPTOLOOPS_RELAYOUTKERNEL_H
