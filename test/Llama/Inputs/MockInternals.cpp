//===- MockInternals.cpp - For the mock back end --------------------------===//

#include "CudaInternals.h"

#include "ggml-backend-impl.h"

#include <cstdlib>

namespace bquant::llama {

CUstream getStream(ggml_backend_t backend) {
  return static_cast<CUstream>(backend->context);
}

bool isFitForCapture(ggml_backend_t, const ggml_tensor *, uint64_t) {
  return !std::getenv("GGML_CUDA_DISABLE_GRAPHS");
}

} // namespace bquant::llama
