//===- Lexer.h - Splits PTX into tokens -------------------------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_SYNTAX_LEXER_H
#define BQUANT_LIB_SIM_SYNTAX_LEXER_H

#include <cstdint>
#include <string_view>

namespace bquant::sim {

/// A token is a word (name, opcode with its modifiers, directive or number), a
/// string, or one character of punctuation. The empty token ends the text.
class Lexer {
public:
  explicit Lexer(std::string_view text) : rest(text) { next(); }

  std::string_view peek() const { return token; }
  uint32_t getLine() const { return line; }
  std::string_view next();
  /// Consumes the next token if it is `expected`.
  bool take(std::string_view expected);

private:
  void skipBlanksAndComments();
  size_t measureToken() const;

  std::string_view rest;
  std::string_view token;
  uint32_t line = 1;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_SYNTAX_LEXER_H
