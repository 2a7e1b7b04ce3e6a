//===- Partitioner.h - Which values go to memory ----------------*- C++ -*-===//
//
// It works back from the results. A value goes to memory if it is a result, a
// quantized tensor, an output of a product, a reduction whose elements would
// otherwise be computed several times, or too much code.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_PARTITIONER_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_PARTITIONER_H

#include "bquant/Dialect/BQuant/Analysis/Fusion.h"
#include "bquant/Dialect/BQuant/Analysis/RowPlan.h"

namespace bquant {

/// A subclass is told of each kernel, in the order that they must run. By then,
/// all that the kernel cannot compute on the spot is in `stored`.
class Partitioner {
public:
  virtual ~Partitioner() = default;

  void store(mlir::Value value);

protected:
  /// Without `fusion`, products are reductions like any other, and threads
  /// share nothing.
  Partitioner(mlir::func::FuncOp function, const Shapes &shapes,
              const Fusion *fusion)
      : stored(llvm::from_range, function.getArguments()), shapes(shapes),
        fusion(fusion) {}

  /// A kernel that computes a quantized tensor, or some dense ones.
  virtual void addMap(llvm::ArrayRef<mlir::Value> values) = 0;
  virtual void addProduct(const ProductGroup &group) {}
  /// Before the kernel of an update: memory that only it may write, which holds
  /// its destination.
  virtual void addDestination(mlir::Operation *update) {}
  /// A `bquant.slice` or `bquant.bitcast`, which takes no kernel.
  virtual void addView(mlir::Operation *op) = 0;

  virtual void storeQuantized(mlir::Value value);

  /// What is known of the kernel that is being put together.
  struct Kernel {
    RowPlan plan;
    /// Whether one thread may run a whole reduction.
    bool allowsLoops = true;
    llvm::DenseMap<std::pair<mlir::Value, unsigned>, int64_t> prepared{0};
  };
  /// Stores whatever `kernel` needs to compute `value` on the spot. Returns how
  /// many ops it may then take for one element.
  int64_t prepare(Kernel &kernel, mlir::Value value, bool isReadOnce);

  llvm::DenseSet<mlir::Value> stored;
  const Shapes &shapes;

private:
  bool isInProduct(mlir::Value value) const {
    return fusion && fusion->getGroup(value);
  }
  /// Whether no further kernel has to compute `value`.
  bool isSettled(mlir::Value value) const;
  RowPlan planMap(llvm::ArrayRef<mlir::Value> outputs) const;
  int64_t prepareOperands(Kernel &kernel, mlir::Operation *op, bool isReadOnce);
  void prepareUpdate(Kernel &kernel, mlir::Operation *update);
  /// The values that others need, and that follow from what `plan` shares at
  /// little cost.
  llvm::SmallVector<mlir::Value> findByproducts(const RowPlan &plan) const;
  void storeDense(mlir::Value value);
  /// Stores `value`, or the tensor that it is a view of.
  void storeViewed(mlir::Value value);
  void prepareProduct(const ProductGroup &group);

  const Fusion *fusion;
};

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_PARTITIONER_H
