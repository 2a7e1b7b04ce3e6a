//===- CudaQueue.cpp - A stream of the first CUDA device ------------------===//

#include "Driver.h"
#include "Queue.h"
#include "bquant/Runtime/LaunchTable.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"
#include <chrono>
#include <thread>

using namespace llvm;

namespace bquant {

#define DRIVER(name, ...) driver.check(driver.name(__VA_ARGS__), #name)

/// The best read rate seen on an H100, 3,170 GB/s, over that of its memory bus.
static constexpr double kReachableShare = 3170 / 3352.32;

namespace {
class CudaQueue final : public Queue {
public:
  CudaQueue(const Driver &driver, double timeout)
      : driver(driver), timeout(timeout) {}
  ~CudaQueue() override;

  Error start();

  Expected<Address> allocate(int64_t bytes) override {
    CUdeviceptr address = 0;
    TRY(driver.check(driver.cuMemAlloc(&address, bytes),
                     formatv("allocating {0} bytes on the card", bytes)));
    return address;
  }
  Error release(Address address) override { return DRIVER(cuMemFree, address); }
  Expected<int64_t> countFreeBytes() override {
    size_t free = 0, total = 0;
    TRY(DRIVER(cuMemGetInfo, &free, &total));
    return static_cast<int64_t>(free);
  }

  Error fill(Address address, int64_t bytes) override {
    return DRIVER(cuMemsetD8Async, address, kPoison, bytes, stream);
  }
  Error upload(Address to, const uint8_t *from, int64_t bytes) override {
    return DRIVER(cuMemcpyHtoDAsync, to, from, bytes, stream);
  }
  Error copy(Address to, Address from, int64_t bytes) override {
    return DRIVER(cuMemcpyDtoDAsync, to, from, bytes, stream);
  }
  Error download(uint8_t *to, Address from, int64_t bytes) override {
    return DRIVER(cuMemcpyDtoH, to, from, bytes);
  }

  void *getStream() override { return stream; }
  bquant_status load(const bquant_function &function) override {
    return function.load(&function, stream);
  }
  Expected<Work> capture(const Work &work) override;
  Expected<double> measure(const Work &work) override;
  Error wait() override;

private:
  Driver driver;
  std::chrono::duration<double> timeout;
  CUstream stream = nullptr;
  CUevent before = nullptr, after = nullptr;
};
} // namespace

Error CudaQueue::start() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  std::array<char, 256> name = {};
  TRY(DRIVER(cuDeviceGet, &device, 0));
  TRY(DRIVER(cuDeviceGetName, name.data(), name.size(), device));
  int major = 0, minor = 0, kilohertz = 0, busBits = 0, cache = 0;
  for (auto [value, attribute] :
       {std::pair(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {&kilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
        {&busBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
        {&cache, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE}})
    TRY(DRIVER(cuDeviceGetAttribute, value, attribute, device));
  properties.name = name.data();
  properties.ceiling = kReachableShare * 2e-6 * kilohertz * busBits / 8;
  cacheBytes = cache;
  properties.capability = 10 * major + minor;
  properties.target = getBestTarget(properties.capability);
  if (properties.target.empty())
    return createStringError(
        formatv("no target runs on this sm_{0} card", properties.capability));

  TRY(DRIVER(cuDevicePrimaryCtxRetain, &context, device));
  TRY(DRIVER(cuCtxSetCurrent, context));
  TRY(DRIVER(cuEventCreate, &before, CU_EVENT_DEFAULT));
  TRY(DRIVER(cuEventCreate, &after, CU_EVENT_DEFAULT));
  return DRIVER(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
}

CudaQueue::~CudaQueue() {
  if (isLost || !stream)
    return;
  driver.cuEventDestroy(before);
  driver.cuEventDestroy(after);
  driver.cuStreamDestroy(stream);
}

Error CudaQueue::wait() {
  auto start = std::chrono::steady_clock::now();
  CUresult result = CUDA_SUCCESS;
  while ((result = driver.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY &&
         std::chrono::steady_clock::now() - start < timeout)
    std::this_thread::yield();
  isLost |= result != CUDA_SUCCESS;
  if (result == CUDA_ERROR_NOT_READY)
    return createStringError(
        formatv("the card has not finished after {0:f1} s", timeout.count()));
  return driver.check(result, "a kernel failed");
}

Expected<Queue::Work> CudaQueue::capture(const Work &work) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  scope_exit destroy([&] {
    if (graph)
      driver.cuGraphDestroy(graph);
  });
  TRY(DRIVER(cuStreamBeginCapture, stream,
             CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  Error enqueued = work();
  TRY(joinErrors(std::move(enqueued),
                 DRIVER(cuStreamEndCapture, stream, &graph)));
  TRY(DRIVER(cuGraphInstantiateWithFlags, &executable, graph, 0));
  std::shared_ptr<CUgraphExec_st> owner(executable, [this](CUgraphExec own) {
    if (!isLost)
      driver.cuGraphExecDestroy(own);
  });
  return [this, owner] { return DRIVER(cuGraphLaunch, owner.get(), stream); };
}

Expected<double> CudaQueue::measure(const Work &work) {
  float milliseconds = 0;
  TRY(DRIVER(cuEventRecord, before, stream));
  TRY(work());
  TRY(DRIVER(cuEventRecord, after, stream));
  TRY(wait());
  TRY(DRIVER(getElapsedTime, &milliseconds, before, after));
  return 1e3 * milliseconds;
}

Expected<std::unique_ptr<Queue>> openCudaQueue(double timeoutSeconds) {
  Expected<Driver> driver = Driver::open();
  if (!driver)
    return driver.takeError();
  auto queue = std::make_unique<CudaQueue>(*driver, timeoutSeconds);
  TRY(queue->start());
  return queue;
}

} // namespace bquant
