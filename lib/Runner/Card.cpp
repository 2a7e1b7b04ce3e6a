//===- Card.cpp - Runs and times functions on a GPU -----------------------===//

#include "Driver.h"
#include "Workload.h"
#include "bquant/Runtime/LaunchTable.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include <bit>
#include <chrono>
#include <thread>

using namespace llvm;

#define TRY(call)                                                              \
  if (Error error = (call))                                                    \
  return error
#define DRIVER(name, ...) driver.check(driver.name(__VA_ARGS__), #name)

namespace bquant {

/// The best read rate seen on an H100, 3,170 GB/s, over that of its memory bus.
static constexpr double kReachableShare = 3170 / 3352.32;
/// A graph holds this many copies of the weights, this large in all if it can.
static constexpr int64_t kMinCopies = 8, kMaxCopies = 128;
static constexpr int64_t kCopiedBytes = int64_t{512} << 20;
static constexpr size_t kMaxReplays = 31;
static constexpr int kLoneLaunches = 5;

using Clock = std::chrono::steady_clock;

static double getSecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

static double getMedian(std::vector<double> values) {
  sort(values);
  return values[values.size() / 2];
}

namespace {

struct Allocation {
  CUdeviceptr address = 0;
  int64_t bytes = 0;
  /// The host bytes that it is a copy of.
  std::weak_ptr<uint8_t> source;
};

class CudaCard final : public Card {
public:
  CudaCard(const Driver &driver, double timeout)
      : driver(driver), timeout(timeout) {}
  ~CudaCard() override;
  Error start();

  const Properties &getProperties() const override { return properties; }
  Expected<Operands> run(const bquant_function &function,
                         const Operands &operands, uint32_t flags) override;
  Expected<Timing> time(const bquant_function &function,
                        const Operands &operands,
                        const TimingOptions &options) override;
  bool isLost() const override { return lost; }

private:
  Error resize(Allocation &allocation, int64_t bytes);
  Error grow(Allocation &allocation, int64_t bytes) {
    return resize(allocation, std::max(allocation.bytes, bytes));
  }
  Error fill(const Allocation &allocation, int64_t bytes);
  Error wait();
  /// Puts the operands on the card; returns their addresses.
  Expected<std::vector<CUdeviceptr>> prepare(const bquant_function &function,
                                             const Operands &operands);
  Error call(const bquant_function &function, const Operands &operands,
             ArrayRef<CUdeviceptr> addresses, uint32_t flags);
  /// The addresses for each call of a graph.
  Expected<std::vector<std::vector<CUdeviceptr>>>
  copyWeights(const Operands &operands, ArrayRef<CUdeviceptr> addresses);
  Expected<CUgraphExec> capture(function_ref<Error()> enqueue);
  /// Microseconds that the card spends on what `enqueue` adds to the stream.
  Expected<double> measure(function_ref<Error()> enqueue);

