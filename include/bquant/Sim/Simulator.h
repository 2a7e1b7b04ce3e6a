//===- Simulator.h - Runs PTX on the CPU, with checks -----------*- C++ -*-===//
//
// An interpreter for the PTX that the compiler emits. It follows the PTX manual
// and shares no code with the compiler. See docs/simulator.md.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_SIM_SIMULATOR_H
#define BQUANT_SIM_SIMULATOR_H

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bquant::sim {

/// Host memory that a kernel may use as global memory. Its device address is
/// its host address, so the pointer's alignment counts.
struct Range {
  std::string name;
  void *data = nullptr;
  uint64_t bytes = 0;
  bool readOnly = false;
  /// Whether the preceding kernel may still be using it: a thread must not
  /// touch it before `griddepcontrol.wait`, nor through `ld.global.nc`.
  bool needsDependencyWait = false;
};

struct LaunchConfig {
  std::string kernel;
  uint32_t blocks = 1;
  uint32_t threads = 1;
  uint32_t dynamicSharedBytes = 0;
  /// One per kernel parameter; a narrower parameter takes the low bytes.
  std::vector<uint64_t> parameters;
  /// Any global access outside these is an error.
  std::vector<Range> ranges;
};

struct OpcodeCount {
  /// Executions by a warp with at least one active thread.
  uint64_t executed = 0;
  /// Passes over the 32 banks of shared memory; conflicts add passes.
  uint64_t wavefronts = 0;
};

/// By full opcode, such as "ld.shared.v4.b32".
using Statistics = std::map<std::string, OpcodeCount>;

struct DecodedModule;

class Module {
public:
  /// Returns null and sets `error` if `ptx` is malformed, or holds an
  /// instruction that the simulator or the module's `.target` lacks.
  static std::unique_ptr<Module> load(std::string_view ptx, std::string &error);
  ~Module();

  /// Runs a grid to its end, and returns the fault that stopped it, if any.
  [[nodiscard]] std::optional<std::string> launch(const LaunchConfig &config);

  /// Totals over all launches so far.
  const Statistics &getStatistics() const { return statistics; }

private:
  explicit Module(std::unique_ptr<DecodedModule> decoded);

  std::unique_ptr<DecodedModule> decoded;
  Statistics statistics;
};

} // namespace bquant::sim

#endif // BQUANT_SIM_SIMULATOR_H
