//===- ScheduleAttr.h - Schedules as attributes -----------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_IR_SCHEDULEATTR_H
#define BQUANT_DIALECT_BQUANT_IR_SCHEDULEATTR_H

#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Dialect/BQuant/IR/ScheduleFields.h"
#include "mlir/IR/Attributes.h"

#define GET_ATTRDEF_CLASSES
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h.inc"

namespace bquant {

/// The highest `bquant.max_columns`.
inline constexpr int64_t kMostColumns = 1 << 20;

/// A unit attribute of a matmul or its contraction.
inline constexpr llvm::StringLiteral kBatchInvariantAttrName =
    "bquant.batch_invariant";

/// An integer attribute of the same: the most columns that a call may have.
inline constexpr llvm::StringLiteral kMaxColumnsAttrName = "bquant.max_columns";

/// The attributes that go with a product from one form of it to the next.
inline constexpr std::array<llvm::StringLiteral, 3> kProductAttrNames = {
    kScheduleAttrName, kBatchInvariantAttrName, kMaxColumnsAttrName};

void copyProductAttrs(mlir::Operation *from, mlir::Operation *to);

/// The `bquant.schedule` of a verified op; empty if it has none.
Schedules getSchedules(mlir::Operation *op);
void setSchedules(mlir::Operation *op, const Schedules &schedules);

/// Checks the value of an op's `bquant.schedule`.
llvm::LogicalResult verifySchedules(mlir::Operation *op, mlir::Attribute value);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_IR_SCHEDULEATTR_H
