//===- Nesting.cpp - How deep a module's text goes ------------------------===//

#include "Nesting.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace llvm;

namespace bquant {

static constexpr size_t kMaxDepth = 1024;
/// An affine expression is as deep as it is long.
static constexpr size_t kMaxExpressionTokens = 4096;

static bool isWordCharacter(char c) {
  return isAlnum(c) || c == '_' || c == '.' || c == '$';
}

/// The length of the comment, string, name or sign that `text` starts with.
static size_t measureToken(StringRef text) {
  if (text.starts_with("//"))
    return text.find('\n');
  if (text.starts_with("->") || text.starts_with("<=") ||
      text.starts_with(">="))
    return 2;
  if (text.front() == '"') {
    size_t end = 1;
    while (end < text.size() && text[end] != '"' && text[end] != '\n')
      end += text[end] == '\\' ? 2 : 1;
    return end + 1;
  }
  if (isWordCharacter(text.front()) || text.front() == '#' ||
      text.front() == '!')
    return text.find_if_not(isWordCharacter, 1);
  return 1;
}

Error checkNesting(StringRef text) {
  struct Level {
    char bracket;
    /// Since the last comma.
    size_t tokens = 0;
  };
  SmallVector<Level> open;
  // An alias is as deep as its definition, wherever it is used.
  StringMap<size_t> aliases;
  size_t *defined = nullptr;
  for (StringRef rest = text.ltrim(); !rest.empty(); rest = rest.ltrim()) {
    StringRef token = rest.take_front(measureToken(rest));
    rest = rest.drop_front(token.size());
    if (token.starts_with("//"))
      continue;
    bool isAlias = token.front() == '#' || token.front() == '!';
    if (isAlias && open.empty() && rest.ltrim().starts_with("=")) {
      defined = &aliases[token];
      continue;
    }
    // Nothing marks the end of a definition, but a use comes after it.
    if (isAlias && defined == &aliases[token])
      defined = nullptr;

    if (token.size() == 1 && StringRef("([{<").contains(token))
      open.push_back({token.front()});
    else if (token.size() == 1 && StringRef(")]}>").contains(token))
      open.truncate(open.empty() ? 0 : open.size() - 1);
    else if (!open.empty())
      open.back().tokens = token == "," ? 0 : open.back().tokens + 1;

    auto refuse = [&](const Twine &rule) {
      size_t line = text.drop_back(rest.size()).count('\n') + 1;
      return createStringError(Twine(line) + ": " + rule);
    };
    size_t depth = open.size() + (isAlias ? aliases.lookup(token) : 0);
    if (depth > kMaxDepth)
      return refuse("brackets and aliases nest deeper than the limit of " +
                    Twine(kMaxDepth));
    if (!open.empty() && StringRef("([").contains(open.back().bracket) &&
        open.back().tokens > kMaxExpressionTokens)
      return refuse("an expression is longer than the limit of " +
                    Twine(kMaxExpressionTokens) + " tokens");
    if (defined)
      *defined = std::max(*defined, depth);
  }
  return Error::success();
}

} // namespace bquant
