//===- ItemKernels.h - Kernels made of independent items --------*- C++ -*-===//
//
// An item is one thread on a GPU and one trip of a loop on the host.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CONVERSION_MAPTOLOOPS_ITEMKERNELS_H
#define BQUANT_LIB_CONVERSION_MAPTOLOOPS_ITEMKERNELS_H

#include "bquant/Conversion/MapToLoops/HostMode.h"
#include "bquant/Emit/KernelBuilder.h"

namespace bquant {

struct ItemKernel {
  llvm::StringRef role;
  Size items;
  /// Computes the item of that i64 number. It refers to the arguments that the
  /// kernel was made from.
  std::function<void(KernelBuilder &, Val item)> body;
};

/// Computes `value` into `destination`, or copies it there if it is in
/// `storage`. For a dense value, an item is one element, in row-major order,
/// unless `allowsRuns`.
ItemKernel getItemKernel(mlir::Value value, const GlobalArrays &destination,
                         const Shapes &shapes, const Storage &storage,
                         HostMode mode, bool allowsRuns);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_MAPTOLOOPS_ITEMKERNELS_H
