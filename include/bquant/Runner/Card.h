//===- Card.h - Runs and times functions on a GPU ---------------*- C++ -*-===//

#ifndef BQUANT_RUNNER_CARD_H
#define BQUANT_RUNNER_CARD_H

#include "bquant/Runner/Operands.h"
#include "bquant/Runtime/abi.h"

namespace bquant {

/// What a call multiplies, as benchmarks report it.
struct Workload {
  std::string format;
  /// Rows over all the matrices that are read, and columns.
  int64_t rows = 0, depth = 0, columns = 0;
  /// The weights' codes and scales; of experts, only the chosen ones. For a
  /// function without weights, its arguments.
  int64_t bytes = 0;
};

Workload describeWorkload(const Operands &operands);

struct TimingOptions {
  /// For each call.
  uint32_t flags = BQUANT_WEIGHTS_READY;
  /// Replays stop after this long, but not before the third.
  double seconds = 0.05;
  bool wantsLone = true;
};

/// Medians, in microseconds for one call.
struct Timing {
  /// In a graph of calls over distinct copies of the weights.
  double chained = 0;
  /// Alone between two events, after the L2 cache was overwritten.
  double lone = 0;
};

enum class Api : uint8_t { Cuda, Vulkan };

/// The first CUDA device, or the best of Vulkan. It keeps the arguments of the
/// last call in its memory, so that more calls on the same `Operands` copy
/// nothing. Use it from the thread that opened it. See `Executable` for a
/// `Program`'s function.
class Card {
public:
  /// Any wait for the card fails after `timeoutSeconds`.
  static llvm::Expected<std::unique_ptr<Card>> open(double timeoutSeconds = 60,
                                                    Api api = Api::Cuda);
  virtual ~Card() = default;

  struct Properties {
    std::string name;
    /// 90 for sm_90.
    int capability = 0;
    /// The target that makes the most of it, such as "sm_90a".
    std::string target;
    /// The read rate that a kernel can reach, in GB/s; zero if it is unknown.
    double ceiling = 0;
    /// For Vulkan: all targets that run on it.
    std::vector<std::string> targets;

    bool isVulkan() const { return !targets.empty(); }
    bool runs(llvm::StringRef target) const;
  };
  virtual const Properties &getProperties() const = 0;

  /// Calls `function` once, on poisoned results and workspace. Gives `operands`
  /// with the results filled in.
  virtual llvm::Expected<Operands>
  run(const bquant_function &function, const Operands &operands,
      uint32_t flags = BQUANT_WEIGHTS_READY) = 0;

  virtual llvm::Expected<Timing> time(const bquant_function &function,
                                      const Operands &operands,
                                      const TimingOptions &options = {}) = 0;

  /// Whether a kernel faulted or hung, after which nothing more can run.
  virtual bool isLost() const = 0;

  /// A library that has run on the card needs this before the card goes.
  virtual void unload(const bquant_library &library) = 0;
};

} // namespace bquant

#endif // BQUANT_RUNNER_CARD_H
