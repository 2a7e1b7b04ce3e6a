//===- Size.h - Integers that are known at launch ---------------*- C++ -*-===//

#ifndef BQUANT_RUNTIME_SIZE_H
#define BQUANT_RUNTIME_SIZE_H

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

namespace bquant {

/// An immutable expression over a function's dynamic sizes and the device's SM
/// count. Constants fold as it is built. Conditions are 0 or 1.
class Size {
public:
  enum class Kind : uint8_t {
    Constant,
    Symbol,
    SmCount,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
    Equal,
    AtMost,
  };

  Size(int64_t constant = 0) : value(constant) {}
  /// The function's dynamic size number `position`.
  static Size symbol(unsigned position);
  static Size smCount();
  static Size binary(Kind kind, const Size &lhs, const Size &rhs);

  Kind getKind() const { return kind; }
  /// The constant, or the symbol's position.
  int64_t getValue() const { return value; }
  const Size &getLhs() const { return *lhs; }
  const Size &getRhs() const { return *rhs; }
  std::optional<int64_t> getConstant() const;

  /// A number that divides the value whatever the symbols are; 0 for zero.
  int64_t getKnownDivisor() const;

  /// Empty on overflow. Division by zero gives 0, so that empty operands need
  /// no special case.
  std::optional<int64_t> evaluate(std::span<const int64_t> symbols,
                                  int64_t smCount) const;

  /// Whether both are the same expression.
  bool isSameAs(const Size &other) const;

private:
  Kind kind = Kind::Constant;
  int64_t value = 0;
  std::shared_ptr<const Size> lhs, rhs;
};

Size operator+(const Size &lhs, const Size &rhs);
Size operator-(const Size &lhs, const Size &rhs);
Size operator*(const Size &lhs, const Size &rhs);
Size operator/(const Size &lhs, const Size &rhs);
Size operator%(const Size &lhs, const Size &rhs);
Size ceilDiv(const Size &lhs, const Size &rhs);
Size min(const Size &lhs, const Size &rhs);
Size max(const Size &lhs, const Size &rhs);
Size equal(const Size &lhs, const Size &rhs);
Size atMost(const Size &lhs, const Size &rhs);

} // namespace bquant

#endif // BQUANT_RUNTIME_SIZE_H
