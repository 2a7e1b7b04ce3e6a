//===- Plan.cpp - A function in the launcher's terms ----------------------===//

#include "bquant/Runtime/Plan.h"
#include "bquant/Runtime/launcher.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <tuple>

namespace bquant {

static_assert(static_cast<int>(LaunchArgument::Kind::Integer) ==
                  BQUANT_INTEGER_ARGUMENT,
              "the launcher's arguments follow LaunchArgument::Kind");

static void addSize(LaunchPlan &plan, const Size &size) {
  Size::Kind kind = size.getKind();
  plan.words.push_back(static_cast<int64_t>(kind));
  if (kind == Size::Kind::Constant || kind == Size::Kind::Symbol) {
    plan.words.push_back(size.getValue());
  } else if (kind != Size::Kind::SmCount) {
    addSize(plan, size.getLhs());
    addSize(plan, size.getRhs());
  }
}

static void addText(LaunchPlan &plan, const std::string &text) {
  plan.words.push_back(std::ssize(plan.texts));
  plan.texts.push_back(text);
}

LaunchPlan encodePlan(const Function &function) {
  LaunchPlan plan;
  plan.words.push_back(std::ssize(function.requirements));
  for (const Requirement &requirement : function.requirements) {
    addText(plan, requirement.message);
    addSize(plan, requirement.holds);
  }
  for (const Buffer &buffer : function.buffers)
    addSize(plan, buffer.bytes);
  addSize(plan, function.workspaceBytes);
  plan.words.push_back(std::ssize(function.launches));
  for (const Launch &launch : function.launches) {
    addText(plan, launch.kernel);
    plan.words.insert(plan.words.end(), {launch.threads, launch.sharedBytes,
                                         launch.waitsForPredecessor});
    addSize(plan, launch.blocks);
    plan.words.push_back(std::ssize(launch.arguments));
    for (const LaunchArgument &argument : launch.arguments) {
      plan.words.push_back(static_cast<int64_t>(argument.kind));
      addSize(plan, argument.value);
    }
    plan.sharedBytes = std::max(plan.sharedBytes, launch.sharedBytes);
  }
  return plan;
}

CapabilityRange getCapabilities(std::string_view target, bool isCubin) {
  std::string_view number = target.substr(target.find('_') + 1);
  int32_t capability = 0;
  std::from_chars(number.begin(), number.end(), capability);
  if (target.ends_with('a'))
    return {capability, capability};
  if (isCubin || target.ends_with('f'))
    return {capability, capability / 10 * 10 + 9};
  // Hopper's PTX cannot say that a bulk copy stays in its block, and from
  // sm_120 on such a copy is a call into the driver.
  if (capability == 90)
    return {capability, 119};
  return {capability, std::numeric_limits<int32_t>::max()};
}

bool isMoreCapable(std::string_view lhs, std::string_view rhs) {
  auto getRank = [](std::string_view target) {
    return std::tuple(getCapabilities(target, /*isCubin=*/true).min,
                      target.ends_with('a'), target.ends_with('f'),
                      target.starts_with("sm_"));
  };
  return getRank(lhs) > getRank(rhs);
}

std::string_view getBestTarget(int32_t capability) {
  // The first whose cubin runs.
  for (std::string_view target :
       {"sm_121a", "sm_120a", "sm_120f", "sm_103a", "sm_100a", "sm_100f",
        "sm_90a", "sm_89", "sm_86", "sm_80"})
    if (auto [min, max] = getCapabilities(target, /*isCubin=*/true);
        min <= capability && capability <= max)
      return target;
  return runsOn("compute_80", capability) ? "compute_80" : "";
}

bool runsOn(std::string_view target, int32_t capability) {
  CapabilityRange range = getCapabilities(target, /*isCubin=*/false);
  return range.min <= capability && capability <= range.max;
}

} // namespace bquant
