//===- Partition.h - From a function to a list of kernels -------*- C++ -*-===//

#ifndef BQUANT_LIB_KERNELS_PARTITION_H
#define BQUANT_LIB_KERNELS_PARTITION_H

#include "ItemKernels.h"
#include "bquant/Kernels/Product.h"

namespace bquant {

/// Receives a function's kernels, in the order they must run.
class KernelList {
public:
  virtual ~KernelList() = default;

  /// `result` is the buffer of a dense result that the kernel alone writes, an
  /// element per item, and that no kernel reads.
  virtual void addItems(const ItemKernel &kernel,
                        std::optional<unsigned> result) = 0;

  MemoryRef reserve(const Size &bytes);

  /// All but the launches is filled in by `partition`.
  Function function;
};

struct PartitionOptions {
  /// Takes the products. Without it, as on the host, they are reductions like
  /// any other.
  llvm::function_ref<mlir::LogicalResult(const Product &)> addProduct;
  HostMode mode = HostMode::Plain;
};

mlir::LogicalResult partition(mlir::func::FuncOp function,
                              const PartitionOptions &options,
                              KernelList &kernels);

} // namespace bquant

#endif // BQUANT_LIB_KERNELS_PARTITION_H
