//===- Decode.h - Turns statements into instructions ------------*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_INSTRUCTIONS_DECODE_H
#define BQUANT_LIB_SIM_INSTRUCTIONS_DECODE_H

#include "Machine/Kernel.h"
#include "bquant/Sim/Simulator.h"

namespace bquant::sim {

/// `globals` holds the module's global and constant variables. Sets `error` if
/// a statement cannot be simulated.
Kernel decodeKernel(const ModuleSyntax &module, const KernelSyntax &syntax,
                    const std::vector<Range> &globals, std::string &error);

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_INSTRUCTIONS_DECODE_H
