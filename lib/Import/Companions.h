//===- Companions.h - The scales and biases beside weights ------*- C++ -*-===//

#ifndef BQUANT_LIB_IMPORT_COMPANIONS_H
#define BQUANT_LIB_IMPORT_COMPANIONS_H

#include "bquant/Import/Weights.h"

namespace bquant {

bool isFloat(llvm::StringRef type);

/// Says, to follow "it", that `companion` is not as `expected`.
llvm::Error misfit(const StoredTensor &companion, const llvm::Twine &expected);

/// Makes `tensor`, which may be null, a `scale` of `weights`. It must have one
/// float for the tensor, each expert or each row.
llvm::Error setScale(const Weights &weights, StoredScale &scale,
                     const StoredTensor *tensor, bool divides = false);

} // namespace bquant

#endif // BQUANT_LIB_IMPORT_COMPANIONS_H
