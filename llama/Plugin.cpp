//===- Plugin.cpp - What ggml loads from GGML_BACKEND_PATH ----------------===//
//
// It adds no device. ggml's scheduler blocks the host at each change of back
// end, so the plugin wraps the CUDA one instead, and shares its buffers and its
// stream.
//
//===----------------------------------------------------------------------===//

#include "Backend.h"
#include "Build.h"
#include "Log.h"

#include <mutex>

namespace bquant::llama {

namespace {
struct Wrapped {
  ggml_backend_i ggml;
  /// Made at the first graph: some back ends only upload weights.
  std::unique_ptr<Backend> ours;
};
} // namespace

static decltype(ggml_backend_device_i::init_backend) createByGgml;
static std::mutex wrappedLock;
/// Never destroyed, since a back end may be freed as the process exits.
static auto &wrapped = *new std::map<ggml_backend_t, Wrapped>;

static Wrapped &getWrapped(ggml_backend_t backend) {
  std::scoped_lock guard(wrappedLock);
  return wrapped.at(backend);
}

static ggml_status compute(ggml_backend_t backend, ggml_cgraph *graph) {
  auto &[ggml, ours] = getWrapped(backend);
  if (!ours)
    ours = std::make_unique<Backend>(backend, ggml, describeExpectedBuild());
  return ours->compute(graph);
}

static void optimize(ggml_backend_t backend, ggml_cgraph *graph,
                     ggml_backend_graph_optimize_params *allocator) {
  getWrapped(backend).ggml.graph_optimize(backend, graph, allocator);
  keepOperandsAlive(*graph, *allocator);
}

static void destroy(ggml_backend_t backend) {
  std::unique_lock guard(wrappedLock);
  Wrapped own = std::move(wrapped.extract(backend).mapped());
  guard.unlock();
  Stream::excludeCaptures([&] {
    own.ours.reset();
    own.ggml.free(backend);
  });
}

static ggml_backend_t create(ggml_backend_dev_t device,
                             const char *parameters) {
  ggml_backend_t backend = createByGgml(device, parameters);
  if (!backend)
    return nullptr;
  std::scoped_lock guard(wrappedLock);
  wrapped[backend] = {backend->iface};
  backend->iface.graph_compute = compute;
  backend->iface.graph_optimize = optimize;
  backend->iface.free = destroy;
  return backend;
}

/// Why the plugin must stay out; empty if it need not.
static std::string findObstacle() {
  std::string mismatch = "this is not the build of llama.cpp that the plugin "
                         "was made for; run scripts/build-llama on it";
  if (!isExpectedBase())
    return mismatch;
  ggml_backend_reg_t cuda = ggml_backend_reg_by_name("CUDA");
  if (!cuda || !ggml_backend_reg_dev_count(cuda))
    return "llama.cpp has no CUDA device";
  if (!isExpectedCuda(cuda))
    return mismatch;
  // It forks streams across nodes, between which we would cut the graph.
  if (const char *forks = std::getenv("GGML_CUDA_GRAPH_OPT");
      forks && std::atoi(forks) == 1)
    return "GGML_CUDA_GRAPH_OPT is set";
  return "";
}

static void wrapDevices() {
  ggml_backend_reg_t cuda = ggml_backend_reg_by_name("CUDA");
  for (size_t i = 0; i < ggml_backend_reg_dev_count(cuda); ++i)
    createByGgml = std::exchange(
        ggml_backend_reg_dev_get(cuda, i)->iface.init_backend, create);
}

} // namespace bquant::llama

/// ggml asks this first, and goes no further on zero.
extern "C" [[gnu::visibility("default")]] int ggml_backend_score() {
  std::string obstacle = bquant::llama::findObstacle();
  if (!obstacle.empty())
    bquant::llama::say("not in use: " + obstacle);
  return obstacle.empty() ? 1 : 0;
}

extern "C" [[gnu::visibility("default")]] ggml_backend_reg_t
ggml_backend_init() {
  // llama.cpp's tools load their back ends more than once.
  static std::once_flag once;
  std::call_once(once, bquant::llama::wrapDevices);
  static ggml_backend_reg registry{
      GGML_BACKEND_API_VERSION,
      {.get_name = [](ggml_backend_reg_t) { return "bquant"; },
       .get_device_count = [](ggml_backend_reg_t) { return size_t{0}; }}};
  return &registry;
}
