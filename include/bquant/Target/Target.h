//===- Target.h - What a GPU can do -----------------------------*- C++ -*-===//

#ifndef BQUANT_TARGET_TARGET_H
#define BQUANT_TARGET_TARGET_H

#include "bquant/Runtime/VulkanTargets.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace bquant {

/// The instructions that multiply FP4 operands with their block scales.
enum class BlockScaledMma : uint8_t { None, Warp, TensorMemory };

struct Target {
  /// Such as "sm_90a".
  llvm::StringRef name;
  /// 90 for sm_90 and sm_90a, and zero for Vulkan.
  unsigned capability = 0;
  /// 80 for PTX ISA 8.0.
  unsigned ptxVersion = 0;
  int64_t sharedBytesPerBlock = 0;
  /// Each resident block takes 1 KiB of this beyond what it asks for.
  int64_t sharedBytesPerSm = 0;
  int64_t threadsPerSm = 0;
  /// Of the best-known card. It guides schedules; grids use the real count.
  int64_t typicalSmCount = 0;
  bool hasBulkCopy = false;
  /// Whether a bulk copy can say that it stays in its block. One that does not
  /// is a call into the driver on sm_120.
  bool hasLocalBulkCopy = false;
  bool hasDependentLaunch = false;
  bool hasWgmma = false;
  bool hasFp8Convert = false;
  bool hasFp4Convert = false;
  BlockScaledMma blockScaledMma = BlockScaledMma::None;
  /// Null for CUDA.
  const VulkanTarget *vulkan = nullptr;
  /// The neighbouring threads that can shuffle values. A *warp* is 32 threads
  /// on every target, and so may be several subgroups or half of one.
  int64_t subgroup = 32;
  int64_t threadsPerBlock = 1024;
  /// What the threads of a block are a multiple of, to fill its subgroups.
  int64_t threadMultiple = 32;

  bool fusesMultiplyAdd() const { return !vulkan || vulkan->fusesMultiplyAdd; }
};

/// Its PTX runs on every card that has no code of its own.
inline constexpr llvm::StringLiteral kPortableTarget = "compute_80";

/// Those of CUDA.
llvm::ArrayRef<Target> getTargets();
/// The name that LLVM and ptxas know the target's instructions by.
std::string getChip(const Target &target);
/// The error lists the known targets.
llvm::Expected<const Target &> lookupTarget(llvm::StringRef name);

} // namespace bquant

#endif // BQUANT_TARGET_TARGET_H
