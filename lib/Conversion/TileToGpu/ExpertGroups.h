//===- ExpertGroups.h - Slots, grouped by their expert ----------*- C++ -*-===//
//
// A small kernel writes a table of jobs into the workspace, so that an
// expert's weights are decoded once for a tile of the slots that chose it. Ids
// that are out of range form groups too, as if they named one more expert. The
// order of an expert's slots may differ from run to run, but no slot's result
// depends on its place.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_EXPERTGROUPS_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_EXPERTGROUPS_H

#include "Jobs.h"

namespace bquant {

inline constexpr int64_t kGroupingThreads = 512;
/// A counter for each thread and each subgroup.
inline int64_t getGroupingBytes(const Target &target) {
  return 4 * (kGroupingThreads +
              std::max<int64_t>(kGroupingThreads / target.subgroup, 32));
}

/// The body of that kernel, which is one block.
void groupSlots(Jobs &jobs, Val thread);

/// The table; `Variant::getGroupTableBytes` has its layout.
class ExpertGroups {
public:
  ExpertGroups(KernelBuilder &kernel, const Variant &variant)
      : e(kernel.getEmitter()), table(kernel.getMemory(variant.expertGroups)),
        width(variant.geometry.schedule.tileColumns) {}

  Val getCount() { return load(table); }
  /// Those past the count have no matrix.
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

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_EXPERTGROUPS_H
