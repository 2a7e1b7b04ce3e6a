//===- ItemKernels.h - Kernels made of independent items --------*- C++ -*-===//
//
// An item is one thread on a GPU and one trip of a loop on the host.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_KERNELS_ITEMKERNELS_H
#define BQUANT_LIB_KERNELS_ITEMKERNELS_H

#include "Storage.h"
#include "bquant/Kernels/HostMode.h"

namespace bquant {

class QuantizeOp;

struct ItemKernel {
  llvm::StringRef role;
  Size items;
  /// Computes the item of that i64 number. It refers to the arguments that the
  /// kernel was made from.
  std::function<void(KernelBuilder &, Val item)> body;
};

/// Computes `value` into `destination`. An item is one element, in row-major
/// order, unless `allowsRuns`.
ItemKernel getElementKernel(mlir::Value value, const GlobalArray &destination,
                            const Shapes &shapes, const Storage &storage,
                            HostMode mode, bool allowsRuns);

ItemKernel getQuantizeKernel(QuantizeOp op, const QuantizedArray &destination,
                             const Shapes &shapes, const Storage &storage);

/// Copies the blocks of a tensor of that `shape` between layouts.
ItemKernel getRelayoutKernel(const QuantizedArray &source,
                             const QuantizedArray &destination,
                             const Shape &shape);

} // namespace bquant

#endif // BQUANT_LIB_KERNELS_ITEMKERNELS_H
