//===- Fusion.h - Which ops share a product's kernel ------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_FUSION_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_FUSION_H

#include "bquant/Dialect/BQuant/Analysis/Contraction.h"
#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/Analysis/Epilogue.h"
#include "bquant/Dialect/BQuant/Analysis/Shapes.h"
#include <list>

namespace bquant {

/// Contractions that run as one product, and the ops of their epilogue.
struct ProductGroup {
  /// The activations, before any `quantize` or `truncf`.
  mlir::Value getSource() const;

  llvm::SmallVector<Contraction, 2> streams;
  /// An op comes after those that it reads.
  llvm::SmallVector<mlir::Operation *> members;
  /// As in `Epilogue`.
  int64_t pairDistance = 0;
  bool mixesSlots = false;
  /// The groups that run beside it on the same input, and itself.
  llvm::SmallVector<ProductGroup *> team;
};

/// Whether `op` is an insertion that should write only what it inserts, into
/// the memory of its destination.
bool isUpdate(mlir::Operation *op);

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
  /// Only ops that the function's results depend on.
  llvm::SmallVector<mlir::Operation *> getReaders(mlir::Value value) const {
    return readers.lookup(value);
  }
  /// Whether the group's activations are a `quantize` that only products need,
  /// and that each can do itself.
  bool ownsQuantize(const ProductGroup &group) const;

private:
  void place(mlir::Operation *op);
  /// The groups that `op` reads, after merging those that can be one product.
  llvm::SmallVector<ProductGroup *> findCandidates(mlir::Operation *op);
  Reach getReach(mlir::Value value, const ProductGroup &group) const;
  /// Adds the loose ops that `op` reads, and `op`, unless others need those.
  bool join(mlir::Operation *op, ProductGroup &group, Reach reach);
  bool tryToJoin(mlir::Operation *op, ProductGroup &group);
  bool canMerge(const ProductGroup &first, const ProductGroup &second) const;
  bool canRunBeside(const ProductGroup &first,
                    const ProductGroup &second) const;
  void formTeams();
  bool dependsOn(llvm::SmallVector<mlir::Operation *> ops,
                 const ProductGroup &group) const;
  bool feedsOnlyProducts(mlir::Value value) const;

  const Shapes &shapes;
  std::list<ProductGroup> groups;
  llvm::DenseMap<mlir::Operation *, ProductGroup *> groupOf;
  /// Of the members that further ones may read.
  llvm::DenseMap<mlir::Operation *, Reach> reaches;
  /// The ops that read a group, and may yet lead to one that pairs its rows.
  llvm::DenseMap<mlir::Operation *, ProductGroup *> loose;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Operation *>> readers;
};

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_FUSION_H
