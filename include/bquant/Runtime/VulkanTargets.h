//===- VulkanTargets.h - The kinds of Vulkan device -------------*- C++ -*-===//

#ifndef BQUANT_RUNTIME_VULKANTARGETS_H
#define BQUANT_RUNTIME_VULKANTARGETS_H

#include "bquant/Runtime/launcher.h"
#include <array>
#include <string_view>

namespace bquant {

struct VulkanTarget {
  std::string_view name;
  bquant_vulkan_needs needs;
  int64_t sharedBytes = 32 << 10;
  /// Vulkan lets a driver round the product of a multiply-add.
  bool fusesMultiplyAdd = false;

  bool hasMatrices() const { return needs.subgroup != 0; }
};

/// A device takes the first that it can run, and all can run the last.
inline constexpr std::array<VulkanTarget, 6> kVulkanTargets = {{
    {"vulkan_16x8x32", {32, 16, 8, 32, /*vendor=*/0x10DE}, 48 << 10, true},
    {"vulkan_16x16x16", {32, 16, 16, 16}},
    {"vulkan_8x16x32", {16, 8, 16, 32}},
    {"vulkan_8x8x32", {8, 8, 8, 32}},
    {"vulkan_8x8x8", {8, 8, 8, 8}},
    {"vulkan"},
}};

/// Null for a target of CUDA.
inline const VulkanTarget *findVulkanTarget(std::string_view name) {
  for (const VulkanTarget &target : kVulkanTargets)
    if (target.name == name)
      return &target;
  return nullptr;
}

} // namespace bquant

#endif // BQUANT_RUNTIME_VULKANTARGETS_H
