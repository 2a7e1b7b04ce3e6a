//===- Lexer.cpp - Splits PTX into tokens ---------------------------------===//

#include "Syntax/Lexer.h"

#include <algorithm>
#include <cctype>

namespace bquant::sim {

static bool isWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '$' ||
         c == '%' || c == '.';
}

/// The length of `text` up to the end of `closer`, sought from `start`.
static size_t measureThrough(std::string_view text, size_t start,
                             std::string_view closer) {
  size_t found = text.find(closer, start);
  return found == std::string_view::npos ? text.size() : found + closer.size();
}

void Lexer::skipBlanksAndComments() {
  while (!rest.empty()) {
    size_t length = 1;
    if (rest.starts_with("//"))
      length = measureThrough(rest, 2, "\n");
    else if (rest.starts_with("/*"))
      length = measureThrough(rest, 2, "*/");
    else if (rest[0] && !std::isspace(static_cast<unsigned char>(rest[0])))
      return;
    line += std::ranges::count(rest.substr(0, length), '\n');
    rest.remove_prefix(length);
  }
}

size_t Lexer::measureToken() const {
  if (rest.empty())
    return 0;
  if (rest[0] == '"')
    return measureThrough(rest, 1, "\"");
  if (!isWordCharacter(rest[0]))
    return 1;
  // Directives need no blank between them, as in ".reg.b32".
  bool isDirective = rest[0] == '.';
  size_t length = 1;
  while (length < rest.size() && !(isDirective && rest[length] == '.')) {
    if (isWordCharacter(rest[length]))
      length += 1;
    else if (rest.substr(length).starts_with("::"))
      length += 2;
    else
      break;
  }
  return length;
}

std::string_view Lexer::next() {
  std::string_view current = token;
  skipBlanksAndComments();
  token = rest.substr(0, measureToken());
  rest.remove_prefix(token.size());
  return current;
}

bool Lexer::take(std::string_view expected) {
  if (token != expected)
    return false;
  next();
  return true;
}

} // namespace bquant::sim
