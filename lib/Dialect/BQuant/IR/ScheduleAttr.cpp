//===- ScheduleAttr.cpp - Schedules as attributes -------------------------===//

#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"

#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/Operation.h"

using namespace mlir;

namespace bquant {

static ParseResult parseField(AsmParser &parser, Schedule &schedule) {
  SMLoc loc = parser.getCurrentLocation();
  StringRef name, keyword;
  if (parser.parseKeyword(&name) || parser.parseEqual())
    return failure();
  bool isKeyword = succeeded(parser.parseOptionalKeyword(&keyword));
  int64_t number = 0;
  if (!isKeyword && parser.parseInteger(number))
    return failure();
  if (llvm::Error error = setScheduleField(
          schedule, name, isKeyword ? keyword.str() : std::to_string(number)))
    return parser.emitError(loc, toString(std::move(error)));
  return success();
}

Attribute ScheduleAttr::parse(AsmParser &parser, Type) {
  Schedule schedule;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, [&] {
        return parseField(parser, schedule);
      }))
    return {};
  return get(parser.getContext(), schedule);
}

void ScheduleAttr::print(AsmPrinter &printer) const {
  printer << "<" << formatSchedule(getSchedule()) << ">";
}

static SmallVector<Attribute> getEntries(Attribute value) {
  if (auto array = dyn_cast<ArrayAttr>(value))
    return llvm::to_vector(array);
  return {value};
}

void copyProductAttrs(Operation *from, Operation *to) {
  for (StringRef name : kProductAttrNames)
    if (Attribute value = from->getAttr(name))
      to->setAttr(name, value);
}

Schedules getSchedules(Operation *op) {
  Schedules schedules;
  if (Attribute value = op->getAttr(kScheduleAttrName))
    for (Attribute entry : getEntries(value))
      schedules.push_back(cast<ScheduleAttr>(entry).getSchedule());
  return schedules;
}

void setSchedules(Operation *op, const Schedules &schedules) {
  SmallVector<Attribute> entries;
  for (const Schedule &schedule : schedules)
    entries.push_back(ScheduleAttr::get(op->getContext(), schedule));
  op->setAttr(kScheduleAttrName,
              entries.size() == 1 ? entries.front()
                                  : ArrayAttr::get(op->getContext(), entries));
}

LogicalResult verifySchedules(Operation *op, Attribute value) {
  std::optional<int64_t> previous;
  for (Attribute entry : getEntries(value)) {
    auto schedule = dyn_cast<ScheduleAttr>(entry);
    if (!schedule)
      return op->emitOpError()
             << "'" << kScheduleAttrName
             << "' must be a #bquant.schedule or an array of them, but holds "
             << entry;
    int64_t columns = schedule.getSchedule().maxColumns;
    if (previous == 0)
      return op->emitOpError(
          "has a schedule without 'max_columns' that is not the last");
    if (previous && columns != 0 && columns <= *previous)
      return op->emitOpError("needs schedules by rising 'max_columns', but ")
             << columns << " follows " << *previous;
    previous = columns;
  }
  return success();
}

} // namespace bquant
