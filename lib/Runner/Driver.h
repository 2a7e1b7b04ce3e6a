//===- Driver.h - The CUDA driver, loaded at run time -----------*- C++ -*-===//

#ifndef BQUANT_LIB_RUNNER_DRIVER_H
#define BQUANT_LIB_RUNNER_DRIVER_H

#include "llvm/Support/Error.h"

#include <cuda.h>

namespace bquant {

// cuda.h's macros turn these into the versioned names of its ABI.
#define BQUANT_DRIVER_FUNCTIONS(X)                                             \
  X(cuInit)                                                                    \
  X(cuGetErrorString)                                                          \
  X(cuDeviceGet)                                                               \
  X(cuDeviceGetName)                                                           \
  X(cuDeviceGetAttribute)                                                      \
  X(cuDevicePrimaryCtxRetain)                                                  \
  X(cuCtxSetCurrent)                                                           \
  X(cuMemGetInfo)                                                              \
  X(cuMemAlloc)                                                                \
  X(cuMemFree)                                                                 \
  X(cuMemcpyHtoDAsync)                                                         \
  X(cuMemcpyDtoH)                                                              \
  X(cuMemcpyDtoDAsync)                                                         \
  X(cuMemsetD8Async)                                                           \
  X(cuStreamCreate)                                                            \
  X(cuStreamDestroy)                                                           \
  X(cuStreamQuery)                                                             \
  X(cuStreamBeginCapture)                                                      \
  X(cuStreamEndCapture)                                                        \
  X(cuGraphInstantiateWithFlags)                                               \
  X(cuGraphLaunch)                                                             \
  X(cuGraphDestroy)                                                            \
  X(cuGraphExecDestroy)                                                        \
  X(cuEventCreate)                                                             \
  X(cuEventDestroy)                                                            \
  X(cuEventRecord)

struct Driver {
  /// Loads and initializes it.
  static llvm::Expected<Driver> open();

  /// An error that says what failed while `doing` something, if anything did.
  llvm::Error check(CUresult result, const llvm::Twine &doing) const;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define BQUANT_DECLARE(name) decltype(&::name) name = nullptr;
  BQUANT_DRIVER_FUNCTIONS(BQUANT_DECLARE)
#undef BQUANT_DECLARE
  /// cuEventElapsedTime; its current version needs a driver of 12.8 or later.
  CUresult (*getElapsedTime)(float *, CUevent, CUevent) = nullptr;
};

} // namespace bquant

#endif // BQUANT_LIB_RUNNER_DRIVER_H
