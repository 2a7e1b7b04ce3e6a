//===- Orientation.h - Which of a tensor's dimensions is K ------*- C++ -*-===//

#ifndef BQUANT_LIB_IMPORT_ORIENTATION_H
#define BQUANT_LIB_IMPORT_ORIENTATION_H

#include "bquant/Import/Weights.h"

namespace bquant {

/// Fails, with a reason to follow "it", if `codes` is known to be no matrix
/// with K last: a convolution, or a layer that is stored as [K, M].
llvm::Error checkKnownLayout(const ModelConfig &config,
                             const Checkpoint &checkpoint,
                             const StoredTensor &codes);

/// Likewise, if writers store such `weights` either way, and nothing tells.
llvm::Error checkDepthIsLast(const ModelConfig &config,
                             const Checkpoint &checkpoint,
                             const Weights &weights);

} // namespace bquant

#endif // BQUANT_LIB_IMPORT_ORIENTATION_H
