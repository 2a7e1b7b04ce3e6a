//===- Orientation.h - Which of a tensor's dimensions is K ------*- C++ -*-===//

#ifndef BQUANT_LIB_IMPORT_ORIENTATION_H
#define BQUANT_LIB_IMPORT_ORIENTATION_H

#include "bquant/Import/Weights.h"

namespace bquant {

// All errors are reasons to follow "it".

/// Fails if `codes` is named as the filter of a convolution or the like.
llvm::Error checkIsMatrix(const StoredTensor &codes);

/// Whether its name and the type of its model say that K comes before M.
bool isStoredKMajor(const ModelConfig &config, const StoredTensor &codes);

/// Whether K comes before M, by the tensors around `weights`, which were read
/// as if it did not. Fails if writers store them either way, and nothing tells.
llvm::Expected<bool> tellKMajor(const Model &model, const Weights &weights);

/// Fails if a bare list as long as both a row and a column could scale either.
llvm::Error checkScaleAxis(const ModelConfig &config, const Weights &weights);

} // namespace bquant

#endif // BQUANT_LIB_IMPORT_ORIENTATION_H
