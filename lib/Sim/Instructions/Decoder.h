//===- Decoder.h - Reads one statement's modifiers and operands -*- C++ -*-===//
//
// An instruction is one function that takes what it understands from a Decoder
// and returns the action. A modifier or operand that it leaves is an error, so
// nothing is ever ignored in silence. After an error the accessors return
// harmless values, and the action is dropped.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_SIM_INSTRUCTIONS_DECODER_H
#define BQUANT_LIB_SIM_INSTRUCTIONS_DECODER_H

#include "Machine/Warp.h"

namespace bquant::sim {

class Linker;

/// A memory operand, `[base + offset]`.
struct Address {
  uint64_t get(const Warp &warp, unsigned lane) const {
    uint64_t sum = warp.get(base, lane) + offset;
    return base.isWide ? sum : static_cast<uint32_t>(sum);
  }

  Register base;
  uint64_t offset = 0;
};

/// Where generic addresses of shared and local memory start. No host pointer
/// lies there.
inline constexpr uint64_t kSharedWindow = uint64_t{0xf5} << 56;
inline constexpr uint64_t kLocalWindow = uint64_t{0xf1} << 56;

/// An operand that points into shared memory, perhaps by a generic address.
struct SharedAddress {
  uint64_t get(const Warp &warp, unsigned lane) const {
    return address.get(warp, lane) - window;
  }

  Address address;
  uint64_t window = 0;
};

using Registers = std::vector<Register>;
using Names = std::initializer_list<std::string_view>;

class Decoder {
public:
  Decoder(Linker &linker, const Statement &statement);

  /// Records the first error, and returns an empty action.
  Action fail(Message message);
  Action failUnsupported() { return fail({"this form is not simulated"}); }
  /// The first error, which may be that something was left unread.
  std::string finish();

  const Architecture &getTarget() const;
  void requireVersion(unsigned version);
  void requireTarget(bool isMet, std::string_view targets);

  // Modifiers.

  std::string_view getName() const { return name; }
  bool take(std::string_view modifier);
  /// The index of the first of `choices` that is present.
  std::optional<unsigned> takeAny(Names choices);
  /// The same, where one must be.
  unsigned takeOne(Names choices);
  /// The rest of the first modifier that starts with `prefix`.
  std::optional<std::string_view> takePrefixed(std::string_view prefix);
  /// The first type that is left.
  Type takeType();
  Space takeSpace();
  /// Drops memory order and scope. Memory is sequentially consistent here.
  void takeOrdering();

  // Operands, from left to right.

  bool hasOperand() const { return next < end; }
  size_t countOperands() const { return statement.operands.size(); }
  bool hasWideOperand() const;
  /// The next operand, which stays the next.
  const Operand &peek();
  /// Registers for a type of `bits`. That of a load, store or conversion may be
  /// wider than its type.
  Register result(unsigned bits = 32, bool mayBeWider = false);
  Register source(unsigned bits = 32, bool mayBeWider = false);
  /// A list in braces or `a|b`; a single operand counts as a list of one.
  Registers results(size_t count, unsigned bits = 32, bool mayBeWider = false);
  Registers sources(size_t count, unsigned bits = 32, bool mayBeWider = false);
  /// The length of the next operand, as a list.
  size_t peekLength();
  /// A predicate, and whether `!` precedes it.
  std::pair<Register, bool> condition();
  uint64_t literal();
  /// Takes the last operand out of turn, if it is an integer literal.
  std::optional<uint64_t> takeLastLiteral();
  Address address();
  SharedAddress sharedAddress(Space space);
  /// Where a label points, or each label of a `.branchtargets`.
  std::vector<uint32_t> targets();

  /// The action that applies `fn` in each lane, with the result and the sources
  /// as the operands. Their widths follow from its signature.
  template <typename Fn>
  Action map(Fn fn) {
    return mapSignature(fn, &Fn::operator());
  }

  /// How the instruction treats the results of asynchronous instructions.
  enum class Role : uint8_t { Uses, Moves, Produces };
  Role role = Role::Uses;
  /// The rows that it reads and writes.
  std::vector<uint32_t> readRows;
  std::vector<uint32_t> writtenRows;

private:
  const Operand &takeOperand();
  Register resolveResult(const Operand &operand, unsigned bits,
                         bool mayBeWider);
  Register resolveSource(const Operand &operand, unsigned bits,
                         bool mayBeWider);
  std::span<const Operand> takeList(size_t count);
  Register checkWidth(Register reg, unsigned bits, bool mayBeWider);

  template <typename Fn, typename Result, typename... Args>
  Action mapSignature(Fn fn, Result (Fn::* /*call*/)(Args...) const) {
    uint32_t to = result(8 * sizeof(Result)).row;
    std::array<Register, sizeof...(Args)> from{source(8 * sizeof(Args))...};
    return [=](Warp &warp) {
      std::array<Row, sizeof(Result) == 8 ? 2 : 1> values;
      [&]<size_t... I>(std::index_sequence<I...>) {
        std::array<const Row *, sizeof...(I)> rows{warp.getRows(from[I])...};
        for (unsigned lane = 0; lane < kLanes; ++lane)
          storeLane(values.data(), lane, fn(loadLane<Args>(rows[I], lane)...));
      }(std::index_sequence_for<Args...>());
      for (unsigned i = 0; i < values.size(); ++i)
        warp.write(to + i, values[i]);
    };
  }

  Linker &linker;
  const Statement &statement;
  std::string_view name;
  std::vector<std::string_view> modifiers;
  /// The operands that are left.
  size_t next = 0;
  size_t end;
  std::string error;
};

/// Instructions by the opcode's first word.
using InstructionSet =
    std::vector<std::pair<std::string_view, Action (*)(Decoder &)>>;

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_INSTRUCTIONS_DECODER_H
