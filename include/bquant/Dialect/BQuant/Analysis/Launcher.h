//===- Launcher.h - A function's launches, as IR ----------------*- C++ -*-===//
//
// A launcher is a `func.func` that takes the dynamic sizes, the SM count, the
// workspace and the buffers, and returns the bytes of workspace it needs. Its
// body is index arithmetic, a `cf.assert` for each requirement, and dispatches
// that become launches. It is read back rather than compiled, so division by
// zero means what it does for a `Size`.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_LAUNCHER_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_LAUNCHER_H

#include "bquant/Dialect/BQuant/Analysis/SizeOps.h"
#include "bquant/Runtime/Program.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace bquant {

bool isLauncher(mlir::func::FuncOp function);

/// Whether the function has a body, and is no launcher yet.
bool isSourceFunction(mlir::func::FuncOp function);
llvm::SmallVector<mlir::func::FuncOp> getSourceFunctions(mlir::ModuleOp module);

/// The dynamic sizes that a launcher takes.
std::vector<std::string> getSizeNames(mlir::func::FuncOp launcher);

/// Gives `op` the signature and the attributes of `function`'s launcher. Its
/// parameters are added to the entry block, before any that are there.
void declareLauncher(mlir::func::FuncOp op, const Function &function);

/// Writes the values of a launcher, at a builder's insertion point.
class LauncherWriter {
public:
  LauncherWriter(mlir::OpBuilder &builder, mlir::func::FuncOp launcher,
                 const Function &function);

  void writeRequirements();
  mlir::Value write(const Size &size) { return sizes.write(size); }
  /// An i64, or a `memref<?xi8>`.
  mlir::Value write(const LaunchArgument &argument);

private:
  mlir::OpBuilder &builder;
  mlir::Location loc;
  const Function &function;
  mlir::ValueRange parameters;
  SizeWriter sizes;
};

/// Puts on a launch op what it has no operand for.
void annotateLaunch(mlir::Operation *op, const Launch &launch);

/// Has a launch name the schedules of all that it is made of.
void joinAnnotations(mlir::Operation *op,
                     llvm::ArrayRef<mlir::Operation *> parts);

/// Writes a whole launcher. `container` names the `gpu.module` that holds the
/// kernels, and `places` has a location for each launch.
void writeLauncher(mlir::OpBuilder &builder, mlir::Location loc,
                   const Function &function, llvm::StringRef container,
                   llvm::ArrayRef<mlir::Location> places);

/// Reads the values of a launcher. Each is empty if it is not as
/// `LauncherWriter` leaves it.
class LauncherReader {
public:
  static mlir::FailureOr<LauncherReader> open(mlir::func::FuncOp launcher);

  std::optional<Size> readSize(mlir::Value value) const;
  std::optional<LaunchArgument> readArgument(mlir::Value value) const;
  /// All but the kernel and its arguments.
  template <typename Op>
  std::optional<Launch> readLaunch(Op op) const {
    return readLaunch(op, op.getGridSizeOperandValues(),
                      op.getBlockSizeOperandValues(),
                      op.getDynamicSharedMemorySize());
  }

  /// All but the launches.
  Function function;

private:
  std::optional<Launch> readLaunch(mlir::Operation *op,
                                   mlir::gpu::KernelDim3 grid,
                                   mlir::gpu::KernelDim3 block,
                                   mlir::Value sharedBytes) const;
};

/// Says that `op` holds something that the reader cannot read.
mlir::LogicalResult refuseInLauncher(mlir::Operation *op);

/// Reads a launcher whose kernels have been outlined.
mlir::FailureOr<Function> readLauncher(mlir::func::FuncOp launcher);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_LAUNCHER_H
