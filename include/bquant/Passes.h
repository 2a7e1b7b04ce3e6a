//===- Passes.h - The passes of the pipeline --------------------*- C++ -*-===//

#ifndef BQUANT_PASSES_H
#define BQUANT_PASSES_H

#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "bquant/Dialect/Tile/IR/Dialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace bquant {

#define GEN_PASS_DECL
#include "bquant/Passes.h.inc"

/// Given `usesTuning`, the pass sets it and does not warn of a tuning file that
/// matches nothing. That is for a caller which compiles a module in pieces.
std::unique_ptr<mlir::Pass>
createChooseSchedulesPass(const ChooseSchedulesPassOptions &options,
                          bool *usesTuning);

void warnOfUnusedTuning(mlir::MLIRContext *context, llvm::StringRef path);

} // namespace bquant

#endif // BQUANT_PASSES_H
