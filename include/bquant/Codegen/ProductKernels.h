//===- ProductKernels.h - From a product to its kernels ---------*- C++ -*-===//
//
// Errors and warnings are reported on the product's contraction.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_CODEGEN_PRODUCTKERNELS_H
#define BQUANT_CODEGEN_PRODUCTKERNELS_H

#include "bquant/Kernels/Product.h"
#include "bquant/Schedule/Schedule.h"
#include "bquant/Target/Target.h"

namespace bquant {

struct ScheduleOptions {
  /// Whether, for 1 to 16 columns, each must get the bits it would get alone.
  bool batchInvariant = false;
  /// The most columns that a call may have; zero for any number.
  int64_t maxColumns = 0;
};

/// Complete schedules for every column count that the product can have. What
/// `given` sets is kept, and is an error if it cannot run.
mlir::FailureOr<Schedules> chooseSchedules(const Product &product,
                                           const Target &target,
                                           const Schedules &given,
                                           const ScheduleOptions &options);

/// The column ranges that get a schedule each by default: only `maxColumns` is
/// set, and the last has no limit.
Schedules getDefaultRanges(const Product &product, const Target &target);

/// Complete schedules worth timing at `columns`: all that differ from `base` by
/// one step in one respect, and can run.
Schedules getNeighbours(const Product &product, const Target &target,
                        const Schedule &base, int64_t columns);

/// Adds the product's kernels to `launches`.
mlir::LogicalResult emitProduct(const Product &product,
                                const Schedules &schedules,
                                const Target &target, LaunchSequence &launches);

} // namespace bquant

#endif // BQUANT_CODEGEN_PRODUCTKERNELS_H
