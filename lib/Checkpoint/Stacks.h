//===- Stacks.h - Experts that are stored one by one ------------*- C++ -*-===//

#ifndef BQUANT_LIB_CHECKPOINT_STACKS_H
#define BQUANT_LIB_CHECKPOINT_STACKS_H

#include "bquant/Checkpoint/Checkpoint.h"

namespace bquant {

/// The stacks, sorted by name, of each set of experts that are numbered from 0
/// and whose tensors have the same names, types and shapes.
std::vector<StoredTensor> findStacks(llvm::ArrayRef<StoredTensor> tensors);

} // namespace bquant

#endif // BQUANT_LIB_CHECKPOINT_STACKS_H
