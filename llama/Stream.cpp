//===- Stream.cpp - The stream that we share with ggml --------------------===//

#include "Stream.h"

#include "CudaInternals.h"
#include "Nodes.h"
#include "bquant/Runtime/LaunchTable.h"
#include "ggml-impl.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <shared_mutex>

// The version that every driver has.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *, CUevent, CUevent);

namespace bquant::llama {

static std::shared_mutex captureLock;

Stream::Stream(ggml_backend_t backend, const ggml_backend_i &ggml)
    : backend(backend), compute(ggml.graph_compute) {
  ggml.synchronize(backend);
  stream = getStream(backend);
  cuStreamGetCtx(stream, &context);
  Scope scope(*this);
  int major = 0, minor = 0;
  std::array<char, 256> name = {};
  cuCtxGetDevice(&device);
  cuDeviceGetName(name.data(), name.size(), device);
  cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                       device);
  cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                       device);
  cardName = name.data();
  target = getBestTarget(10 * major + minor);
}

Stream::~Stream() {
  if (!workspace)
    return;
  Scope scope(*this);
  cuStreamSynchronize(stream);
  cuMemFree(workspace);
}

bool Stream::runNodes(const ggml_cgraph &graph, int begin, int end) {
  if (std::all_of(graph.nodes + begin, graph.nodes + end, isIdle))
    return true;
  // Nothing overlaps a memset.
  if (std::exchange(hasReleased, false) &&
      cuMemsetD8Async(workspace, 0, 1, stream))
    return false;
  // ggml captures a graph when it sees the same one twice, and tells graphs by
  // their first node. This one is idle, and never the same.
  ++marker.op_params[0];
  nodes.assign(1, &marker);
  nodes.insert(nodes.end(), graph.nodes + begin, graph.nodes + end);
  ggml_cgraph part = graph;
  part.nodes = nodes.data();
  part.n_nodes = static_cast<int>(nodes.size());
  part.uid = ++lastUid;
  bool hasRun = compute(backend, &part) == GGML_STATUS_SUCCESS;
  isFit = isFit && isFitForCapture(backend, &marker, part.uid);
  return hasRun;
}

CapturedGraph Stream::capture(const std::function<bool()> &enqueue) {
  std::shared_lock guard(captureLock);
  if (cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED))
    return nullptr;
  // A graph starts and ends with nothing in flight.
  bool hadReleased = std::exchange(hasReleased, false), isWhole = enqueue();
  hasReleased = hadReleased;
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  if (cuStreamEndCapture(stream, &graph))
    return nullptr;
  if (isWhole && cuGraphInstantiateWithFlags(&executable, graph, 0))
    executable = nullptr;
  cuGraphDestroy(graph);
  return CapturedGraph(executable);
}

void Stream::excludeCaptures(const std::function<void()> &destroy) {
  std::scoped_lock guard(captureLock);
  destroy();
}

double Stream::time(const std::function<bool()> &enqueue) {
  constexpr int kRuns = 4;
  // This run also has ggml allocate what it needs, which a capture forbids.
  takeFitness();
  if (!enqueue())
    return INFINITY;
  CapturedGraph graph = takeFitness() ? capture(enqueue) : nullptr;
  // Back to back, so that the card does not wait for the host.
  std::array<CUevent, kRuns + 1> events = {};
  bool hasRun = true;
  for (CUevent &event : events)
    hasRun = hasRun && !cuEventCreate(&event, CU_EVENT_DEFAULT) &&
             (graph ? !cuGraphLaunch(graph.get(), stream) : enqueue()) &&
             !cuEventRecord(event, stream);
  hasRun = !cuStreamSynchronize(stream) && hasRun;
  double least = INFINITY;
  for (int run = 0; run < kRuns && hasRun; ++run)
    if (float milliseconds = 0;
        !cuEventElapsedTime(&milliseconds, events[run], events[run + 1]))
      least = std::min(least, 1e3 * milliseconds);
  for (CUevent event : events)
    cuEventDestroy(event);
  return least;
}

bool Stream::growWorkspace(size_t bytes) {
  if (bytes <= workspaceBytes)
    return true;
  CUdeviceptr larger = 0;
  if (cuMemAlloc(&larger, bytes))
    return false;
  cuStreamSynchronize(stream);
  if (workspace)
    cuMemFree(workspace);
  workspace = larger;
  workspaceBytes = bytes;
  return true;
}

} // namespace bquant::llama
