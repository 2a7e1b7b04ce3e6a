//===- AsyncRegisters.cpp - Results that wait for a wait ------------------===//

#include "Machine/AsyncRegisters.h"

namespace bquant::sim {

// A token is two NaNs that no arithmetic gives, then its number.
static constexpr uint32_t kFirstMark = 0xffd1a7e5;
static constexpr uint32_t kSecondMark = 0x7fc0ffee;

Row AsyncRegisters::defer(const Row &row) {
  Row token;
  token.fill(kPoisonWord);
  token[0] = kFirstMark;
  token[1] = kSecondMark;
  token[2] = delivered + values.size();
  values.push_back(row);
  return token;
}

bool AsyncRegisters::isToken(const Row &row) const {
  return row[0] == kFirstMark && row[1] == kSecondMark &&
         row[2] - delivered < values.size();
}

const Row &AsyncRegisters::peek(const Row &row) const {
  return isToken(row) ? values[row[2] - delivered] : row;
}

void AsyncRegisters::wait(uint64_t pending, Row *file,
                          std::span<const uint32_t> rows) {
  uint32_t end = delivered;
  for (; groupEnds.size() > pending; groupEnds.pop_front())
    end = groupEnds.front();
  for (uint32_t row : rows)
    if (isToken(file[row]) && file[row][2] < end)
      file[row] = peek(file[row]);
  values.erase(values.begin(), values.begin() + (end - delivered));
  delivered = end;
}

} // namespace bquant::sim
