//===- Cpu.h - Runs functions without a GPU ---------------------*- C++ -*-===//
//
// Each gives its operands back with the results filled in. Results and
// workspace start poisoned.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_RUNNER_CPU_H
#define BQUANT_RUNNER_CPU_H

#include "bquant/Pipeline/Compiler.h"
#include "bquant/Runner/Operands.h"
#include "bquant/Sim/Simulator.h"

namespace bquant {

/// Runs the first function of `host`, whose buffers decide the results' types.
/// If `samples` is not zero, it computes about that many evenly spread items of
/// each dense float result. `fill` is what the bytes of other results start as.
/// A stepwise program reads the results that `operands` has.
llvm::Expected<Operands> runOnHost(const HostProgram &host,
                                   const Operands &operands,
                                   int64_t samples = 0, uint8_t fill = kPoison);

/// Runs `function`, whose kernels are in `module`, as a card with `smCount` SMs
/// would. Every buffer is a range of its own, so any stray byte is a fault.
llvm::Expected<Operands> runInSimulator(sim::Module &module,
                                        const Function &function,
                                        const Operands &operands,
                                        int64_t smCount);

} // namespace bquant

#endif // BQUANT_RUNNER_CPU_H
