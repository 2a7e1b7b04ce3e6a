//===- Decode.cpp - Turns statements into instructions --------------------===//

#include "Instructions/Decode.h"

#include "Instructions/Families.h"
#include "Instructions/Linker.h"

#include <unordered_map>

namespace bquant::sim {

using Index = std::unordered_map<std::string_view, Action (*)(Decoder &)>;

static Index makeIndex(std::initializer_list<InstructionSet> families) {
  Index index;
  for (const InstructionSet &family : families)
    index.insert(family.begin(), family.end());
  return index;
}

static Action decodeStatement(Decoder &decoder, std::string_view opcode) {
  static const Index kFloats = makeIndex({getFloatInstructions()});
  static const Index kOthers =
      makeIndex({getBitInstructions(), getControlInstructions(),
                 getConversionInstructions(), getCopyInstructions(),
                 getIntegerInstructions(), getMatrixInstructions(),
                 getMBarrierInstructions(), getMemoryInstructions(),
                 getMoveInstructions(), getExchangeInstructions(),
                 getWarpgroupInstructions(), getTensorMemoryInstructions()});
  std::optional<Type> last = Type::parse(opcode.substr(opcode.rfind('.') + 1));
  const Index &index =
      last && last->isFloat() && kFloats.contains(decoder.getName()) ? kFloats
                                                                     : kOthers;
  auto found = index.find(decoder.getName());
  if (found == index.end())
    return decoder.fail({"the instruction is not simulated"});
  return found->second(decoder);
}

namespace {
/// The rows that a statement reads and writes.
struct Dataflow {
  Decoder::Role role;
  std::vector<uint32_t> reads;
  std::vector<uint32_t> writes;
};
} // namespace

/// Which rows an asynchronous result can reach by moves.
static std::vector<bool> findAsyncRows(const std::vector<Dataflow> &flows,
                                       uint32_t rows) {
  std::vector<bool> isAsync(rows);
  for (bool hasGrown = true; std::exchange(hasGrown, false);) {
    for (const Dataflow &flow : flows) {
      bool spreads = flow.role == Decoder::Role::Produces ||
                     (flow.role == Decoder::Role::Moves &&
                      std::ranges::any_of(flow.reads, [&](uint32_t row) {
                        return isAsync[row];
                      }));
      for (uint32_t row : flow.writes)
        if (spreads && !isAsync[row])
          isAsync[row] = hasGrown = true;
    }
  }
  return isAsync;
}

/// Makes each instruction that may use an asynchronous result check that the
/// result has been waited for.
static void guardAsyncResults(Kernel &kernel, std::vector<Dataflow> &flows) {
  std::vector<bool> isAsync = findAsyncRows(flows, kernel.registerRows);
  for (uint32_t row = 0; row < kernel.registerRows; ++row)
    if (isAsync[row])
      kernel.asyncRows.push_back(row);
  for (size_t pc = 0; pc < flows.size(); ++pc) {
    std::vector<uint32_t> &rows = flows[pc].reads;
    std::erase_if(rows, [&](uint32_t row) { return !isAsync[row]; });
    if (flows[pc].role != Decoder::Role::Uses || rows.empty())
      continue;
    Action &action = kernel.code[pc].action;
    action = [rows, unguarded = std::move(action)](Warp &warp) {
      for (uint32_t row : rows)
        if (warp.asyncRegisters.isToken(warp.read({row})))
          return warp.fail({"missing wait: a tensor-core instruction is still "
                            "writing a register that this one reads"});
      unguarded(warp);
    };
  }
}

Kernel decodeKernel(const ModuleSyntax &module, const KernelSyntax &syntax,
                    const std::vector<Range> &globals, std::string &error) {
  Kernel kernel{.syntax = &syntax};
  Linker linker(module, globals, kernel);
  std::vector<Dataflow> flows;
  for (const Statement &statement : syntax.statements) {
    Decoder decoder(linker, statement);
    Instruction instruction{decodeStatement(decoder, statement.opcode)};
    if (const std::optional<Operand> &guard = statement.guard) {
      if (guard->kind != Operand::Reg)
        decoder.fail({"the guard must be a declared register"});
      instruction.guard = guard->reg;
      instruction.isGuardNegated = guard->isNegated;
    }
    if (std::string problem = decoder.finish(); !problem.empty()) {
      error = join(
          {"PTX line ", statement.line, ": ", statement.opcode, ": ", problem});
      return kernel;
    }
    kernel.code.push_back(std::move(instruction));
    flows.push_back({decoder.role, std::move(decoder.readRows),
                     std::move(decoder.writtenRows)});
  }
  kernel.code.push_back({[](Warp &warp) { warp.exit(); }});
  guardAsyncResults(kernel, flows);
  return kernel;
}

} // namespace bquant::sim
