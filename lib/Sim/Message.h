//===- Message.h - Builds the text of errors --------------------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_MESSAGE_H
#define BQUANT_LIB_SIM_MESSAGE_H

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace bquant::sim {

/// A piece of a message: text, or a number in decimal.
struct Piece {
  Piece(const char *text) : text(text) {}
  Piece(std::string_view text) : text(text) {}
  Piece(const std::string &text) : text(text) {}
  template <typename T>
    requires std::is_integral_v<T>
  Piece(T number) : number(static_cast<int64_t>(number)), isNumber(true) {}

  std::string_view text;
  int64_t number = 0;
  bool isNumber = false;
};

using Message = std::initializer_list<Piece>;

std::string join(Message pieces);
std::string toHex(uint64_t value);

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MESSAGE_H
