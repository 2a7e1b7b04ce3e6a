//===- Mock.h - A CUDA driver that runs kernels in the simulator -*- C++ -*-==//
//
// It is built against the real cuda.h, and refuses what the driver's manual
// forbids. Device memory is host memory, and work runs when it is enqueued.
// It loads PTX and refuses cubins, as a driver older than the assembler does.
//
//   BQUANT_MOCK_CARDS        the cards' compute capabilities (default: "90")
//   BQUANT_MOCK_LOG          if set, loads, launches and replays are printed
//   BQUANT_MOCK_CUBIN_ERROR  the code that refuses cubins (default: 200)
//   BQUANT_MOCK_HOST_US      how long a host function takes (default: 1000)
//   BQUANT_MOCK_THREAD_US    what each thread of a block adds to a kernel's
//   time BQUANT_MOCK_HANG         if set, no kernel ever ends
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_TEST_MOCK_CUDA_MOCK_H
#define BQUANT_TEST_MOCK_CUDA_MOCK_H

#include <cuda.h>

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

/// A card, and its primary context.
struct CUctx_st {
  int ordinal = 0, capability = 0;
  int getSharedLimit() const;
};

namespace mock {

struct Driver {
  std::recursive_mutex lock;
  std::vector<CUctx_st> cards;
  /// Bytes by address.
  std::map<CUdeviceptr, size_t> allocations;
  /// Only kernels and host functions take time.
  double microseconds = 0;
  /// What waiting for a stream returns.
  CUresult state = CUDA_SUCCESS;
  int captures = 0;
  /// Whether the last work was a kernel that let its successor start early.
  bool hasReleased = false;
};

Driver &getDriver();
/// Null if the thread has none.
CUcontext getCurrentContext();

void log(const std::string &line);
/// Prints why the driver returns `result`.
CUresult refuse(CUresult result, const std::string &why);
/// Fails if a capture forbids calls that allocate or wait on this thread.
CUresult checkNotCapturing(const char *call);

/// Runs `work` now, or whenever the graph that `stream` captures is launched.
CUresult enqueue(CUstream stream, std::function<void()> work);

} // namespace mock

#define MOCK_TRY(call)                                                         \
  if (CUresult result = (call))                                                \
  return result

#endif // BQUANT_TEST_MOCK_CUDA_MOCK_H
