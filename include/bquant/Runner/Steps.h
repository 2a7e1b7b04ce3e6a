//===- Steps.h - Verifies a function step by step ---------------*- C++ -*-===//
//
// In a chain of products, a sum that is right to its last bit may still round
// to the other bf16 or code, and all that follows differs from the reference.
// So the device runs a *probe*: the function, returning the values between its
// steps too. Each step is then held to the limit on the inputs that it really
// had.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_RUNNER_STEPS_H
#define BQUANT_RUNNER_STEPS_H

#include "bquant/Runner/Verify.h"

namespace bquant {

/// Compiles the only function of `probe` as the original was compiled, and runs
/// it on the same device.
using ProbeRunner = llvm::function_ref<llvm::Expected<Operands>(
    mlir::ModuleOp probe, const Operands &operands)>;

/// A second opinion on `results` of `options.function`, which differ from the
/// reference as `whole` says. It stays `whole` if the function is one step, or
/// if the probe does not give `results` again to the bit.
llvm::Expected<Verdict> verifySteps(mlir::ModuleOp module,
                                    const CompileOptions &options,
                                    const Operands &results, Verdict whole,
                                    const Tolerance &tolerance,
                                    ProbeRunner run);

} // namespace bquant

#endif // BQUANT_RUNNER_STEPS_H
