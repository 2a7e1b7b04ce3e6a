//===- Size.cpp - Integers that are known at launch -----------------------===//

#include "bquant/Runtime/Size.h"
#include "bquant/Runtime/launcher.h"

#include <numeric>

namespace bquant {

using Kind = Size::Kind;

static_assert(static_cast<int>(Kind::AtMost) == BQUANT_AT_MOST,
              "the launcher's operators follow Size::Kind");

static std::optional<int64_t> apply(Kind kind, int64_t lhs, int64_t rhs) {
  int64_t result = 0;
  if (!bquant_apply(static_cast<int>(kind), lhs, rhs, &result))
    return std::nullopt;
  return result;
}

Size Size::symbol(unsigned position) {
  Size size(position);
  size.kind = Kind::Symbol;
  return size;
}

Size Size::smCount() {
  Size size;
  size.kind = Kind::SmCount;
  return size;
}

Size Size::binary(Kind kind, const Size &lhs, const Size &rhs) {
  std::optional<int64_t> a = lhs.getConstant(), b = rhs.getConstant();
  if (a && b)
    if (std::optional<int64_t> folded = apply(kind, *a, *b))
      return *folded;
  bool additive = kind == Kind::Add || kind == Kind::Sub;
  if ((additive && b == 0) ||
      ((kind == Kind::Mul || kind == Kind::Div) && b == 1))
    return lhs;
  if ((kind == Kind::Add && a == 0) || (kind == Kind::Mul && a == 1))
    return rhs;
  if ((kind == Kind::Mul && (a == 0 || b == 0)) ||
      (kind == Kind::Rem && (b == 1 || lhs.isSameAs(rhs))))
    return 0;
  if ((kind == Kind::Equal || kind == Kind::AtMost) && lhs.isSameAs(rhs))
    return 1;
  Size size;
  size.kind = kind;
  size.lhs = std::make_shared<Size>(lhs);
  size.rhs = std::make_shared<Size>(rhs);
  return size;
}

std::optional<int64_t> Size::getConstant() const {
  return kind == Kind::Constant ? std::optional(value) : std::nullopt;
}

int64_t Size::getKnownDivisor() const {
  switch (kind) {
  case Kind::Constant:
    return value < 0 ? -value : value;
  case Kind::Mul:
    return apply(kind, lhs->getKnownDivisor(), rhs->getKnownDivisor())
        .value_or(1);
  case Kind::Add:
  case Kind::Sub:
  case Kind::Min:
  case Kind::Max:
    return std::gcd(lhs->getKnownDivisor(), rhs->getKnownDivisor());
  default:
    return 1;
  }
}

std::optional<int64_t> Size::evaluate(std::span<const int64_t> symbols,
                                      int64_t smCount) const {
  if (kind == Kind::Constant)
    return value;
  if (kind == Kind::Symbol)
    return symbols[value];
  if (kind == Kind::SmCount)
    return smCount;
  std::optional<int64_t> a = lhs->evaluate(symbols, smCount);
  std::optional<int64_t> b = rhs->evaluate(symbols, smCount);
  return a && b ? apply(kind, *a, *b) : std::nullopt;
}

bool Size::isSameAs(const Size &other) const {
  return kind == other.kind && value == other.value &&
         (!lhs || (lhs->isSameAs(*other.lhs) && rhs->isSameAs(*other.rhs)));
}

Size operator+(const Size &lhs, const Size &rhs) {
  return Size::binary(Kind::Add, lhs, rhs);
}
Size operator-(const Size &lhs, const Size &rhs) {
  return Size::binary(Kind::Sub, lhs, rhs);
}
Size operator*(const Size &lhs, const Size &rhs) {
  return Size::binary(Kind::Mul, lhs, rhs);
}
Size operator/(const Size &lhs, const Size &rhs) {
  return Size::binary(Kind::Div, lhs, rhs);
}
Size operator%(const Size &lhs, const Size &rhs) {
  return Size::binary(Kind::Rem, lhs, rhs);
}
Size ceilDiv(const Size &lhs, const Size &rhs) {
  return (lhs + (rhs - 1)) / rhs;
}
Size min(const Size &lhs, const Size &rhs) {
  return Size::binary(Kind::Min, lhs, rhs);
}
Size max(const Size &lhs, const Size &rhs) {
  return Size::binary(Kind::Max, lhs, rhs);
}
Size equal(const Size &lhs, const Size &rhs) {
  return Size::binary(Kind::Equal, lhs, rhs);
}
Size atMost(const Size &lhs, const Size &rhs) {
  return Size::binary(Kind::AtMost, lhs, rhs);
}

} // namespace bquant
