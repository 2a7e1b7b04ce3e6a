//===- GpuToSPIRV.h - From GPU kernels to SPIR-V ----------------*- C++ -*-===//

#ifndef BQUANT_CONVERSION_GPUTOSPIRV_GPUTOSPIRV_H
#define BQUANT_CONVERSION_GPUTOSPIRV_GPUTOSPIRV_H

#include "bquant/Runtime/Program.h"
#include "mlir/IR/BuiltinOps.h"

namespace bquant {

void registerSpirvDialect(mlir::DialectRegistry &registry);

/// Gives `program` and its launches the binaries of a module that has been
/// through `convert-bquant-to-spirv`. That is of no use afterwards.
mlir::LogicalResult emitSpirv(mlir::ModuleOp module, Program &program);

} // namespace bquant

#endif // BQUANT_CONVERSION_GPUTOSPIRV_GPUTOSPIRV_H
