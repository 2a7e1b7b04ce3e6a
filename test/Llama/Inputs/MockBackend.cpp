//===- MockBackend.cpp - ggml's CUDA back end, on the mock driver ---------===//
//
// Preload it, and each mock card is a device named as CUDA's are. It enqueues
// ggml's CPU code on a stream, so that captures and replays are real.
//
//===----------------------------------------------------------------------===//

#include "ggml-backend-impl.h"
#include "ggml-cpu.h"
#include "ggml-impl.h"

#include <cuda.h>

#include <array>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

namespace {

struct Device {
  std::string name;
  CUcontext context = nullptr;
  ggml_backend_device device = {};
  ggml_backend_buffer_type bufferType = {};
};

/// A node as it was enqueued, which a CUDA graph may run long after.
struct Work {
  ggml_tensor node;
  std::array<ggml_tensor, GGML_MAX_SRC> sources;
};

} // namespace

static std::deque<Device> devices;

static Device &getDevice(ggml_backend_dev_t device) {
  return *static_cast<Device *>(device->context);
}

static char *locate(const ggml_tensor *tensor, size_t offset) {
  return static_cast<char *>(tensor->data) + offset;
}

static ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type,
                                      size_t bytes) {
  CUdeviceptr address = 0;
  cuCtxSetCurrent(getDevice(type->device).context);
  GGML_ASSERT(!cuMemAlloc(&address, bytes));
  ggml_backend_buffer_i functions = {
      .free_buffer =
          [](ggml_backend_buffer_t buffer) {
            cuMemFree(reinterpret_cast<CUdeviceptr>(buffer->context));
          },
      .get_base = [](ggml_backend_buffer_t buffer) { return buffer->context; },
      .set_tensor =
          [](ggml_backend_buffer_t, ggml_tensor *tensor, const void *data,
             size_t offset,
             size_t size) { std::memcpy(locate(tensor, offset), data, size); },
      .get_tensor =
          [](ggml_backend_buffer_t, const ggml_tensor *tensor, void *data,
             size_t offset,
             size_t size) { std::memcpy(data, locate(tensor, offset), size); },
      .clear =
          [](ggml_backend_buffer_t buffer, uint8_t value) {
            std::memset(buffer->context, value, buffer->size);
          }};
  return ggml_backend_buffer_init(type, functions,
                                  reinterpret_cast<void *>(address), bytes);
}

static void runOnCpu(void *data) {
  ggml_tensor *node = &static_cast<Work *>(data)->node;
  ggml_cgraph graph = {.n_nodes = 1, .nodes = &node};
  ggml_cplan plan = ggml_graph_plan(&graph, /*n_threads=*/1, nullptr);
  std::vector<uint8_t> scratch(plan.work_size);
  plan.work_data = scratch.data();
  GGML_ASSERT(ggml_graph_compute(&graph, &plan) == GGML_STATUS_SUCCESS);
  // A product that disagrees with ours, for the tests of that.
  if (node->op == GGML_OP_MUL_MAT && ggml_is_quantized(node->src[0]->type) &&
      std::getenv("BQUANT_MOCK_WRONG_PRODUCTS"))
    for (int64_t i = 0; i < ggml_nelements(node); i += 8)
      static_cast<float *>(node->data)[i] = 0;
}

static ggml_status compute(ggml_backend_t backend, ggml_cgraph *graph) {
  static std::deque<Work> enqueued;
  for (int i = 0; i < graph->n_nodes; ++i) {
    if (ggml_op_is_empty(graph->nodes[i]->op))
      continue;
    Work &work = enqueued.emplace_back(Work{*graph->nodes[i]});
    for (int j = 0; j < GGML_MAX_SRC; ++j)
      if (ggml_tensor *&source = work.node.src[j])
        source = &(work.sources[j] = *source);
    cuLaunchHostFunc(static_cast<CUstream>(backend->context), runOnCpu, &work);
  }
  return GGML_STATUS_SUCCESS;
}

static ggml_backend_t createBackend(ggml_backend_dev_t device, const char *) {
  static ggml_guid guid = {'m', 'o', 'c', 'k'};
  CUstream stream = nullptr;
  cuCtxSetCurrent(getDevice(device).context);
  cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  ggml_backend_i functions = {
      .get_name =
          [](ggml_backend_t backend) {
            return ggml_backend_dev_name(backend->device);
          },
      .free =
          [](ggml_backend_t backend) {
            cuStreamDestroy(static_cast<CUstream>(backend->context));
            delete backend;
          },
      .synchronize =
          [](ggml_backend_t backend) {
            GGML_ASSERT(
                !cuStreamSynchronize(static_cast<CUstream>(backend->context)));
          },
      .graph_compute = compute,
      .graph_optimize = [](ggml_backend_t, ggml_cgraph *,
                           ggml_backend_graph_optimize_params *) {}};
  return new ggml_backend{&guid, functions, device, stream};
}

static const char *getName(ggml_backend_dev_t device) {
  return getDevice(device).name.c_str();
}

static void getMemory(ggml_backend_dev_t, size_t *free, size_t *total) {
  cuMemGetInfo(free, total);
}

static constexpr ggml_backend_device_i kDeviceFunctions = {
    .get_name = getName,
    .get_description = getName,
    .get_memory = getMemory,
    .get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_GPU; },
    .get_props =
        [](ggml_backend_dev_t device, ggml_backend_dev_props *properties) {
          *properties = {.name = getName(device),
                         .description = getName(device),
                         .type = GGML_BACKEND_DEVICE_TYPE_GPU};
          getMemory(device, &properties->memory_free,
                    &properties->memory_total);
        },
    .init_backend = createBackend,
    .get_buffer_type =
        [](ggml_backend_dev_t device) { return &getDevice(device).bufferType; },
    .supports_op = [](ggml_backend_dev_t, const ggml_tensor *) { return true; },
    .supports_buft =
        [](ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
          return type->device == device;
        },
    // As CUDA does, it takes large batches even if their weights are on the
    // host.
    .offload_op =
        [](ggml_backend_dev_t, const ggml_tensor *op) {
          return (op->op == GGML_OP_MUL_MAT && op->ne[1] >= 32) ||
                 (op->op == GGML_OP_MUL_MAT_ID && op->ne[2] >= 32);
        }};

static bool registerDevices() {
  static ggml_backend_reg registry{
      GGML_BACKEND_API_VERSION,
      {.get_name = [](ggml_backend_reg_t) { return "CUDA"; },
       .get_device_count = [](ggml_backend_reg_t) { return devices.size(); },
       .get_device = [](ggml_backend_reg_t,
                        size_t index) { return &devices[index].device; }}};
  int count = 0;
  cuInit(0);
  cuDeviceGetCount(&count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    Device &own =
        devices.emplace_back(Device{"CUDA" + std::to_string(ordinal)});
    cuDevicePrimaryCtxRetain(&own.context, ordinal);
    own.device = {kDeviceFunctions, &registry, &own};
    own.bufferType = {
        {.get_name =
             [](ggml_backend_buffer_type_t type) {
               return getName(type->device);
             },
         .alloc_buffer = allocate,
         .get_alignment =
             [](ggml_backend_buffer_type_t) { return size_t{128}; }},
        &own.device};
  }
  ggml_backend_register(&registry);
  return true;
}

[[maybe_unused]] static const bool kIsRegistered = registerDevices();
