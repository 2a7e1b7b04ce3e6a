//===- Workload.h - What a call multiplies ----------------------*- C++ -*-===//

#ifndef BQUANT_LIB_RUNNER_WORKLOAD_H
#define BQUANT_LIB_RUNNER_WORKLOAD_H

#include "bquant/Runner/Card.h"

namespace bquant {

/// The buffers that a benchmark counts, and keeps out of the cache.
llvm::SmallVector<size_t> getStreamedBuffers(const Operands &operands);

} // namespace bquant

#endif // BQUANT_LIB_RUNNER_WORKLOAD_H
