//===- Stages.h - The passes, in order --------------------------*- C++ -*-===//

#ifndef BQUANT_LIB_PIPELINE_STAGES_H
#define BQUANT_LIB_PIPELINE_STAGES_H

#include "bquant/Passes.h"
#include "mlir/Pass/PassManager.h"

namespace bquant {

// Each documented stage is a pipeline of small passes.

void addConvertToLinalg(mlir::OpPassManager &passes);

/// See `createChooseSchedulesPass` for `usesTuning`.
void addSelectSchedule(mlir::OpPassManager &passes,
                       const ChooseSchedulesPassOptions &options,
                       bool *usesTuning = nullptr);

void addBuildKernels(mlir::OpPassManager &passes);

/// All stages, from bquant ops to nvvm.
void addAllStages(mlir::OpPassManager &passes,
                  llvm::ArrayRef<std::string> shape,
                  const ChooseSchedulesPassOptions &options,
                  bool *usesTuning = nullptr);

} // namespace bquant

#endif // BQUANT_LIB_PIPELINE_STAGES_H
