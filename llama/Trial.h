//===- Trial.h - Our kernel against ggml's, on this card --------*- C++ -*-===//

#ifndef BQUANT_LLAMA_TRIAL_H
#define BQUANT_LLAMA_TRIAL_H

#include "Call.h"

#include <span>

namespace bquant::llama {

struct Verdict {
  bool isOurs = false;
  std::string reason;
  /// Whether a later process may rely on it.
  bool isLasting = true;
};

/// Whether BQUANT_TIMING lets speed decide. Results are compared either way.
bool isChoosingByTime();

/// Runs `group` both ways on its real operands, which must be ready on the
/// stream, and leaves its result undefined. The `layers` that have the same
/// function lend their weights, so that the L2 cache helps neither side.
Verdict holdTrial(Stream &stream, const ggml_cgraph &graph, const Group &group,
                  const Call &call, std::span<const Group *const> layers);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_TRIAL_H
