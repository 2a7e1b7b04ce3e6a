//===- CudaInternals.h - What only ggml-cuda's headers know -----*- C++ -*-===//

#ifndef BQUANT_LLAMA_CUDAINTERNALS_H
#define BQUANT_LLAMA_CUDAINTERNALS_H

#include "ggml-backend.h"

#include <cuda.h>

namespace bquant::llama {

/// The stream that `backend` computes on. It must have been synchronized once.
CUstream getStream(ggml_backend_t backend);

/// Whether ggml would put into a CUDA graph what it has just computed: the
/// graph with that first node and uid. It would not if a node waits for the
/// card, or if its graphs are turned off.
bool isFitForCapture(ggml_backend_t backend, const ggml_tensor *firstNode,
                     uint64_t uid);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_CUDAINTERNALS_H
