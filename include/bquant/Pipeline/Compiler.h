//===- Compiler.h - From IR to a program ------------------------*- C++ -*-===//
//
// Errors are reported as diagnostics of the module's context.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_PIPELINE_COMPILER_H
#define BQUANT_PIPELINE_COMPILER_H

#include "bquant/Conversion/MapToLoops/HostMode.h"
#include "bquant/Runtime/Program.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/StringMap.h"
#include <memory>

namespace llvm {
class MemoryBuffer;
class SourceMgr;
} // namespace llvm

namespace mlir {
class PassManager;
} // namespace mlir

namespace bquant {

struct Target;

/// Adds every dialect that the compiler reads or writes.
void registerDialects(mlir::DialectRegistry &registry);
/// Makes the passes and pipelines known by name.
void registerPasses();

/// A file's text ("-" is standard input) as UTF-8, without a byte-order mark.
/// Null on failure, with the cause in `error`.
std::unique_ptr<llvm::MemoryBuffer> openSource(llvm::StringRef path,
                                               std::string &error);

/// Parses and verifies a file ("-" is standard input), and inlines its calls so
/// that each function stands alone. Its text is added to `sources`, so that a
/// diagnostic handler can quote it. Null on failure.
mlir::OwningOpRef<mlir::ModuleOp> parseFile(llvm::StringRef path,
                                            llvm::SourceMgr &sources,
                                            mlir::MLIRContext &context);

/// The functions that compiling `module` gives, in order.
std::vector<std::string> getFunctionNames(mlir::ModuleOp module);

struct CompileOptions {
  /// Empty for the module's `bquant.target`, or else sm_90.
  std::string target;
  /// Sizes to fix at compile time, each as "NAME=VALUE".
  std::vector<std::string> shape;
  /// The only function to compile; empty for all.
  std::string function;
  /// Whether, for 1 to 16 columns, each must get the bits it would get alone.
  bool batchInvariant = false;
  /// The path of a tuning file, if any.
  std::string tuning;
  bool wantsCubin = false;
  /// If it is set, it gets the pass manager before that runs, to instrument it.
  std::function<mlir::LogicalResult(mlir::PassManager &)> instrument;
};

/// The target that `options` and `module` ask for.
mlir::FailureOr<const Target *> resolveTarget(mlir::ModuleOp module,
                                              const CompileOptions &options);

/// A copy of `module` with only that function, or with all for an empty name.
/// Null on failure.
mlir::OwningOpRef<mlir::ModuleOp> isolateFunction(mlir::ModuleOp module,
                                                  llvm::StringRef name);

/// A copy of `module` with only the function and the sizes that `options` name,
/// in linalg without dispatches unless it has launchers. Null on failure.
mlir::OwningOpRef<mlir::ModuleOp> lowerToLinalg(mlir::ModuleOp module,
                                                const CompileOptions &options);

/// A copy of a module in linalg, with its dispatches formed. Null on failure.
mlir::OwningOpRef<mlir::ModuleOp> formDispatches(mlir::ModuleOp module);

/// Compiles a copy of `module`, which may be at any stage of the pipeline.
mlir::FailureOr<Program> compileForGpu(mlir::ModuleOp module,
                                       const CompileOptions &options);

/// Computes items `begin` to `end` of a launch. `arguments` holds the values of
/// its `Launch::arguments`. Items are independent of each other.
using HostKernel = void (*)(const uint64_t *arguments, int64_t begin,
                            int64_t end);

/// The elements of a result that one item of a launch computes. Think of the
/// result as matrices of R rows and C columns (its last two dimensions, or 1
/// where it lacks them), and let G = ceilDiv(R, rows). Item i writes column
/// `i % C` of rows `(i / C % G) * rows` and up, in matrix `i / C / G`.
struct HostItems {
  /// The position of the result in `Function::buffers`.
  unsigned buffer = 0;
  int64_t rows = 1;
};

/// A module compiled for this CPU. It has the size symbols and the buffers of
/// the GPU's program, but for the type of the results in the reference modes.
struct HostProgram {
  Program program;
  /// By `Launch::kernel`.
  llvm::StringMap<HostKernel> kernels;
  /// By `Launch::kernel`, for the launches that write a dense result. No other
  /// launch reads what they write, so any of their items may be left out.
  llvm::StringMap<HostItems> items;
  /// Owns the machine code.
  std::shared_ptr<void> code;
};

/// Compiles a copy of `module`, which must have no launchers yet.
mlir::FailureOr<HostProgram> compileForHost(mlir::ModuleOp module,
                                            const CompileOptions &options,
                                            HostMode mode);

} // namespace bquant

#endif // BQUANT_PIPELINE_COMPILER_H
