//===- GeometryRules.h - Why a schedule cannot run --------------*- C++ -*-===//

#ifndef BQUANT_LIB_CODEGEN_GEOMETRYRULES_H
#define BQUANT_LIB_CODEGEN_GEOMETRYRULES_H

#include "Geometry.h"

namespace bquant {

// Each names the first rule that does not hold. Each needs more of the geometry
// than the one before.

/// The schedule's fields, and the target's instructions.
llvm::Error checkLimits(const Geometry &geometry);
/// Whether a tile divides among warps and lanes as its engine needs.
llvm::Error checkDistribution(const Geometry &geometry);
/// Whether the format's groups and tables suit the schedule.
llvm::Error checkPlan(const Geometry &geometry);
/// Threads, registers, shared memory and tensor memory.
llvm::Error checkResources(const Geometry &geometry);

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_GEOMETRYRULES_H
