//===- Passes.h - The stages of the pipeline --------------------*- C++ -*-===//

#ifndef BQUANT_TRANSFORMS_PASSES_H
#define BQUANT_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace bquant {

struct Target;

/// The target called `name`, or if that is empty the module's, or else sm_90.
mlir::FailureOr<const Target *> findTarget(mlir::ModuleOp module,
                                           llvm::StringRef name = "");

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "bquant/Transforms/Passes.h.inc"

/// Given `usesTuning`, the pass sets it and does not warn of a tuning file that
/// matches nothing. That is for a caller which compiles a module in pieces.
std::unique_ptr<mlir::Pass>
createSelectSchedulePass(const SelectSchedulePassOptions &options,
                         bool *usesTuning);
void warnOfUnusedTuning(mlir::MLIRContext *context, llvm::StringRef path);

} // namespace bquant

#endif // BQUANT_TRANSFORMS_PASSES_H
