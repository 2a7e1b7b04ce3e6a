//===- Plan.h - A function in the launcher's terms --------------*- C++ -*-===//

#ifndef BQUANT_RUNTIME_PLAN_H
#define BQUANT_RUNTIME_PLAN_H

#include "bquant/Runtime/Program.h"

#include <string_view>

namespace bquant {

/// The contents of a `bquant_variant`; launcher.h has the layout.
struct LaunchPlan {
  std::vector<int64_t> words;
  std::vector<std::string> texts;
  /// The most that a launch takes.
  int64_t sharedBytes = 0;
};

LaunchPlan encodePlan(const Function &function);

/// The compute capabilities, such as 90, that some code runs on.
struct CapabilityRange {
  int32_t min = 0, max = 0;
};

/// `target` is a name such as "sm_90a".
CapabilityRange getCapabilities(std::string_view target, bool isCubin);

} // namespace bquant

#endif // BQUANT_RUNTIME_PLAN_H
