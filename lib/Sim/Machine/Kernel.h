//===- Kernel.h - A kernel, decoded and ready to run ------------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_MACHINE_KERNEL_H
#define BQUANT_LIB_SIM_MACHINE_KERNEL_H

#include "Syntax/Syntax.h"

#include <functional>
#include <utility>

namespace bquant::sim {

class Warp;

/// What an instruction does to the active lanes of a warp.
using Action = std::function<void(Warp &)>;

struct Instruction {
  Action action;
  std::optional<Register> guard;
  bool isGuardNegated = false;
};

/// What a row of the register file holds when a block starts.
struct Preset {
  enum Kind : uint8_t {
    Constant,
    Thread,
    Lane,
    WarpIndex,
    Threads,
    BlockIndex,
    Blocks,
    DynamicSharedBytes,
    LanesBelow
  };

  uint32_t row = 0;
  Kind kind = Constant;
  uint32_t constant = 0;
};

/// Shared memory starts here, so that a null pointer lies outside it.
inline constexpr uint32_t kSharedStart = 1024;

struct Kernel {
  const KernelSyntax *syntax = nullptr;
  /// One for each statement, then an exit.
  std::vector<Instruction> code;
  uint32_t registerRows = 0;
  std::vector<Preset> presets;
  /// The rows that can hold, or be moved, the result of an asynchronous
  /// instruction.
  std::vector<uint32_t> asyncRows;

  struct Parameter {
    uint32_t offset = 0;
    uint32_t bytes = 0;
  };
  std::vector<Parameter> parameters;
  uint64_t parameterBytes = 0;
  uint64_t localBytes = 0;
  uint64_t dynamicSharedStart = kSharedStart;
};

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_MACHINE_KERNEL_H
