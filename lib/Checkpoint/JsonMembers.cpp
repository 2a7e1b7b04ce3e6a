//===- JsonMembers.cpp - A large JSON object, piece by piece --------------===//

#include "JsonMembers.h"

#include "FileHeader.h"

using namespace llvm;

namespace bquant {

static Error invalidJson(StringRef text, const Twine &cause) {
  return createStringError("invalid JSON near " +
                           quoteName(text.trim().take_front(40)) + ": " +
                           cause);
}

/// The position of the first colon, comma or closing bracket that lies outside
/// all strings and nested values.
static Expected<size_t> findDelimiter(StringRef text) {
  const char *characters = text.data();
  unsigned depth = 0;
  bool inString = false;
  for (size_t i = 0, size = text.size(); i < size; ++i) {
    char c = characters[i];
    bool closes = c == '}' || c == ']';
    if (c == '"')
      inString = !inString;
    else if (inString)
      i += c == '\\' ? 1 : 0;
    else if (depth == 0 && (closes || c == ',' || c == ':'))
      return i;
    else if (closes)
      --depth;
    else if ((c == '{' || c == '[') && ++depth > kMaxNesting)
      return invalidJson(text,
                         "nesting is over the limit of " + Twine(kMaxNesting));
  }
  return invalidJson(text, "the text ends early");
}

Expected<json::Value> parseSmallJson(StringRef text) {
  // Room for the longest name with every byte escaped.
  if (Error error = checkLimit("the size of a JSON entry", text.size(),
                               8 * kMaxNameBytes))
    return error;
  Expected<json::Value> value = json::parse(text);
  if (!value)
    return invalidJson(text, toString(value.takeError()));
  return value;
}

Expected<std::string> parseJsonString(StringRef text) {
  Expected<json::Value> value = parseSmallJson(text);
  if (!value)
    return value.takeError();
  if (std::optional<StringRef> string = value->getAsString())
    return string->str();
  return invalidJson(text, "expected a string");
}

Error forEachJsonMember(StringRef text,
                        function_ref<Error(StringRef, StringRef)> visit) {
  text = text.trim();
  if (!text.consume_front("{"))
    return invalidJson(text, "expected an object");
  if (text.ltrim() == "}")
    return Error::success();

  // Moves past one key or value and the delimiter after it.
  char delimiter = ',';
  auto takePiece = [&](StringRef &piece, StringRef allowed) -> Error {
    Expected<size_t> end = findDelimiter(text);
    if (!end)
      return end.takeError();
    piece = text.take_front(*end);
    delimiter = text[*end];
    if (!allowed.contains(delimiter))
      return invalidJson(text, "unexpected '" + Twine(delimiter) + "'");
    text = text.drop_front(*end + 1);
    return Error::success();
  };
  for (uint64_t count = 1; delimiter == ','; ++count) {
    StringRef keyText;
    StringRef value;
    if (count > kMaxTensors)
      return checkLimit("the number of entries", count, kMaxTensors);
    if (Error error = takePiece(keyText, ":"))
      return error;
    if (Error error = takePiece(value, ",}"))
      return error;
    Expected<std::string> key = parseJsonString(keyText);
    if (!key)
      return key.takeError();
    if (Error error = visit(*key, value))
      return error;
  }
  return text.empty() ? Error::success()
                      : invalidJson(text, "text follows the object");
}

} // namespace bquant
