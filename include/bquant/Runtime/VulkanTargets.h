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

inline constexpr uint32_t kNvidiaVendor = 0x10DE, kLavapipeVendor = 0x10005;

/// A device takes the first that it can run, and all can run the last.
inline constexpr std::array<VulkanTarget, 7> kVulkanTargets = {{
    {"vulkan_16x8x32_bf16",
     {32, {16, 8, 32}, {16, 16, 16}, kNvidiaVendor, true},
     48 << 10,
     true},
    {"vulkan_16x8x32",
     {32, {16, 8, 32}, {16, 16, 16}, kNvidiaVendor},
     48 << 10,
     true},
    {"vulkan_16x16x16", {32, {16, 16, 16}, {16, 16, 16}}},
    {"vulkan_8x16x32", {16, {8, 16, 32}, {8, 16, 16}}},
    {"vulkan_8x8x32", {8, {8, 8, 32}, {8, 8, 16}}},
    {"vulkan_8x8x8", {8, {8, 8, 8}, {8, 8, 8}, kLavapipeVendor}},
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
