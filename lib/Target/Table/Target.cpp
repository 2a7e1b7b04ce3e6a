//===- Target.cpp - What a GPU can do -------------------------------------===//

#include "bquant/Target/Target.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace bquant {

/// The limits are those of the CUDA programming guide's table of compute
/// capabilities; the instructions follow from the name.
static Target describe(StringRef name, unsigned capability, unsigned ptxVersion,
                       int64_t sharedKibPerSm, int64_t threadsPerSm,
                       int64_t typicalSmCount) {
  // A family's target has all the special instructions that we use.
  bool isSpecific = name.ends_with("a") || name.ends_with("f");
  BlockScaledMma blockScaledMma = BlockScaledMma::None;
  if (isSpecific && capability >= 100)
    blockScaledMma =
        capability >= 120 ? BlockScaledMma::Warp : BlockScaledMma::TensorMemory;
  return {.name = name,
          .capability = capability,
          .ptxVersion = ptxVersion,
          .sharedBytesPerBlock = (sharedKibPerSm - 1) * 1024,
          .sharedBytesPerSm = sharedKibPerSm * 1024,
          .threadsPerSm = threadsPerSm,
          .typicalSmCount = typicalSmCount,
          .hasBulkCopy = capability >= 90,
          .hasLocalBulkCopy = ptxVersion >= 86,
          .hasDependentLaunch = capability >= 90,
          .hasWgmma = isSpecific && capability == 90,
          .hasFp8Convert = capability >= 89,
          .hasFp4Convert = isSpecific && capability >= 100,
          .blockScaledMma = blockScaledMma};
}

ArrayRef<Target> getTargets() {
  static const Target targets[] = {
      describe("sm_80", 80, 80, 164, 2048, 108),
      describe("sm_86", 86, 80, 100, 1536, 82),
      describe("sm_89", 89, 81, 100, 1536, 128),
      describe("sm_90", 90, 80, 228, 2048, 132),
      describe("sm_90a", 90, 80, 228, 2048, 132),
      describe("sm_100", 100, 88, 228, 2048, 148),
      // What every card has, for PTX that the driver compiles.
      describe("compute_80", 80, 80, 100, 1536, 108),
      describe("sm_100a", 100, 88, 228, 2048, 148),
      describe("sm_100f", 100, 88, 228, 2048, 148),
      describe("sm_103a", 103, 88, 228, 2048, 148),
      describe("sm_120", 120, 88, 100, 1536, 170),
      describe("sm_120a", 120, 88, 100, 1536, 170),
      describe("sm_120f", 120, 88, 100, 1536, 170),
      describe("sm_121a", 121, 88, 100, 1536, 48),
  };
  return targets;
}

/// Cards differ too much for a typical one, so all take the H100's size.
static Target describeVulkan(const VulkanTarget &vulkan) {
  return {.name = vulkan.name,
          .sharedBytesPerBlock = vulkan.sharedBytes,
          .sharedBytesPerSm =
              vulkan.needs.vendor == kNvidiaVendor ? 228 << 10 : 64 << 10,
          .threadsPerSm = 2048,
          .typicalSmCount = 132,
          .vulkan = &vulkan,
          .subgroup = vulkan.hasMatrices() ? vulkan.needs.subgroup : 8,
          .threadsPerBlock = 512,
          .threadMultiple = 64};
}

std::string getChip(const Target &target) {
  return ("sm_" + target.name.split('_').second).str();
}

Expected<const Target &> lookupTarget(StringRef name) {
  static const SmallVector<Target, 0> vulkan =
      map_to_vector<0>(reverse(kVulkanTargets), describeVulkan);
  SmallVector<StringRef> names;
  for (const Target &target : concat<const Target>(getTargets(), vulkan)) {
    if (target.name == name)
      return target;
    names.push_back(target.name);
  }
  return createStringError("unknown target '" + name + "'; the targets are " +
                           join(names, ", "));
}

} // namespace bquant
