//===- Card.cpp - Running and timing on a GPU -----------------------------===//

#include "Queue.h"
#include "Workload.h"
#include "bquant/Runtime/LaunchTable.h"
#include "bquant/Runtime/VulkanTargets.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include <bit>
#include <chrono>

using namespace llvm;

namespace bquant {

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

using Address = Queue::Address;

namespace {
struct Allocation {
  Address address = 0;
  int64_t bytes = 0;
  /// The host bytes that it is a copy of.
  std::weak_ptr<uint8_t> source;
};

class QueuedCard final : public Card {
public:
  explicit QueuedCard(std::unique_ptr<Queue> queue) : queue(std::move(queue)) {}
  ~QueuedCard() override;

  const Properties &getProperties() const override { return queue->properties; }
  Expected<Operands> run(const bquant_function &function,
                         const Operands &operands, uint32_t flags) override;
  Expected<Timing> time(const bquant_function &function,
                        const Operands &operands,
                        const TimingOptions &options) override;
  bool isLost() const override { return queue->isLost; }
  void unload(const bquant_library &library) override {
    if (queue->properties.isVulkan() && !isLost())
      library.unload(&library, queue->getStream());
  }

private:
  Error resize(Allocation &allocation, int64_t bytes);
  Error grow(Allocation &allocation, int64_t bytes) {
    return resize(allocation, std::max(allocation.bytes, bytes));
  }
  Error fill(const Allocation &allocation) {
    return allocation.bytes ? queue->fill(allocation.address, allocation.bytes)
                            : Error::success();
  }

  /// Puts the operands on the card; returns their addresses.
  Expected<std::vector<Address>> prepare(const bquant_function &function,
                                         const Operands &operands);
  Error call(const bquant_function &function, const Operands &operands,
             ArrayRef<Address> addresses, uint32_t flags);
  /// The addresses for each call of a graph.
  Expected<std::vector<std::vector<Address>>>
  copyWeights(const Operands &operands, ArrayRef<Address> addresses);

