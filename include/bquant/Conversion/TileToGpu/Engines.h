//===- Engines.h - The engines of NVIDIA's GPUs -----------------*- C++ -*-===//

#ifndef BQUANT_CONVERSION_TILETOGPU_ENGINES_H
#define BQUANT_CONVERSION_TILETOGPU_ENGINES_H

#include "mlir/IR/DialectRegistry.h"

namespace bquant {

/// Makes them known to the tile dialect, and so to the search for schedules.
void registerGpuEngines(mlir::DialectRegistry &registry);

} // namespace bquant

#endif // BQUANT_CONVERSION_TILETOGPU_ENGINES_H
