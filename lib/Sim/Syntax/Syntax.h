//===- Syntax.h - A parsed PTX module ---------------------------*- C++ -*-===//
//
// Views point into the module's text, which must outlive them.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_SIM_SYNTAX_SYNTAX_H
#define BQUANT_LIB_SIM_SYNTAX_SYNTAX_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bquant::sim {

enum class Space : uint8_t { Generic, Global, Const, Shared, Local, Param };

/// A fundamental or packed type, such as `.s32` or `.f16x2`.
struct Type {
  enum Kind : uint8_t {
    Bits,
    Unsigned,
    Signed,
    Predicate,
    F64,
    F32,
    TF32,
    F16,
    BF16,
    E5M2,
    E4M3,
    E2M1,
    UE8M0,
    UE4M3
  };

  static std::optional<Type> parse(std::string_view name);
  bool operator==(const Type &) const = default;
  bool isFloat() const { return kind >= F64; }
  bool isSigned() const { return kind == Signed; }
  unsigned getTotalBits() const { return bits * count; }

  Kind kind = Bits;
  /// Of one element.
  uint8_t bits = 32;
  uint8_t count = 1;
};

/// A place in a warp's register file. A 64-bit register keeps its high words
/// in the next row. The bits of a row above a narrow register mean nothing.
struct Register {
  uint32_t row = 0;
  bool isWide = false;
};

struct Operand {
  enum Kind : uint8_t { Reg, Integer, Float, Double, Name, Sink, List };

  Kind kind = Integer;
  /// Whether it stood in square brackets.
  bool isAddress = false;
  /// Whether `!` preceded it.
  bool isNegated = false;
  Register reg;
  /// The bits of a literal, or the offset from a register or name.
  uint64_t value = 0;
  /// A variable, label or special register.
  std::string_view name;
  /// Of `{a, b}` or `a|b`.
  std::vector<Operand> elements;
};

struct Statement {
  std::string_view text;
  uint32_t line = 0;
  uint32_t scope = 0;
  std::optional<Operand> guard;
  /// With its modifiers.
  std::string_view opcode;
  std::vector<Operand> operands;
};

struct Variable {
  std::string_view name;
  Space space = Space::Global;
  bool isExternal = false;
  uint64_t alignment = 1;
  uint64_t bytes = 0;
  std::vector<uint8_t> initializer;
};

struct Label {
  uint32_t statement = 0;
  /// Of `.branchtargets`.
  std::vector<std::string_view> targets;
};

struct KernelSyntax {
  std::string_view name;
  uint64_t maxThreads = 1024;
  std::optional<uint64_t> requiredThreads;
  /// Parameters in order, then those that the body declares.
  std::vector<Variable> variables;
  std::vector<Statement> statements;
  uint32_t registerRows = 0;

  /// A pair of braces. Scope 0 is the body.
  struct Scope {
    uint32_t parent = 0;
    std::vector<std::pair<std::string_view, Label>> labels;
  };
  std::vector<Scope> scopes;
};

/// What `.target` names: sm_90a has version 90 and suffix 'a'.
struct Architecture {
  std::string_view name;
  unsigned version = 0;
  char suffix = 0;
};

struct ModuleSyntax {
  Architecture target;
  std::vector<Variable> variables;
  std::vector<KernelSyntax> kernels;
};

/// Sets `error` if `ptx` is malformed.
ModuleSyntax parseModule(std::string_view ptx, std::string &error);

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_SYNTAX_SYNTAX_H
