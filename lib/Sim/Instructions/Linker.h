//===- Linker.h - Gives a kernel's names their places -----------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_INSTRUCTIONS_LINKER_H
#define BQUANT_LIB_SIM_INSTRUCTIONS_LINKER_H

#include "Machine/Kernel.h"
#include "bquant/Sim/Simulator.h"

namespace bquant::sim {

/// Lays out a kernel's variables, and finds rows for its literals and special
/// registers.
class Linker {
public:
  Linker(const ModuleSyntax &module, const std::vector<Range> &globals,
         Kernel &kernel);

  /// A variable's address in its own state space.
  std::optional<uint64_t> findVariable(std::string_view name) const;
  const Label *findLabel(std::string_view name, uint32_t scope) const;
  std::optional<Register> findSpecialRegister(std::string_view name);
  Register getConstant(uint64_t value, bool isWide);
  /// A register that nothing reads.
  Register getSink(bool isWide) const { return {sinkRow, isWide}; }

  const Architecture &target;

private:
  void place(const Variable &variable, uint64_t &end);
  uint32_t addPreset(Preset::Kind kind, uint32_t constant);

  Kernel &kernel;
  uint32_t sinkRow;
  std::map<std::string_view, uint64_t> addresses;
  std::map<std::pair<uint64_t, bool>, Register> constants;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_INSTRUCTIONS_LINKER_H
