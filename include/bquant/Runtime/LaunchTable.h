//===- LaunchTable.h - A function in the launcher's terms -------*- C++ -*-===//

#ifndef BQUANT_RUNTIME_LAUNCHTABLE_H
#define BQUANT_RUNTIME_LAUNCHTABLE_H

#include "bquant/Runtime/Program.h"
#include <string_view>

namespace bquant {

/// The contents of a `bquant_image`; launcher.h has the layout.
struct LaunchTable {
  std::vector<int64_t> words;
  std::vector<std::string> texts;
  /// The most that a launch takes.
  int64_t sharedBytes = 0;
};

LaunchTable encodeLaunches(const Function &function);

/// The compute capabilities, such as 90, that some code runs on.
struct CapabilityRange {
  int32_t min = 0, max = 0;
};

/// `target` is a name such as "sm_90a".
CapabilityRange getCapabilities(std::string_view target, bool isCubin);
/// Whether a card that runs both targets should take `lhs`.
bool isMoreCapable(std::string_view lhs, std::string_view rhs);
/// The target that makes the most of a card; empty if none runs on it.
std::string_view getBestTarget(int32_t capability);
/// Whether the target's cubin or PTX does.
bool runsOn(std::string_view target, int32_t capability);

} // namespace bquant

#endif // BQUANT_RUNTIME_LAUNCHTABLE_H
