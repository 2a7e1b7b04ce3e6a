//===- ScheduleAttr.h - Schedules as attributes -----------------*- C++ -*-===//

#ifndef BQUANT_IR_SCHEDULEATTR_H
#define BQUANT_IR_SCHEDULEATTR_H

#include "bquant/Schedule/Fields.h"

#include "mlir/IR/Attributes.h"

#define GET_ATTRDEF_CLASSES
#include "bquant/IR/ScheduleAttr.h.inc"

namespace bquant {

/// The highest `bquant.max_columns`.
inline constexpr int64_t kMostColumns = 1 << 20;

/// A unit attribute of a matmul or its contraction.
inline constexpr llvm::StringLiteral kBatchInvariantAttrName =
    "bquant.batch_invariant";

/// An integer attribute of the same: the most columns that a call may have.
inline constexpr llvm::StringLiteral kMaxColumnsAttrName = "bquant.max_columns";

/// The `bquant.schedule` of a verified op; empty if it has none.
Schedules getSchedules(mlir::Operation *op);
void setSchedules(mlir::Operation *op, const Schedules &schedules);

/// Checks the value of an op's `bquant.schedule`.
llvm::LogicalResult verifySchedules(mlir::Operation *op, mlir::Attribute value);

} // namespace bquant

#endif // BQUANT_IR_SCHEDULEATTR_H
