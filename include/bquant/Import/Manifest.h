//===- Manifest.h - A checkpoint, as programs load it -----------*- C++ -*-===//

#ifndef BQUANT_IMPORT_MANIFEST_H
#define BQUANT_IMPORT_MANIFEST_H

#include "bquant/Import/Weights.h"

namespace bquant {

/// Writes JSON that says what layers `tensors` form, why others cannot be
/// imported, and where all their bytes are. docs/checkpoints.md has its keys.
void printManifest(const Model &model,
                   llvm::ArrayRef<const StoredTensor *> tensors,
                   llvm::raw_ostream &os);

} // namespace bquant

#endif // BQUANT_IMPORT_MANIFEST_H
