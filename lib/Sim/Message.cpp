//===- Message.cpp - Builds the text of errors ----------------------------===//

#include "Message.h"

#include <array>
#include <charconv>

namespace bquant::sim {

std::string join(Message pieces) {
  std::string text;
  for (const Piece &piece : pieces) {
    if (piece.isNumber)
      text += std::to_string(piece.number);
    else
      text += piece.text;
  }
  return text;
}

std::string toHex(uint64_t value) {
  std::array<char, 16> digits{};
  char *first = digits.data();
  char *last = std::to_chars(first, first + digits.size(), value, 16).ptr;
  return "0x" + std::string(first, last);
}

} // namespace bquant::sim
