//===- CudaInternals.cu - What only ggml-cuda's headers know --------------===//
//
// nvcc compiles this with the definitions that ggml-cuda was compiled with.
//
//===----------------------------------------------------------------------===//

#include "CudaInternals.h"

#include "ggml-backend-impl.h"
#include "ggml-cuda/graph.cuh"

namespace bquant::llama {

static const ggml_backend_cuda_context &getContext(ggml_backend_t backend) {
  return *static_cast<ggml_backend_cuda_context *>(backend->context);
}

CUstream getStream(ggml_backend_t backend) {
  const ggml_backend_cuda_context &context = getContext(backend);
  return context.streams[context.device][0];
}

bool isFitForCapture(ggml_backend_t backend, const ggml_tensor *firstNode,
                     uint64_t uid) {
#ifdef USE_CUDA_GRAPH
  // ggml notes the uid only of a graph that has passed its checks.
  const auto &graphs = getContext(backend).cuda_graphs;
  auto found = graphs.find(firstNode);
  return found != graphs.end() && found->second->uid == uid;
#else
  return false;
#endif
}

} // namespace bquant::llama
