//===- ItemKernels.h - Kernels made of independent items --------*- C++ -*-===//
//
// An item is one thread on a GPU and one trip of a loop on the host.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CONVERSION_MAPTOLOOPS_ITEMKERNELS_H
#define BQUANT_LIB_CONVERSION_MAPTOLOOPS_ITEMKERNELS_H

#include "bquant/Conversion/MapToLoops/Evaluator.h"

namespace bquant {

struct ItemKernel {
  /// Tells an evaluator what it need not compute.
  using Binder = llvm::function_ref<void(Evaluator &)>;

  llvm::StringRef role;
  Size items;
  /// The elements of each.
  int64_t length = 1;
  /// Computes the item of that i64 number. It refers to the arguments that the
  /// kernel was made from.
  std::function<void(KernelBuilder &, Val item, Binder)> body;
};

struct ItemOptions {
  HostMode mode = HostMode::Plain;
  /// The most elements in an item of a dense value: a power of two.
  int64_t longestRun = 1;
  /// If given, the value is its source, and the destination its own.
  mlir::Operation *insertion = nullptr;
};

/// The elements that one thread moves at a time: 16 bytes of halves.
inline constexpr int64_t kLongestRun = 8;

/// Elements that are decoded share the work for their scale.
int64_t getUsualRun(mlir::Value value);

/// Computes `value` into `destination`, or copies it there if it is in
/// `storage`. Items come in row-major order.
ItemKernel getItemKernel(mlir::Value value, const GlobalArrays &destination,
                         const Shapes &shapes, const Storage &storage,
                         ItemOptions options);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_MAPTOLOOPS_ITEMKERNELS_H
