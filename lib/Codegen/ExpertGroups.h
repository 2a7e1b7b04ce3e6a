//===- ExpertGroups.h - Slots, grouped by their expert ----------*- C++ -*-===//
//
// Two small kernels write a table of jobs into the workspace, so that an
// expert's weights are decoded once for a tile of the slots that chose it. Ids
// that are out of range form groups too, as if they named one more expert.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CODEGEN_EXPERTGROUPS_H
#define BQUANT_LIB_CODEGEN_EXPERTGROUPS_H

#include "Jobs.h"

namespace bquant {

/// Allocates `plan.expertGroups` and adds the kernels that fill it.
void addGroupingKernels(ProductPlan &plan, LaunchSequence &launches);

/// The table: the number of jobs, then each job's matrix, its number of slots
/// and those slots. All are i32.
class ExpertGroups {
public:
  ExpertGroups(KernelBuilder &kernel, const ProductPlan &plan)
      : e(kernel.getEmitter()), table(kernel.getMemory(plan.expertGroups)),
        width(plan.geometry.schedule.tileColumns) {}

  static Size getBytes(const ProductPlan &plan);

  Val getCount() { return load(table); }
  Job getJob(Val index);
  Val getSlot(Val job, Val column) { return load(getSlotEntry(job, column)); }

  void setCount(Val count) { e.store(count, table, 4); }
  void setJob(Val index, Val matrix, Val slots);
  void setSlot(Val job, Val column, Val slot) {
    e.store(slot, getSlotEntry(job, column), 4);
  }

private:
  Val load(Ptr entry) { return e.load(e.builder.getI32Type(), entry, 4); }
  Ptr getRecord(Val job) {
    return table + 4 + e.toI64(job) * (4 * (width + 2));
  }
  Ptr getSlotEntry(Val job, Val column) {
    return getRecord(job) + 8 + column * 4;
  }

  Emitter &e;
  Ptr table;
  int64_t width;
};

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_EXPERTGROUPS_H
