//===- Description.cpp - An artifact's functions, as JSON -----------------===//

#include "Contents.h"
#include "bquant/Runtime/Elements.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace bquant {

StringRef getOperatorName(Size::Kind kind) {
  static constexpr std::array kNames = {"+",   "-",   "*",  "/", "%",
                                        "min", "max", "==", "<="};
  return kNames[static_cast<int>(kind) - static_cast<int>(Size::Kind::Add)];
}

/// Names may hold any bytes, but JSON may not.
static json::Value describeText(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

static json::Array describeTexts(ArrayRef<std::string> texts) {
  return json::Array(map_range(texts, describeText));
}

static json::Value describeSize(const Size &size, const Function &function) {
  if (std::optional<int64_t> constant = size.getConstant())
    return *constant;
  if (size.getKind() == Size::Kind::Symbol)
    return describeText(function.sizes[size.getValue()]);
  return json::Array{getOperatorName(size.getKind()),
                     describeSize(size.getLhs(), function),
                     describeSize(size.getRhs(), function)};
}

static json::Value describeEntry(const Entry &entry) {
  const Function &function = entry.getFunction();
  auto describeSizes = [&](ArrayRef<Size> sizes) {
    return json::Array(map_range(
        sizes, [&](const Size &size) { return describeSize(size, function); }));
  };
  json::Array buffers;
  for (auto [buffer, format] : zip_equal(function.buffers, entry.formats))
    buffers.push_back(json::Object{{"name", describeText(buffer.name)},
                                   {"type", getElementName(buffer.type)},
                                   {"format", describeText(format)},
                                   {"tensor", describeText(buffer.tensor)},
                                   {"alignment", buffer.alignment},
                                   {"result", buffer.isResult},
                                   {"shape", describeSizes(buffer.shape)},
                                   {"strides", describeSizes(buffer.strides)}});
  return json::Object{{"name", describeText(function.name)},
                      {"symbol", entry.symbol},
                      {"sizes", describeTexts(function.sizes)},
                      {"tensors", describeTexts(entry.tensors)},
                      {"buffers", std::move(buffers)}};
}

std::string describeContents(const Contents &contents) {
  json::Array targets;
  for (const Program &program : contents.entries.front().programs)
    targets.push_back(program.target);
  json::Value description = json::Object{
      {"targets", std::move(targets)},
      {"shape", describeTexts(contents.shape)},
      {"batch_invariant", contents.batchInvariant},
      {"tuning", describeText(contents.tuning)},
      {"functions", json::Array(map_range(contents.entries, describeEntry))}};
  return formatv("{0}", description);
}

} // namespace bquant