  Driver driver;
  double timeout;
  Properties properties;
  int64_t cacheBytes = 0;
  bool lost = false;
  CUstream stream = nullptr;
  CUevent before = nullptr, after = nullptr;
  /// These are exactly as large as needed, so that a memory checker sees a
  /// stray access.
  std::vector<Allocation> buffers;
  Allocation workspace;
  /// These only grow.
  Allocation copies, filler;
};

} // namespace

Error CudaCard::start() {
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

CudaCard::~CudaCard() {
  // Freeing would wait for a kernel that hangs.
  if (lost || !stream)
    return;
  buffers.insert(buffers.end(), {workspace, copies, filler});
  for (Allocation &allocation : buffers)
    consumeError(resize(allocation, 0));
  driver.cuEventDestroy(before);
  driver.cuEventDestroy(after);
  driver.cuStreamDestroy(stream);
}

Error CudaCard::resize(Allocation &allocation, int64_t bytes) {
  if (allocation.bytes == bytes)
    return Error::success();
  if (CUdeviceptr address = std::exchange(allocation, {}).address)
    TRY(DRIVER(cuMemFree, address));
  if (bytes)
    TRY(driver.check(driver.cuMemAlloc(&allocation.address, bytes),
                     formatv("allocating {0} bytes on the card", bytes)));
  allocation.bytes = bytes;
  return Error::success();
}

Error CudaCard::fill(const Allocation &allocation, int64_t bytes) {
  if (!bytes)
    return Error::success();
  return DRIVER(cuMemsetD8Async, allocation.address, kPoison, bytes, stream);
}

Error CudaCard::wait() {
  Clock::time_point start = Clock::now();
  CUresult result = CUDA_SUCCESS;
  while ((result = driver.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY &&
         getSecondsSince(start) < timeout)
    std::this_thread::yield();
  lost |= result != CUDA_SUCCESS;
  if (result == CUDA_ERROR_NOT_READY)
    return createStringError(
        formatv("the card has not finished after {0:f1} s", timeout));
  return driver.check(result, "a kernel failed");
}

static Error checkStatus(const bquant_function &function,
                         bquant_status status) {
  return status == BQUANT_OK ? Error::success()
                             : createStringError(Twine(function.last_error()));
}

Expected<std::vector<CUdeviceptr>>
CudaCard::prepare(const bquant_function &function, const Operands &operands) {
  if (lost)
    return createStringError("an earlier kernel left the card unusable");
  std::vector<CUdeviceptr> addresses;
  buffers.resize(std::max(buffers.size(), operands.buffers.size()));
  for (auto [operand, allocation] : zip_first(operands.buffers, buffers)) {
    TRY(resize(allocation, operand.bytes));
    addresses.push_back(allocation.address);
    if (operand.buffer.isResult) {
      allocation.source.reset();
      TRY(fill(allocation, operand.bytes));
    } else if (operand.bytes && allocation.source.lock() != operand.data) {
      TRY(DRIVER(cuMemcpyHtoDAsync, allocation.address, operand.data.get(),
                 operand.bytes, stream));
      allocation.source = operand.data;
    }
  }
  size_t bytes = 0;
  TRY(checkStatus(function, function.workspace_size(
                                &function, 0, operands.sizes.data(), &bytes)));
  TRY(resize(workspace, static_cast<int64_t>(bytes)));
  TRY(fill(workspace, workspace.bytes));
  TRY(checkStatus(function, function.load(&function, stream)));
  TRY(wait());
  return addresses;
}

Error CudaCard::call(const bquant_function &function, const Operands &operands,
                     ArrayRef<CUdeviceptr> addresses, uint32_t flags) {
  auto pointers = map_to_vector(addresses, std::bit_cast<void *, CUdeviceptr>);
  return checkStatus(
      function, function.call(&function, pointers.data(), operands.sizes.data(),
                              std::bit_cast<void *>(workspace.address),
                              workspace.bytes, flags, stream));
}

Expected<Operands> CudaCard::run(const bquant_function &function,
                                 const Operands &operands, uint32_t flags) {
  std::vector<CUdeviceptr> addresses;
  Operands results;
  TRY(prepare(function, operands).moveInto(addresses));
  TRY(withFreshResults(operands).moveInto(results));
  Error called = call(function, operands, addresses, flags);
  TRY(joinErrors(std::move(called), wait()));
  for (auto [result, address] : zip_equal(results.buffers, addresses))
    if (result.buffer.isResult && result.bytes)
      TRY(DRIVER(cuMemcpyDtoH, result.data.get(), address, result.bytes));
  return results;
}

Expected<std::vector<std::vector<CUdeviceptr>>>
CudaCard::copyWeights(const Operands &operands,
                      ArrayRef<CUdeviceptr> addresses) {
  SmallVector<size_t> streamed = getStreamedBuffers(operands);
  auto getRoom = [&](size_t position) {
    return alignToPowerOf2(buffers[position].bytes, 256);
  };
  auto room = static_cast<int64_t>(sum_of(map_range(streamed, getRoom)));
  int64_t count = std::clamp(
      kCopiedBytes / std::max<int64_t>(describeWorkload(operands).bytes, 1),
      kMinCopies, kMaxCopies);
  size_t free = 0, total = 0;
  TRY(DRIVER(cuMemGetInfo, &free, &total));
  // A large stack of experts may not fit that often.
  int64_t available = copies.bytes + static_cast<int64_t>(free / 2);
  count = std::min(count, 1 + available / std::max<int64_t>(room, 1));
  TRY(grow(copies, (count - 1) * room));

  std::vector<std::vector<CUdeviceptr>> calls(count, addresses);
  CUdeviceptr next = copies.address;
  for (std::vector<CUdeviceptr> &copy : drop_begin(calls))
    for (size_t position : streamed) {
      copy[position] = std::exchange(next, next + getRoom(position));
      if (int64_t bytes = buffers[position].bytes)
        TRY(DRIVER(cuMemcpyDtoDAsync, copy[position], addresses[position],
                   bytes, stream));
    }
  TRY(wait());
  return calls;
}

Expected<CUgraphExec> CudaCard::capture(function_ref<Error()> enqueue) {
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  scope_exit destroy([&] {
    if (graph)
      driver.cuGraphDestroy(graph);
  });
  TRY(DRIVER(cuStreamBeginCapture, stream,
             CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  Error enqueued = enqueue();
  TRY(joinErrors(std::move(enqueued),
                 DRIVER(cuStreamEndCapture, stream, &graph)));
  TRY(DRIVER(cuGraphInstantiateWithFlags, &executable, graph, 0));
  return executable;
}

Expected<double> CudaCard::measure(function_ref<Error()> enqueue) {
  float milliseconds = 0;
  TRY(DRIVER(cuEventRecord, before, stream));
  TRY(enqueue());
  TRY(DRIVER(cuEventRecord, after, stream));
  TRY(wait());
  TRY(DRIVER(getElapsedTime, &milliseconds, before, after));
  return 1e3 * milliseconds;
}

Expected<Timing> CudaCard::time(const bquant_function &function,
                                const Operands &operands,
                                const TimingOptions &options) {
  std::vector<CUdeviceptr> addresses;
  std::vector<std::vector<CUdeviceptr>> calls;
  CUgraphExec graph = nullptr;
  TRY(prepare(function, operands).moveInto(addresses));
  TRY(copyWeights(operands, addresses).moveInto(calls));
  auto enqueueCalls = [&]() -> Error {
    for (ArrayRef<CUdeviceptr> copy : calls)
      TRY(call(function, operands, copy, options.flags));
    return Error::success();
  };
  TRY(capture(enqueueCalls).moveInto(graph));
  scope_exit destroy([&] {
    if (!lost)
      driver.cuGraphExecDestroy(graph);
  });

  // A replay that is not timed goes first, so that the card is busy while the
  // host enqueues the others.
  auto replay = [&] { return DRIVER(cuGraphLaunch, graph, stream); };
  int replays = 1;
  auto replayAll = [&]() -> Error {
    for (int i = 0; i < replays; ++i)
      TRY(replay());
    return Error::success();
  };
  std::vector<double> chained, lone;
  Clock::time_point start = Clock::now();
  while (chained.size() < 3 || (chained.size() < kMaxReplays &&
                                getSecondsSince(start) < options.seconds)) {
    double microseconds = 0;
    TRY(replay());
    TRY(measure(replayAll).moveInto(microseconds));
    chained.push_back(microseconds / replays /
                      static_cast<double>(calls.size()));
    // The events' own cost is lost in about a millisecond.
    replays = static_cast<int>(
        std::clamp(1000 * replays / std::max(microseconds, 1.0), 1.0, 8.0));
  }
  if (!options.wantsLone)
    return Timing{getMedian(chained)};

  TRY(grow(filler, 4 * cacheBytes));
  for (int i = 0; i < kLoneLaunches; ++i) {
    TRY(fill(filler, filler.bytes));
    TRY(measure([&] {
          return call(function, operands, addresses,
                      options.flags & BQUANT_NO_OVERLAP);
        }).moveInto(lone.emplace_back()));
  }
  return Timing{getMedian(chained), getMedian(lone)};
}

Expected<std::unique_ptr<Card>> Card::open(double timeoutSeconds) {
  Expected<Driver> driver = Driver::open();
  if (!driver)
    return driver.takeError();
  auto card = std::make_unique<CudaCard>(*driver, timeoutSeconds);
  TRY(card->start());
  return card;
}

} // namespace bquant
