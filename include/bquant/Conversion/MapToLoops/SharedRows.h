//===- SharedRows.h - Threads that reduce rows together ---------*- C++ -*-===//

#ifndef BQUANT_CONVERSION_MAPTOLOOPS_SHAREDROWS_H
#define BQUANT_CONVERSION_MAPTOLOOPS_SHAREDROWS_H

#include "bquant/Conversion/MapToLoops/Evaluator.h"
#include "bquant/Dialect/BQuant/Analysis/Placement.h"
#include "bquant/Dialect/BQuant/Analysis/RowPlan.h"

namespace bquant {

/// Carries out a `RowPlan` on a GPU.
class SharedRows {
public:
  /// The threads of a block that take part: whole warps.
  struct Crew {
    Val thread;
    int64_t size;
    std::function<void()> sync;
  };

  /// Shared memory has room for `capacity` rows from byte `offset` on.
  SharedRows(KernelBuilder &kernel, const RowPlan &plan,
             const Placement &placement, int64_t offset, int64_t capacity);

  /// Computes the shared ops for `count` rows, at least one. `getRow` says
  /// which of the plan's each is.
  void compute(const Crew &crew, Val count,
               llvm::function_ref<Val(Val)> getRow);
  /// Has `evaluator` read them, for one of those rows.
  void bind(Evaluator &evaluator, Val ownRow);

  /// As `share()` and then `use()`, but what `use` can do without shared memory
  /// comes first. So its loads are in flight together with the reduction's.
  void overlap(llvm::function_ref<void()> share,
               llvm::function_ref<void()> use);

private:
  /// One thread's part of one element.
  struct Task {
    Val exists, row, element, thread;
    Vals state;
  };

  Ptr locate(const SharedOp &shared, unsigned position, Val row, Val element);
  Vals accumulate(const SharedOp &shared, Evaluator &evaluator,
                  llvm::ArrayRef<Val> indices, Val thread);
  Task start(const SharedOp &shared, Val item, Val count,
             llvm::function_ref<Val(Val)> getRow);
  void finish(const SharedOp &shared, Task task);
  void bindOp(Evaluator &evaluator, const SharedOp &shared, Val ownRow);
  Vals read(const SharedOp &shared, Val row, llvm::ArrayRef<Val> indices);

  KernelBuilder &kernel;
  Emitter &e;
  Addressing addressing;
  const RowPlan &plan;
  const Placement &placement;
  const Shapes &shapes;
  Ptr memory;
  int64_t capacity;
};

} // namespace bquant

#endif // BQUANT_CONVERSION_MAPTOLOOPS_SHAREDROWS_H
