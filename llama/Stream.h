//===- Stream.h - The stream that we share with ggml ------------*- C++ -*-===//

#ifndef BQUANT_LLAMA_STREAM_H
#define BQUANT_LLAMA_STREAM_H

#include "ggml-backend-impl.h"

#include <cuda.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace bquant::llama {

struct GraphDeleter {
  void operator()(CUgraphExec graph) const { cuGraphExecDestroy(graph); }
};
using CapturedGraph = std::unique_ptr<CUgraphExec_st, GraphDeleter>;

class Stream {
public:
  /// `ggml` has the back end's own functions.
  Stream(ggml_backend_t backend, const ggml_backend_i &ggml);
  ~Stream();

  /// Makes the stream's context current for as long as it lives.
  class Scope {
  public:
    explicit Scope(const Stream &stream) { cuCtxPushCurrent(stream.context); }
    ~Scope() {
      CUcontext popped = nullptr;
      cuCtxPopCurrent(&popped);
    }
  };

  CUstream get() const { return stream; }
  int getDevice() const { return device; }
  const std::string &getCardName() const { return cardName; }
  /// Empty if none runs on the card.
  const std::string &getTarget() const { return target; }

  /// Has ggml enqueue nodes `begin` to `end` of `graph`, without a CUDA graph
  /// of its own.
  bool runNodes(const ggml_cgraph &graph, int begin, int end);
  /// Whether our last kernel lets the next one start early. None of ggml's may:
  /// nvcc moves some of their loads, such as attention's of Q, above their
  /// wait.
  void setReleased(bool value) { hasReleased = value; }
  /// Whether a CUDA graph can hold all the nodes run since the last call.
  bool takeFitness() { return std::exchange(isFit, true); }

  /// Null if `enqueue` or the capture fails; nothing has run either way.
  CapturedGraph capture(const std::function<bool()> &enqueue);
  /// Runs `destroy` while no stream of ours captures, which cuBLAS needs.
  static void excludeCaptures(const std::function<void()> &destroy);

  /// The least microseconds of a few runs of `enqueue`; infinite if it fails.
  double time(const std::function<bool()> &enqueue);

  void *getWorkspace() const { return reinterpret_cast<void *>(workspace); }
  size_t getWorkspaceBytes() const { return workspaceBytes; }
  /// Moves the workspace, unless it is that large. A failure keeps the old one.
  bool growWorkspace(size_t bytes);

private:
  ggml_backend_t backend;
  decltype(ggml_backend_i::graph_compute) compute;
  CUstream stream = nullptr;
  CUcontext context = nullptr;
  CUdevice device = 0;
  std::string cardName, target;
  CUdeviceptr workspace = 0;
  size_t workspaceBytes = 0;
  /// The first node of all that `runNodes` hands to ggml.
  ggml_tensor marker = {};
  std::vector<ggml_tensor *> nodes;
  /// Far from those that ggml hands out.
  uint64_t lastUid = uint64_t{1} << 63;
  bool isFit = true, hasReleased = false;
};

} // namespace bquant::llama

#endif // BQUANT_LLAMA_STREAM_H
