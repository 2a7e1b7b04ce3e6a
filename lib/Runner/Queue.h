//===- Queue.h - What the runner needs of CUDA or Vulkan --------*- C++ -*-===//

#ifndef BQUANT_LIB_RUNNER_QUEUE_H
#define BQUANT_LIB_RUNNER_QUEUE_H

#include "bquant/Runner/Card.h"

namespace bquant {

/// One device's memory, and a queue of work on it. What is added to the queue
/// runs in order, and has ended once `wait` returns.
class Queue {
public:
  using Address = uint64_t;
  using Work = std::function<llvm::Error()>;

  virtual ~Queue() = default;

  virtual llvm::Expected<Address> allocate(int64_t bytes) = 0;
  virtual llvm::Error release(Address address) = 0;
  virtual llvm::Expected<int64_t> countFreeBytes() = 0;

  /// With `kPoison`.
  virtual llvm::Error fill(Address address, int64_t bytes) = 0;
  virtual llvm::Error upload(Address to, const uint8_t *from,
                             int64_t bytes) = 0;
  virtual llvm::Error copy(Address to, Address from, int64_t bytes) = 0;
  /// The queue must be empty. It returns with the bytes.
  virtual llvm::Error download(uint8_t *to, Address from, int64_t bytes) = 0;

  /// What a `bquant_function` takes to add to the queue.
  virtual void *getStream() = 0;
  /// Has a function ready for its first call.
  virtual bquant_status load(const bquant_function &function) = 0;
  /// What adds the same as `work` again, with as little of the host as can be.
  virtual llvm::Expected<Work> capture(const Work &work) = 0;
  /// Waits, and gives the microseconds that the device spent on `work`.
  virtual llvm::Expected<double> measure(const Work &work) = 0;
  virtual llvm::Error wait() = 0;

  Card::Properties properties;
  int64_t cacheBytes = 0;
  /// Whether a kernel faulted or hung. Then nothing may be freed.
  bool isLost = false;
};

llvm::Expected<std::unique_ptr<Queue>> openCudaQueue(double timeoutSeconds);
llvm::Expected<std::unique_ptr<Queue>> openVulkanQueue(double timeoutSeconds);

#define TRY(call)                                                              \
  if (llvm::Error error = (call))                                              \
  return error

} // namespace bquant

#endif // BQUANT_LIB_RUNNER_QUEUE_H
