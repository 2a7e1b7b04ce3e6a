//===- KernelBuilder.h - Kernels and their launches -------------*- C++ -*-===//

#ifndef BQUANT_KERNELS_KERNELBUILDER_H
#define BQUANT_KERNELS_KERNELBUILDER_H

#include "bquant/Emit/Emitter.h"
#include "bquant/Runtime/Program.h"

namespace bquant {

/// Global memory that a kernel can be handed: a buffer or part of the
/// workspace.
using MemoryRef = LaunchArgument;

/// The body of one kernel. Parameters are added as they are first asked for,
/// and what is returned may be used anywhere in the body.
class KernelBuilder {
public:
  virtual ~KernelBuilder() = default;

  virtual Emitter &getEmitter() = 0;
  /// An i64: a constant, or a parameter that the launcher computes.
  virtual Val getSize(const Size &size) = 0;
  virtual Ptr getMemory(const MemoryRef &memory) = 0;
  /// The block's dynamic shared memory, aligned to 1024 bytes.
  virtual Ptr getSharedMemory() = 0;
  /// A read-only global that holds `bytes`, aligned to 16.
  virtual Ptr getConstantData(llvm::ArrayRef<uint8_t> bytes) = 0;
};

struct KernelConfig {
  /// Follows the function's name in the kernel's.
  std::string role;
  Size blocks;
  int64_t threads = 1;
  int64_t sharedBytes = 0;
  /// Blocks that must fit on an SM together; this bounds the registers.
  int64_t residentBlocks = 1;
  /// Whether the body waits for the preceding kernel itself.
  bool waitsForPredecessor = false;
  /// See `Launch::schedule`.
  std::string schedule;
};

/// The kernels of one function, launched in the order they are added.
class LaunchSequence {
public:
  virtual ~LaunchSequence() = default;

  /// Reserves workspace, aligned to 256 bytes.
  virtual MemoryRef allocate(const Size &bytes) = 0;
  virtual void require(const Size &condition, const llvm::Twine &message) = 0;
  virtual void addKernel(const KernelConfig &config,
                         llvm::function_ref<void(KernelBuilder &)> body) = 0;
};

} // namespace bquant

#endif // BQUANT_KERNELS_KERNELBUILDER_H
