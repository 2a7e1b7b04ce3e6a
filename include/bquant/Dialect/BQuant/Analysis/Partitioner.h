//===- Partitioner.h - Which values go to memory ----------------*- C++ -*-===//
//
// It works back from the results. A value goes to memory if it is a result, a
// quantized tensor, an operand or output of a product, a reduction whose
// elements would otherwise be computed several times, or too much code.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_PARTITIONER_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_PARTITIONER_H

#include "bquant/Dialect/BQuant/Analysis/Fusion.h"

namespace bquant {

/// A subclass is told of each kernel, in the order that they must run. By then,
/// all that the kernel cannot compute on the spot is in `stored`.
class Partitioner {
public:
  virtual ~Partitioner() = default;

  void store(mlir::Value value);

protected:
  /// Without `fusion`, products are reductions like any other.
  Partitioner(mlir::func::FuncOp function, const Fusion *fusion)
      : stored(llvm::from_range, function.getArguments()), fusion(fusion) {}

  /// A kernel that computes a tensor, dense or quantized.
  virtual void addMap(mlir::Value value) = 0;
  virtual void addProduct(const ProductGroup &group) {}
  /// A `bquant.slice` or `bquant.bitcast`, which takes no kernel.
  virtual void addView(mlir::Operation *op) = 0;

  virtual void storeQuantized(mlir::Value value);

  /// Stores whatever a kernel needs to compute `value` on the spot. Returns how
  /// many ops it may then take for one element.
  int64_t prepare(mlir::Value value, bool isReadOnce);

  llvm::DenseSet<mlir::Value> stored;

private:
  bool isInProduct(mlir::Value value) const {
    return fusion && fusion->getGroup(value);
  }
  int64_t prepareOperands(mlir::Operation *op, bool isReadOnce);
  /// Stores `value`, or the tensor that it is a view of.
  void storeViewed(mlir::Value value);
  void storeProduct(const ProductGroup &group);

  const Fusion *fusion;
  llvm::DenseMap<std::pair<mlir::Value, unsigned>, int64_t> prepared;
};

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_PARTITIONER_H
