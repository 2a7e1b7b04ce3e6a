//===- Json.cpp - JSON files as users save them ---------------------------===//

#include "bquant/Support/Json.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace bquant {

static constexpr size_t kMaxBytes = 16 << 20;
/// LLVM's parser recurses once for each open bracket.
static constexpr int64_t kMaxNesting = 64;

static Error exceedsLimits() {
  return createStringError(
      formatv("JSON may have at most {0} bytes and {1} levels of brackets",
              kMaxBytes, kMaxNesting));
}

Expected<json::Value> parseJson(StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  if (text.size() > kMaxBytes)
    return exceedsLimits();
  std::string strict;
  int64_t depth = 0;
  for (bool isQuoted = false; !text.empty();) {
    if (!isQuoted &&
        (text.consume_front("NaN") || text.consume_front("Infinity") ||
         text.consume_front("-Infinity"))) {
      strict += "null";
      continue;
    }
    char c = text.front();
    if (c == '"')
      isQuoted = !isQuoted;
    else if (!isQuoted)
      depth += StringRef("[{").count(c) - StringRef("]}").count(c);
    if (depth > kMaxNesting)
      return exceedsLimits();
    size_t length = isQuoted && c == '\\' ? 2 : 1;
    strict += text.take_front(length);
    text = text.substr(length);
  }
  return json::parse(strict);
}

} // namespace bquant
