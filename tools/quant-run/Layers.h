//===- Layers.h - The layers that one function serves -----------*- C++ -*-===//

#ifndef BQUANT_TOOLS_QUANT_RUN_LAYERS_H
#define BQUANT_TOOLS_QUANT_RUN_LAYERS_H

#include "bquant/Runner/Operands.h"

namespace bquant::run {

/// The names in the `bquant.serves` of `function`.
llvm::SmallVector<llvm::StringRef> getServedTensors(mlir::ModuleOp module,
                                                    llvm::StringRef function);

/// For each served tensor, what takes the place of the codes, scales and bias
/// that `function` is bound to.
llvm::Expected<std::vector<TensorRenames>>
listLayers(const Checkpoint &checkpoint,
           llvm::ArrayRef<std::string> schemeFiles, mlir::ModuleOp module,
           const Function &function);

} // namespace bquant::run

#endif // BQUANT_TOOLS_QUANT_RUN_LAYERS_H
