//===- ScheduleChoice.h - Schedules for every column count ------*- C++ -*-===//
//
// Errors are reported at the product's location.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_SCHEDULE_SCHEDULECHOICE_H
#define BQUANT_SCHEDULE_SCHEDULECHOICE_H

#include "bquant/Dialect/BQuant/Analysis/Product.h"
#include "bquant/Dialect/BQuant/IR/Schedule.h"
#include "bquant/Target/Target.h"

namespace bquant {

struct ScheduleOptions {
  /// Whether, for 1 to 16 columns, each must get the bits it would get alone.
  bool batchInvariant = false;
  /// The most columns that a call may have; zero for any number.
  int64_t maxColumns = 0;
  /// Whether to leave out the default ranges that gain too little.
  bool mergesRanges = true;
  /// Fields for a single token, which hold if they can.
  Schedule preferred;
  /// As in `Variant`.
  int64_t share = 0;
  /// Those of the product that this one should be able to share a kernel with.
  const Schedules *leader = nullptr;
};

/// Those that the attributes of a product set.
ScheduleOptions getScheduleOptions(mlir::Operation *product);

/// Complete schedules for every column count that the product can have. What
/// `given` sets is kept, and is an error if it cannot run.
mlir::FailureOr<Schedules> chooseSchedules(const Product &product,
                                           const Target &target,
                                           const Schedules &given,
                                           const ScheduleOptions &options);

/// The column count that a schedule is chosen for, after one for `served`.
int64_t getTypicalColumns(const Schedule &schedule, int64_t served);

/// The column ranges that may get a schedule each by default: only `maxColumns`
/// is set, and the last has no limit.
Schedules getDefaultRanges(const Product &product, const Target &target);

/// Complete schedules worth timing at `columns`: all that differ from `base` by
/// one step in one respect, and can run.
Schedules getNeighbours(const Product &product, const Target &target,
                        const Schedule &base, int64_t columns);

} // namespace bquant

#endif // BQUANT_SCHEDULE_SCHEDULECHOICE_H
