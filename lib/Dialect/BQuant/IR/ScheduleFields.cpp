//===- ScheduleFields.cpp - The fields of a schedule, by name -------------===//

#include "bquant/Dialect/BQuant/IR/ScheduleFields.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace bquant {

/// Far above any useful value, and low enough that three multiply in 64 bits.
static constexpr int64_t kLargestNumber = 1 << 20;

template <auto Member>
static ScheduleField describe(StringLiteral name,
                              ArrayRef<StringLiteral> keywords = {}) {
  using Type = std::remove_reference_t<decltype(Schedule().*Member)>;
  return {name,
          [](const Schedule &s) { return static_cast<int64_t>(s.*Member); },
          [](Schedule &s, int64_t v) { s.*Member = static_cast<Type>(v); },
          keywords};
}

// In the order of their enums.
static constexpr StringLiteral kEngines[] = {
    "fma", "dp4a", "mma_int8", "mma_half", "wgmma", "block_scaled"};
static constexpr StringLiteral kCopies[] = {"async", "bulk", "lockstep"};
static constexpr StringLiteral kPackings[] = {"fused", "separate", "streamed",
                                              "direct"};
static constexpr StringLiteral kOverlaps[] = {"none", "early"};

static constexpr StringLiteral kDistributions[] = {"runs", "waves"};

ArrayRef<ScheduleField> getScheduleFields() {
  static const ScheduleField fields[] = {
      describe<&Schedule::maxColumns>("max_columns"),
      describe<&Schedule::engine>("engine", kEngines),
      describe<&Schedule::copy>("copy", kCopies),
      describe<&Schedule::packing>("packing", kPackings),
      describe<&Schedule::overlap>("overlap", kOverlaps),
      describe<&Schedule::tileRows>("tile_rows"),
      describe<&Schedule::tileColumns>("tile_columns"),
      describe<&Schedule::tileDepth>("tile_depth"),
      describe<&Schedule::warps>("warps"),
      describe<&Schedule::depthWarps>("depth_warps"),
      describe<&Schedule::depthLanes>("depth_lanes"),
      describe<&Schedule::segmentLanes>("segment_lanes"),
      describe<&Schedule::copyWarps>("copy_warps"),
      describe<&Schedule::slice>("slice"),
      describe<&Schedule::tableCopies>("table_copies"),
      describe<&Schedule::stages>("stages"),
      describe<&Schedule::lookahead>("lookahead"),
      describe<&Schedule::startLookahead>("start_lookahead"),
      describe<&Schedule::blocksPerSm>("blocks_per_sm"),
      describe<&Schedule::splitDepth>("split_depth"),
      describe<&Schedule::distribution>("distribution", kDistributions),
  };
  return fields;
}

std::string ScheduleField::format(const Schedule &schedule) const {
  int64_t value = get(schedule);
  if (value == 0)
    return "";
  return keywords.empty() ? std::to_string(value) : keywords[value - 1].str();
}

static Expected<int64_t> parseValue(const ScheduleField &field,
                                    StringRef text) {
  auto refuse = [&](const Twine &legal) {
    return createStringError("'" + field.name + "' must be " + legal +
                             ", but is '" + text + "'");
  };
  if (!field.keywords.empty()) {
    const auto *keyword = find(field.keywords, text);
    if (keyword == field.keywords.end())
      return refuse("one of " + join(field.keywords, ", "));
    return keyword - field.keywords.begin() + 1;
  }
  int64_t number = 0;
  if (text.getAsInteger(10, number) || number < 1 || number > kLargestNumber)
    return refuse("a number from 1 to " + Twine(kLargestNumber));
  return number;
}

Error setScheduleField(Schedule &schedule, StringRef name, StringRef value) {
  SmallVector<StringRef> names;
  for (const ScheduleField &field : getScheduleFields()) {
    names.push_back(field.name);
    if (field.name != name)
      continue;
    if (field.get(schedule) != 0)
      return createStringError("'" + name + "' is given twice");
    Expected<int64_t> number = parseValue(field, value);
    if (!number)
      return number.takeError();
    field.set(schedule, *number);
    return Error::success();
  }
  return createStringError("a schedule has no field '" + name +
                           "'; its fields are " + join(names, ", "));
}

std::string formatSchedule(const Schedule &schedule) {
  SmallVector<std::string> parts;
  for (const ScheduleField &field : getScheduleFields())
    if (field.get(schedule) != 0)
      parts.push_back((field.name + " = " + field.format(schedule)).str());
  return join(parts, ", ");
}

Expected<Schedule> parseSchedule(StringRef text) {
  Schedule schedule;
  SmallVector<StringRef> parts;
  SplitString(text, parts, ",");
  for (StringRef part : parts) {
    auto [name, value] = part.split('=');
    if (Error error = setScheduleField(schedule, name.trim(), value.trim()))
      return error;
  }
  return schedule;
}

hash_code hash_value(const Schedule &schedule) {
  hash_code hash(0);
  for (const ScheduleField &field : getScheduleFields())
    hash = hash_combine(hash, field.get(schedule));
  return hash;
}

} // namespace bquant
