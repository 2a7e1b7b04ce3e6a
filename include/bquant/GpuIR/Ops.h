//===- Ops.h - The bquant_gpu dialect ---------------------------*- C++ -*-===//

#ifndef BQUANT_GPUIR_OPS_H
#define BQUANT_GPUIR_OPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "bquant/GpuIR/Dialect.h.inc"

#define GET_OP_CLASSES
#include "bquant/GpuIR/Ops.h.inc"

namespace bquant {

// NVPTX's address spaces.
inline constexpr unsigned kGlobalSpace = 1;
inline constexpr unsigned kSharedSpace = 3;
inline constexpr unsigned kTensorSpace = 6;
inline constexpr unsigned kClusterSpace = 7;

/// Shared for a memref in the workgroup space, and global for any other.
unsigned getAddressSpace(mlir::Type memref);

} // namespace bquant

#endif // BQUANT_GPUIR_OPS_H
