//===- WordProgram.cpp - Straight-line code on 32-bit words ---------------===//

#include "bquant/Decode/WordProgram.h"

#include <bit>

using namespace llvm;

namespace bquant {

using Kind = WordOp::Kind;

ArrayRef<Word> WordOp::getOperands() const {
  switch (kind) {
  case Kind::Constant:
  case Kind::Load:
  case Kind::OwnCopy:
  case Kind::Parameter:
  case Kind::Input:
    return {};
  case Kind::Lookup:
  case Kind::ShiftLeft:
  case Kind::ShiftRight:
  case Kind::Decode:
  case Kind::ToFloat:
    return ArrayRef(operands).take_front(1);
  case Kind::Permute:
  case Kind::Choose:
  case Kind::Dot:
  case Kind::FloatMulAdd:
  case Kind::Slide:
    return operands;
  default:
    return ArrayRef(operands).take_front(2);
  }
}

Word WordProgram::add(const WordOp &op) {
  auto [entry, isNew] = known.try_emplace(op, ops.size());
  if (isNew)
    ops.push_back(op);
  return entry->second;
}

Word WordProgram::floatConstant(double value) {
  return constant(std::bit_cast<uint32_t>(static_cast<float>(value)));
}

std::optional<uint32_t> WordProgram::getConstant(Word word) const {
  if (ops[word].kind != Kind::Constant)
    return std::nullopt;
  return ops[word].immediate;
}

static uint32_t getIdentity(Kind kind) {
  if (kind == Kind::And)
    return ~0U;
  if (kind == Kind::FloatMul)
    return std::bit_cast<uint32_t>(1.0F);
  return kind == Kind::Mul ? 1 : 0;
}

Word WordProgram::binary(Kind kind, Word lhs, Word rhs) {
  if (getConstant(lhs) && kind != Kind::Sub && kind != Kind::FloatSub)
    std::swap(lhs, rhs);
  std::optional<uint32_t> right = getConstant(rhs);
  if (right == getIdentity(kind))
    return lhs;
  if (kind == Kind::Xor && right && ops[lhs].kind == Kind::Xor)
    if (std::optional<uint32_t> inner = getConstant(ops[lhs].operands[1]))
      return withConstant(kind, ops[lhs].operands[0], *inner ^ *right);
  return add({kind, 0, 0, {lhs, rhs}});
}

Word WordProgram::shift(Word word, int bits) {
  if (bits == 0)
    return word;
  return add({bits > 0 ? Kind::ShiftLeft : Kind::ShiftRight,
              static_cast<uint32_t>(std::abs(bits)),
              0,
              {word}});
}

Word WordProgram::lookup(const TableView &view, Word byte) {
  auto position = static_cast<uint32_t>(find(views, view) - views.begin());
  if (position == views.size())
    views.push_back(view);
  return add({Kind::Lookup, 0, position, {byte}});
}

std::vector<Word> WordProgram::getNeeded(ArrayRef<Word> results) const {
  std::vector<bool> isNeeded(ops.size());
  for (Word result : results)
    isNeeded[result] = true;
  std::vector<Word> needed;
  for (Word word = ops.size(); word-- > 0;) {
    if (!isNeeded[word])
      continue;
    needed.push_back(word);
    for (Word operand : ops[word].getOperands())
      isNeeded[operand] = true;
  }
  std::reverse(needed.begin(), needed.end());
  return needed;
}

unsigned WordProgram::countInstructions(ArrayRef<Word> results) const {
  auto isMasked = [&](Word word) { return ops[word].kind == Kind::And; };
  unsigned count = 0;
  for (Word word : getNeeded(results)) {
    const WordOp &op = ops[word];
    // One three-input instruction masks a word and merges it.
    bool isFused = (op.kind == Kind::Or || op.kind == Kind::Xor) &&
                   any_of(op.getOperands(), isMasked);
    count += !op.getOperands().empty() && !isFused;
  }
  return count;
}

} // namespace bquant
