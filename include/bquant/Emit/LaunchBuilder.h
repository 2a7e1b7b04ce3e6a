//===- LaunchBuilder.h - A kernel inside its launcher -----------*- C++ -*-===//
//
// Until it is outlined, a kernel is a `gpu.launch`, and uses the launcher's
// sizes and buffers as they are.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_EMIT_LAUNCHBUILDER_H
#define BQUANT_EMIT_LAUNCHBUILDER_H

#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Emit/KernelBuilder.h"

namespace bquant {

/// Adds an empty `gpu.launch` before `op`, in the launcher of `function`. The
/// launch's `kernel` says its role, and follows the function's name in its own.
/// `residentBlocks` must fit on an SM together, which bounds the registers.
mlir::gpu::LaunchOp createLaunch(mlir::Operation *op, const Function &function,
                                 const Launch &launch,
                                 int64_t residentBlocks = 1);

/// Makes one launch, in the place of the last, of some with the same threads
/// that need nothing of each other. Each takes a run of its blocks.
void mergeLaunches(llvm::ArrayRef<mlir::gpu::LaunchOp> launches);

/// Adds to the body of a launch; at first, to its end.
class LaunchBuilder : public KernelBuilder {
public:
  LaunchBuilder(mlir::gpu::LaunchOp launch, const LauncherReader &launcher);

  Emitter &getEmitter() override { return emitter; }
  Val getSize(const Size &size) override;
  Ptr getMemory(const MemoryRef &memory) override;
  Ptr getConstantData(llvm::ArrayRef<uint8_t> bytes) override;

private:
  mlir::Value capture(const LaunchArgument &argument);

  mlir::gpu::LaunchOp launch;
  mlir::OpBuilder outside, inside;
  LauncherWriter writer;
  Emitter emitter;
  llvm::SmallVector<std::pair<LaunchArgument, mlir::Value>> captured;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
};

/// The dynamic shared memory, aligned to 1024 bytes, of the launch that `e` is
/// adding to.
Ptr getSharedMemory(Emitter &e);

} // namespace bquant

#endif // BQUANT_EMIT_LAUNCHBUILDER_H
