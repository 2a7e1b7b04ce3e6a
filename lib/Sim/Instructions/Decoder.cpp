//===- Decoder.cpp - Reads one statement's modifiers and operands ---------===//

#include "Instructions/Decoder.h"

#include "Instructions/Linker.h"

namespace bquant::sim {

Decoder::Decoder(Linker &linker, const Statement &statement)
    : linker(linker), statement(statement), end(statement.operands.size()) {
  std::string_view rest = statement.opcode;
  name = rest.substr(0, rest.find('.'));
  rest.remove_prefix(name.size());
  while (!rest.empty()) {
    rest.remove_prefix(1);
    modifiers.push_back(rest.substr(0, rest.find('.')));
    rest.remove_prefix(modifiers.back().size());
  }
}

Action Decoder::fail(Message message) {
  if (error.empty())
    error = join(message);
  return {};
}

std::string Decoder::finish() {
  if (!modifiers.empty())
    fail({"the modifier .", modifiers.front(), " is not simulated"});
  if (hasOperand())
    fail({"there are too many operands"});
  return error;
}

const Architecture &Decoder::getTarget() const { return linker.target; }

void Decoder::requireTarget(bool isMet, std::string_view targets) {
  if (!isMet)
    fail({"it needs ", targets, ", but the target is ", getTarget().name});
}

void Decoder::requireVersion(unsigned version) {
  requireTarget(getTarget().version >= version, join({"sm_", version}));
}

bool Decoder::take(std::string_view modifier) {
  auto found = std::ranges::find(modifiers, modifier);
  if (found == modifiers.end())
    return false;
  modifiers.erase(found);
  return true;
}

std::optional<unsigned> Decoder::takeAny(Names choices) {
  for (unsigned i = 0; i < choices.size(); ++i)
    if (take(choices.begin()[i]))
      return i;
  return std::nullopt;
}

unsigned Decoder::takeOne(Names choices) {
  if (std::optional<unsigned> index = takeAny(choices))
    return *index;
  std::string names;
  for (std::string_view choice : choices)
    names += join({names.empty() ? "." : " or .", choice});
  fail({"it is simulated only with ", names});
  return 0;
}

std::optional<std::string_view> Decoder::takePrefixed(std::string_view prefix) {
  for (std::string_view modifier : modifiers) {
    if (modifier.starts_with(prefix)) {
      take(modifier);
      return modifier.substr(prefix.size());
    }
  }
  return std::nullopt;
}

Type Decoder::takeType() {
  for (std::string_view modifier : modifiers) {
    if (std::optional<Type> type = Type::parse(modifier)) {
      take(modifier);
      return *type;
    }
  }
  fail({"a type is missing or not simulated"});
  return {};
}

Space Decoder::takeSpace() {
  // A cluster is one block, so its shared memory is the block's.
  if (takeAny({"shared", "shared::cta", "shared::cluster"}))
    return Space::Shared;
  if (takeAny({"param", "param::entry"}))
    return Space::Param;
  if (take("global"))
    return Space::Global;
  if (take("const"))
    return Space::Const;
  return take("local") ? Space::Local : Space::Generic;
}

void Decoder::takeOrdering() {
  takeAny({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"});
  takeAny({"cta", "cluster", "gpu", "sys"});
}

bool Decoder::hasWideOperand() const {
  return std::ranges::any_of(statement.operands, [](const Operand &operand) {
    return operand.reg.isWide;
  });
}

const Operand &Decoder::peek() {
  static const Operand kMissing;
  if (hasOperand())
    return statement.operands[next];
  fail({"an operand is missing"});
  return kMissing;
}

const Operand &Decoder::takeOperand() {
  const Operand &operand = peek();
  ++next;
  return operand;
}

size_t Decoder::peekLength() {
  return peek().kind == Operand::List ? peek().elements.size() : 1;
}

std::span<const Operand> Decoder::takeList(size_t count) {
  if (peekLength() != count)
    fail({"operand ", next + 1, " must have ", count, " elements"});
  const Operand &operand = takeOperand();
  if (operand.kind == Operand::List)
    return operand.elements;
  return {&operand, 1};
}

Register Decoder::checkWidth(Register reg, unsigned bits, bool mayBeWider) {
  if (bits == 64 ? !reg.isWide : reg.isWide && !mayBeWider)
    fail({"operand ", next, " has the wrong width"});
  return reg;
}

Register Decoder::resolveResult(const Operand &operand, unsigned bits,
                                bool mayBeWider) {
  if (operand.kind == Operand::Sink)
    return linker.getSink(bits == 64);
  if (operand.kind != Operand::Reg || operand.isAddress || operand.isNegated)
    fail({"operand ", next, " must be a declared register"});
  writtenRows.push_back(operand.reg.row);
  if (operand.reg.isWide)
    writtenRows.push_back(operand.reg.row + 1);
  return checkWidth(operand.reg, bits, mayBeWider);
}

Register Decoder::resolveSource(const Operand &operand, unsigned bits,
                                bool mayBeWider) {
  if (operand.isAddress || operand.isNegated || operand.kind == Operand::List ||
      operand.kind == Operand::Sink ||
      (operand.kind == Operand::Reg && operand.value))
    fail({"operand ", next, " must be a register or a literal"});
  if (operand.kind == Operand::Reg) {
    readRows.push_back(operand.reg.row);
    if (operand.reg.isWide)
      readRows.push_back(operand.reg.row + 1);
    return checkWidth(operand.reg, bits, mayBeWider);
  }
  uint64_t value = operand.value;
  if (operand.kind == Operand::Double && bits == 32)
    value = std::bit_cast<uint32_t>(
        static_cast<float>(std::bit_cast<double>(value)));
  if (operand.kind == Operand::Name) {
    if (std::optional<Register> reg = linker.findSpecialRegister(operand.name))
      return checkWidth(*reg, bits, mayBeWider);
    std::optional<uint64_t> address = linker.findVariable(operand.name);
    if (!address)
      fail({"'", operand.name, "' is not declared"});
    value += address.value_or(0);
  }
  return linker.getConstant(value, bits == 64);
}

Register Decoder::result(unsigned bits, bool mayBeWider) {
  return resolveResult(takeOperand(), bits, mayBeWider);
}

Register Decoder::source(unsigned bits, bool mayBeWider) {
  return resolveSource(takeOperand(), bits, mayBeWider);
}

Registers Decoder::results(size_t count, unsigned bits, bool mayBeWider) {
  Registers registers;
  for (const Operand &element : takeList(count))
    registers.push_back(resolveResult(element, bits, mayBeWider));
  registers.resize(count);
  return registers;
}

Registers Decoder::sources(size_t count, unsigned bits, bool mayBeWider) {
  Registers registers;
  for (const Operand &element : takeList(count))
    registers.push_back(resolveSource(element, bits, mayBeWider));
  registers.resize(count);
  return registers;
}

std::pair<Register, bool> Decoder::condition() {
  Operand operand = takeOperand();
  bool isNegated = std::exchange(operand.isNegated, false);
  return {resolveSource(operand, 1, /*mayBeWider=*/false), isNegated};
}

uint64_t Decoder::literal() {
  const Operand &operand = takeOperand();
  if (operand.kind != Operand::Integer || operand.isAddress)
    fail({"operand ", next, " must be an integer literal"});
  return operand.value;
}

std::optional<uint64_t> Decoder::takeLastLiteral() {
  if (!hasOperand() || statement.operands[end - 1].kind != Operand::Integer)
    return std::nullopt;
  return statement.operands[--end].value;
}

Address Decoder::address() {
  Operand operand = takeOperand();
  if (!std::exchange(operand.isAddress, false))
    fail({"operand ", next, " must be an address in square brackets"});
  uint64_t offset = std::exchange(operand.value, 0);
  bool isNarrow = operand.kind == Operand::Reg && !operand.reg.isWide;
  return {resolveSource(operand, isNarrow ? 32 : 64, /*mayBeWider=*/false),
          offset};
}

SharedAddress Decoder::sharedAddress(Space space) {
  if (space != Space::Shared && space != Space::Generic)
    fail({"operand ", next + 1, " must be in shared memory"});
  return {address(), space == Space::Generic ? kSharedWindow : 0};
}

std::vector<uint32_t> Decoder::targets() {
  auto find = [&](std::string_view labelName) -> const Label & {
    static const Label kMissing;
    if (const Label *label = linker.findLabel(labelName, statement.scope))
      return *label;
    fail({"there is no label '", labelName, "'"});
    return kMissing;
  };
  const Label &label = find(takeOperand().name);
  if (label.targets.empty())
    return {label.statement};
  std::vector<uint32_t> statements;
  statements.reserve(label.targets.size());
  for (std::string_view target : label.targets)
    statements.push_back(find(target).statement);
  return statements;
}

} // namespace bquant::sim
