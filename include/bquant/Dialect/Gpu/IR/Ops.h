//===- Ops.h - The bquant_gpu dialect ---------------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_GPU_IR_OPS_H
#define BQUANT_DIALECT_GPU_IR_OPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace bquant {

/// Optional i64 attributes of a kernel; its threads are its `known_block_size`.
inline constexpr llvm::StringLiteral kSharedBytesAttrName =
    "bquant_gpu.shared_bytes";
inline constexpr llvm::StringLiteral kResidentBlocksAttrName =
    "bquant_gpu.resident_blocks";

// NVPTX's address spaces.
inline constexpr unsigned kGlobalSpace = 1;
inline constexpr unsigned kSharedSpace = 3;
inline constexpr unsigned kTensorSpace = 6;
inline constexpr unsigned kClusterSpace = 7;

/// Shared for a memref in the workgroup space, and global for any other.
unsigned getAddressSpace(mlir::Type memref);

inline bool isShared(mlir::Type memref) {
  return getAddressSpace(memref) == kSharedSpace;
}

/// `memref<?xi8>` in the workgroup space.
mlir::MemRefType getSharedBytesType(mlir::MLIRContext *context);

} // namespace bquant

#include "bquant/Dialect/Gpu/IR/Dialect.h.inc"

#define GET_OP_CLASSES
#include "bquant/Dialect/Gpu/IR/Ops.h.inc"

#endif // BQUANT_DIALECT_GPU_IR_OPS_H