  std::unique_ptr<Queue> queue;
  /// These are exactly as large as needed, so that a memory checker sees a
  /// stray access.
  std::vector<Allocation> buffers;
  Allocation workspace;
  /// These only grow.
  Allocation copies, filler;
};
} // namespace

QueuedCard::~QueuedCard() {
  // Freeing would wait for a kernel that hangs.
  if (isLost())
    return;
  buffers.insert(buffers.end(), {workspace, copies, filler});
  for (Allocation &allocation : buffers)
    consumeError(resize(allocation, 0));
}

Error QueuedCard::resize(Allocation &allocation, int64_t bytes) {
  if (allocation.bytes == bytes)
    return Error::success();
  if (Address address = std::exchange(allocation, {}).address)
    TRY(queue->release(address));
  if (bytes)
    TRY(queue->allocate(bytes).moveInto(allocation.address));
  allocation.bytes = bytes;
  return Error::success();
}

static Error checkStatus(const bquant_function &function,
                         bquant_status status) {
  return status == BQUANT_OK ? Error::success()
                             : createStringError(Twine(function.last_error()));
}

Expected<std::vector<Address>>
QueuedCard::prepare(const bquant_function &function, const Operands &operands) {
  if (isLost())
    return createStringError("an earlier kernel left the card unusable");
  std::vector<Address> addresses;
  buffers.resize(std::max(buffers.size(), operands.buffers.size()));
  for (auto [operand, allocation] : zip_first(operands.buffers, buffers)) {
    TRY(resize(allocation, operand.bytes));
    addresses.push_back(allocation.address);
    if (operand.buffer.isResult) {
      allocation.source.reset();
      TRY(fill(allocation));
    } else if (operand.bytes && allocation.source.lock() != operand.data) {
      TRY(queue->upload(allocation.address, operand.data.get(), operand.bytes));
      allocation.source = operand.data;
    }
  }
  size_t bytes = 0;
  TRY(checkStatus(function, function.workspace_size(
                                &function, 0, operands.sizes.data(), &bytes)));
  TRY(resize(workspace, static_cast<int64_t>(bytes)));
  TRY(fill(workspace));
  TRY(checkStatus(function, queue->load(function)));
  TRY(queue->wait());
  return addresses;
}

Error QueuedCard::call(const bquant_function &function,
                       const Operands &operands, ArrayRef<Address> addresses,
                       uint32_t flags) {
  auto pointers = map_to_vector(addresses, std::bit_cast<void *, Address>);
  return checkStatus(
      function, function.call(&function, pointers.data(), operands.sizes.data(),
                              std::bit_cast<void *>(workspace.address),
                              workspace.bytes, flags, queue->getStream()));
}

Expected<Operands> QueuedCard::run(const bquant_function &function,
                                   const Operands &operands, uint32_t flags) {
  std::vector<Address> addresses;
  Operands results;
  TRY(prepare(function, operands).moveInto(addresses));
  TRY(withFreshResults(operands).moveInto(results));
  Error called = call(function, operands, addresses, flags);
  TRY(joinErrors(std::move(called), queue->wait()));
  for (auto [result, address] : zip_equal(results.buffers, addresses))
    if (result.buffer.isResult && result.bytes)
      TRY(queue->download(result.data.get(), address, result.bytes));
  return results;
}

Expected<std::vector<std::vector<Address>>>
QueuedCard::copyWeights(const Operands &operands, ArrayRef<Address> addresses) {
  SmallVector<size_t> streamed = getStreamedBuffers(operands);
  auto getRoom = [&](size_t position) {
    return alignToPowerOf2(buffers[position].bytes, 256);
  };
  auto room = static_cast<int64_t>(sum_of(map_range(streamed, getRoom)));
  int64_t count = std::clamp(
      kCopiedBytes / std::max<int64_t>(describeWorkload(operands).bytes, 1),
      kMinCopies, kMaxCopies);
  int64_t free = 0;
  TRY(queue->countFreeBytes().moveInto(free));
  // A large stack of experts may not fit that often.
  int64_t available = copies.bytes + free / 2;
  count = std::min(count, 1 + available / std::max<int64_t>(room, 1));
  TRY(grow(copies, (count - 1) * room));

  std::vector<std::vector<Address>> calls(count, addresses);
  Address next = copies.address;
  for (std::vector<Address> &copy : drop_begin(calls))
    for (size_t position : streamed) {
      copy[position] = std::exchange(next, next + getRoom(position));
      if (int64_t bytes = buffers[position].bytes)
        TRY(queue->copy(copy[position], addresses[position], bytes));
    }
  TRY(queue->wait());
  return calls;
}

Expected<Timing> QueuedCard::time(const bquant_function &function,
                                  const Operands &operands,
                                  const TimingOptions &options) {
  std::vector<Address> addresses;
  std::vector<std::vector<Address>> calls;
  Queue::Work replay;
  TRY(prepare(function, operands).moveInto(addresses));
  TRY(copyWeights(operands, addresses).moveInto(calls));
  auto enqueueCalls = [&]() -> Error {
    for (ArrayRef<Address> copy : calls)
      TRY(call(function, operands, copy, options.flags));
    return Error::success();
  };
  TRY(queue->capture(enqueueCalls).moveInto(replay));

  // A replay that is not timed goes first, so that the card is busy while the
  // host enqueues the others.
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
    TRY(queue->measure(replayAll).moveInto(microseconds));
    chained.push_back(microseconds / replays /
                      static_cast<double>(calls.size()));
    // The events' own cost is lost in about a millisecond.
    replays = static_cast<int>(
        std::clamp(1000 * replays / std::max(microseconds, 1.0), 1.0, 8.0));
  }
  if (!options.wantsLone)
    return Timing{getMedian(chained)};

  TRY(grow(filler, 4 * queue->cacheBytes));
  for (int i = 0; i < kLoneLaunches; ++i) {
    TRY(fill(filler));
    TRY(queue
            ->measure([&] {
              return call(function, operands, addresses,
                          options.flags & BQUANT_NO_OVERLAP);
            })
            .moveInto(lone.emplace_back()));
  }
  return Timing{getMedian(chained), getMedian(lone)};
}

bool Card::Properties::runs(StringRef target) const {
  return findVulkanTarget(target) ? is_contained(targets, target)
                                  : !isVulkan() && runsOn(target, capability);
}

Expected<std::unique_ptr<Card>> Card::open(double timeoutSeconds, Api api) {
  auto queue = api == Api::Cuda ? openCudaQueue(timeoutSeconds)
                                : openVulkanQueue(timeoutSeconds);
  if (!queue)
    return queue.takeError();
  return std::make_unique<QueuedCard>(std::move(*queue));
}

} // namespace bquant
