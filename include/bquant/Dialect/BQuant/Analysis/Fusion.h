//===- Fusion.h - Which ops share a product's kernel ------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_FUSION_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_FUSION_H

#include "bquant/Dialect/BQuant/Analysis/Contraction.h"
#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/Analysis/Shapes.h"
#include <list>

namespace bquant {

/// Contractions that run as one product, and the ops of their epilogue.
struct ProductGroup {
  llvm::SmallVector<Contraction, 2> streams;
  /// Each result has as many elements as a contraction's, and element n depends
  /// on the contractions only through their element n. An op comes after those
  /// that it reads.
  llvm::SmallVector<mlir::Operation *> members;
};

class Fusion {
public:
  Fusion(mlir::func::FuncOp function, const Shapes &shapes);

  const std::list<ProductGroup> &getGroups() const { return groups; }
  /// The group that computes `value`, or null.
  const ProductGroup *getGroup(mlir::Value value) const {
    return groupOf.lookup(value.getDefiningOp());
  }
  /// The values of `group` that are needed outside it.
  llvm::SmallVector<mlir::Value> getOutputs(const ProductGroup &group) const;
  /// Whether the group's activations are a `quantize` that nothing else needs,
  /// and that a product can do itself.
  bool ownsQuantize(const ProductGroup &group) const;
  /// Likewise for a `truncf` of them.
  bool ownsRounding(const ProductGroup &group) const;

private:
  void place(mlir::Operation *op);
  bool canMerge(const ProductGroup &first, const ProductGroup &second) const;
  bool dependsOn(llvm::SmallVector<mlir::Operation *> ops,
                 const ProductGroup &group) const;
  bool feedsOnly(mlir::Value value, const ProductGroup &group) const;

  const Shapes &shapes;
  std::list<ProductGroup> groups;
  llvm::DenseMap<mlir::Operation *, ProductGroup *> groupOf;
  /// Only ops that the function's results depend on.
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Operation *>> readers;
};

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_FUSION_H
