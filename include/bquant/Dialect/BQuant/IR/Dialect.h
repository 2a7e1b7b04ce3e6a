//===- Dialect.h - The bquant dialect ---------------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_IR_DIALECT_H
#define BQUANT_DIALECT_BQUANT_IR_DIALECT_H

#include "mlir/IR/Dialect.h"
#include <memory>

namespace bquant {

class BuiltinLibrary;

// Attributes of a function's arguments and results.
inline constexpr llvm::StringLiteral kNameAttrName = "bquant.name";
inline constexpr llvm::StringLiteral kDimsAttrName = "bquant.dims";
inline constexpr llvm::StringLiteral kTensorAttrName = "bquant.tensor";
inline constexpr llvm::StringLiteral kStridesAttrName = "bquant.strides";

/// On a function: the checkpoint's tensors that it can take as its weights.
inline constexpr llvm::StringLiteral kServesAttrName = "bquant.serves";

/// On a matmul or its contraction.
inline constexpr llvm::StringLiteral kScheduleAttrName = "bquant.schedule";
/// On a module: the target's name, such as "sm_90".
inline constexpr llvm::StringLiteral kTargetAttrName = "bquant.target";

} // namespace bquant

#include "bquant/Dialect/BQuant/IR/Dialect.h.inc"

#endif // BQUANT_DIALECT_BQUANT_IR_DIALECT_H
