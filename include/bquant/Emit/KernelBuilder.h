//===- KernelBuilder.h - What a kernel takes from outside -------*- C++ -*-===//

#ifndef BQUANT_EMIT_KERNELBUILDER_H
#define BQUANT_EMIT_KERNELBUILDER_H

#include "bquant/Dialect/BQuant/Analysis/Storage.h"
#include "bquant/Emit/Emitter.h"

namespace bquant {

/// The body of one kernel, for a GPU or the host. What it returns may be used
/// anywhere in the body.
class KernelBuilder {
public:
  virtual ~KernelBuilder() = default;

  virtual Emitter &getEmitter() = 0;
  /// An i64: a constant, or a parameter that the launcher computes.
  virtual Val getSize(const Size &size) = 0;
  virtual Ptr getMemory(const MemoryRef &memory) = 0;
  /// Read-only memory that holds `bytes`, aligned to 16.
  virtual Ptr getConstantData(llvm::ArrayRef<uint8_t> bytes) = 0;
};

} // namespace bquant

#endif // BQUANT_EMIT_KERNELBUILDER_H
