//===- ScheduleFields.h - The fields of a schedule, by name -----*- C++ -*-===//
//
// The attribute, the tuning file and the reports all go by this one table.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_DIALECT_BQUANT_IR_SCHEDULEFIELDS_H
#define BQUANT_DIALECT_BQUANT_IR_SCHEDULEFIELDS_H

#include "bquant/Dialect/BQuant/IR/Schedule.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace bquant {

struct ScheduleField {
  llvm::StringLiteral name;
  /// Zero stands for a field that is not set.
  int64_t (*get)(const Schedule &);
  void (*set)(Schedule &, int64_t);
  /// The names of the values from 1 up; empty for a number.
  llvm::ArrayRef<llvm::StringLiteral> keywords;

  /// The value as text; empty if it is not set.
  std::string format(const Schedule &schedule) const;
};

llvm::ArrayRef<ScheduleField> getScheduleFields();

/// Sets a field, which must not be set yet, from text.
llvm::Error setScheduleField(Schedule &schedule, llvm::StringRef name,
                             llvm::StringRef value);

/// The fields that are set, as "engine = dp4a, tile_rows = 8".
std::string formatSchedule(const Schedule &schedule);
llvm::Expected<Schedule> parseSchedule(llvm::StringRef text);

llvm::hash_code hash_value(const Schedule &schedule);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_IR_SCHEDULEFIELDS_H
