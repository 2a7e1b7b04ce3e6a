//===- Families.h - The instructions, a file for each family ----*- C++ -*-===//

#ifndef BQUANT_LIB_SIM_INSTRUCTIONS_FAMILIES_H
#define BQUANT_LIB_SIM_INSTRUCTIONS_FAMILIES_H

#include "Instructions/Decoder.h"

namespace bquant::sim {

InstructionSet getBitInstructions();
InstructionSet getControlInstructions();
InstructionSet getConversionInstructions();
InstructionSet getCopyInstructions();
InstructionSet getMatrixInstructions();
InstructionSet getMBarrierInstructions();
InstructionSet getMemoryInstructions();
InstructionSet getMoveInstructions();
InstructionSet getExchangeInstructions();
InstructionSet getWarpgroupInstructions();
InstructionSet getTensorMemoryInstructions();

/// These two share names such as `add`. The type decides between them.
InstructionSet getIntegerInstructions();
InstructionSet getFloatInstructions();

} // namespace bquant::sim

#endif // BQUANT_LIB_SIM_INSTRUCTIONS_FAMILIES_H
