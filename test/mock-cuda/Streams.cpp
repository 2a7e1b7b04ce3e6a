//===- Streams.cpp - The mock driver's streams, graphs and events ---------===//

#include "Mock.h"

#include <cstdlib>
#include <utility>

using namespace mock;

struct CUgraph_st {
  std::vector<std::function<void()>> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  CUcontext context = nullptr;
  CUgraph capture = nullptr;
};

struct CUevent_st {
  double microseconds = 0;
};

static thread_local CUstreamCaptureMode captureMode =
    CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult mock::checkNotCapturing(const char *call) {
  std::scoped_lock lock(getDriver().lock);
  if (getDriver().captures && captureMode != CU_STREAM_CAPTURE_MODE_RELAXED)
    return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                  std::string(call) + " during a capture");
  return CUDA_SUCCESS;
}

CUresult mock::enqueue(CUstream stream, std::function<void()> work) {
  std::scoped_lock lock(getDriver().lock);
  if (stream && stream->capture)
    stream->capture->nodes.push_back(std::move(work));
  else if (getDriver().state == CUDA_SUCCESS)
    work();
  return CUDA_SUCCESS;
}

template <typename Handle>
static CUresult destroy(Handle *handle) {
  delete handle;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned) {
  *stream = new CUstream_st;
  return cuStreamGetCtx(nullptr, &(*stream)->context);
}

CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  bool isDefault =
      !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  *context = isDefault ? getCurrentContext() : stream->context;
  return *context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamQuery(CUstream) {
  std::scoped_lock lock(getDriver().lock);
  MOCK_TRY(checkNotCapturing("waiting"));
  return getDriver().state;
}

CUresult cuStreamSynchronize(CUstream stream) { return cuStreamQuery(stream); }

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  std::swap(*mode, captureMode);
  return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  const char *microseconds = std::getenv("BQUANT_MOCK_HOST_US");
  return enqueue(stream, [=] {
    // It stands for a kernel that reads before it waits, as some of ggml's do.
    if (getDriver().hasReleased)
      getDriver().state =
          refuse(CUDA_ERROR_LAUNCH_FAILED,
                 "foreign work starts before its inputs are written");
    function(data);
    getDriver().microseconds += microseconds ? std::atof(microseconds) : 1000;
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  std::scoped_lock lock(getDriver().lock);
  if (!stream || stream->capture)
    return refuse(CUDA_ERROR_ILLEGAL_STATE, "this stream cannot capture");
  stream->capture = new CUgraph_st;
  ++getDriver().captures;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  std::scoped_lock lock(getDriver().lock);
  if (!stream->capture)
    return refuse(CUDA_ERROR_ILLEGAL_STATE, "this stream is not capturing");
  *graph = std::exchange(stream->capture, nullptr);
  --getDriver().captures;
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long) {
  *executable = new CUgraphExec_st{*graph};
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  log("replay a graph");
  for (const std::function<void()> &node : executable->nodes)
    MOCK_TRY(enqueue(stream, node));
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }

CUresult cuGraphExecDestroy(CUgraphExec graph) { return destroy(graph); }

CUresult cuEventCreate(CUevent *event, unsigned) {
  *event = new CUevent_st;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) { return destroy(event); }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return enqueue(stream,
                 [=] { event->microseconds = getDriver().microseconds; });
}

// The version that every driver has.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start,
                                       CUevent end) {
  *milliseconds =
      static_cast<float>((end->microseconds - start->microseconds) / 1e3);
  return CUDA_SUCCESS;
}
