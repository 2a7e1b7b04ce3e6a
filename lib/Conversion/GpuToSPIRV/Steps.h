//===- Steps.h - The steps from a kernel to SPIR-V --------------*- C++ -*-===//
//
// Upstream's patterns take scalars of the types that every Vulkan device has,
// and trust the device's own arithmetic. These steps come first, in this order,
// and leave only what those patterns get right.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CONVERSION_GPUTOSPIRV_STEPS_H
#define BQUANT_LIB_CONVERSION_GPUTOSPIRV_STEPS_H

#include "bquant/Emit/Emitter.h"

namespace bquant {

class Shader;

/// Turns each asynchronous copy into a load, and a store. The store moves to
/// the next wait, unless a loop lies between the two.
void deferCopies(mlir::Operation *kernel);

/// Leaves no vector, and has `shader` carry out each load and store.
mlir::LogicalResult splitVectors(mlir::Operation *kernel, Shader &shader);

/// Lowers the ops of `gpu` and `bquant_gpu`.
mlir::LogicalResult lowerThreadOps(mlir::Operation *kernel, Shader &shader);

/// Those of them that are about matrices. Empty for any other, and for one that
/// the target lacks.
std::optional<Val> lowerMatrixOp(Emitter &e, Shader &shader,
                                 mlir::Operation *op);

/// Keeps each f16 and bf16 as its bits, and computes in f32.
void widenNarrowFloats(mlir::Operation *kernel);

/// Computes the elementary functions by polynomials. Vulkan lets its own be
/// far less exact, and a sine need only be right from -pi to pi.
mlir::LogicalResult expandFunctions(mlir::Operation *kernel);

/// Rounds quotients and roots as IEEE 754 does, which Vulkan need not.
void expandArithmetic(mlir::Operation *kernel);

/// Calls `rewrite` on each op in order, with `e` adding before it. If that
/// gives a value, it replaces the op.
void rewriteEach(
    mlir::Operation *kernel,
    llvm::function_ref<std::optional<Val>(Emitter &e, mlir::Operation *)>
        rewrite);

/// Says that no kernel for Vulkan can hold `op`.
mlir::LogicalResult refuseForVulkan(mlir::Operation *op);

template <typename Op, typename... Operands>
Val apply(Val first, Operands... others) {
  Emitter &e = *first.getEmitter();
  return e.wrap(
      e.create<Op>(first.get(), e.convert(others, first.getType()).get()...));
}

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_GPUTOSPIRV_STEPS_H
