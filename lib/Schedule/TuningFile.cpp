//===- TuningFile.cpp - Reads and writes tuning files ---------------------===//

#include "bquant/Schedule/TuningFile.h"

#include "bquant/Dialect/BQuant/IR/ScheduleFields.h"
#include "bquant/Support/Json.h"
#include "bquant/Support/Output.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace bquant {

static constexpr StringLiteral kVersionKey = "bquant_tuning";
static constexpr int64_t kVersion = 1;

static Error readEntry(const json::Value &value, TuningFile &file) {
  TuningKey key;
  TuningResult result;
  std::string text;
  json::Path::Root root("entry");
  json::ObjectMapper entry(value, root);
  if (!entry || !entry.map("target", key.target) ||
      !entry.map("product", key.product) ||
      !entry.map("columns", key.columns) || !entry.map("schedule", text) ||
      !entry.mapOptional("us", result.time) ||
      !entry.mapOptional("default_us", result.defaultTime))
    return root.getError();
  // The columns become the schedule's `max_columns`, and so have its limits.
  Expected<Schedule> schedule =
      parseSchedule(text + ", max_columns = " + std::to_string(key.columns));
  if (!schedule)
    return schedule.takeError();
  result.schedule = *schedule;
  result.schedule.maxColumns = 0;
  if (!file.emplace(key, result).second)
    return createStringError(
        "an earlier one has the same target, product and columns");
  return Error::success();
}

static Expected<TuningFile> parse(StringRef text) {
  Expected<json::Value> value = parseJson(text);
  if (!value)
    return createStringError("not a tuning file: " +
                             toString(value.takeError()));
  const json::Object *top = value->getAsObject();
  std::optional<int64_t> version =
      top ? top->getInteger(kVersionKey) : std::nullopt;
  if (version && *version != kVersion)
    return createStringError(
        formatv("the tuning file has version {0}, but this release reads {1}",
                *version, kVersion));
  const json::Array *entries = version ? top->getArray("entries") : nullptr;
  if (!entries)
    return createStringError("not a tuning file: it lacks \"" + kVersionKey +
                             R"(" or "entries")");
  TuningFile file;
  for (auto [index, entry] : enumerate(*entries))
    if (Error error = readEntry(entry, file))
      return createStringError("entry " + Twine(index + 1) + ": " +
                               toString(std::move(error)));
  return file;
}

Expected<TuningFile> readTuningFile(StringRef path) {
  auto buffer = MemoryBuffer::getFile(path);
  if (!buffer)
    return createFileError(path, buffer.getError());
  Expected<TuningFile> file = parse((*buffer)->getBuffer());
  if (!file)
    return createFileError(path, file.takeError());
  return file;
}

Error writeTuningFile(StringRef path, const TuningFile &file) {
  std::string text;
  raw_string_ostream os(text);
  json::OStream out(os, /*IndentSize=*/2);
  auto writeTime = [&](StringRef name, double time) {
    out.attributeBegin(name);
    out.rawValue(formatv("{0:f2}", time).str());
    out.attributeEnd();
  };
  out.object([&] {
    out.attribute(kVersionKey, kVersion);
    out.attributeArray("entries", [&] {
      for (const auto &[key, result] : file)
        out.object([&] {
          out.attribute("target", key.target);
          out.attribute("product", key.product);
          out.attribute("columns", key.columns);
          out.attribute("schedule", formatSchedule(result.schedule));
          if (result.time > 0)
            writeTime("us", result.time);
          if (result.defaultTime > 0)
            writeTime("default_us", result.defaultTime);
        });
    });
  });
  return writeOutput(path, text + '\n');
}

} // namespace bquant
