//===- Migration.h - Kernels that release 0.1 built -------------*- C++ -*-===//

#ifndef BQUANT_LIB_PIPELINE_MIGRATION_H
#define BQUANT_LIB_PIPELINE_MIGRATION_H

#include "bquant/Runtime/Program.h"
#include "mlir/IR/BuiltinOps.h"

namespace bquant {

/// Text that release 0.1 wrote after `bquant-build-kernels` holds kernels that
/// synchronize too little. This repairs those of `function`, once they are in
/// the nvvm dialect, and leaves all others as they are.
void migrateKernels(mlir::ModuleOp module, const Function &function);

} // namespace bquant

#endif // BQUANT_LIB_PIPELINE_MIGRATION_H
