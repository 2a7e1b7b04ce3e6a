//===- Devices.cpp - The mock driver's cards, contexts and memory ---------===//

#include "Mock.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>

using namespace mock;

static thread_local std::vector<CUcontext> contextStack;

Driver &mock::getDriver() {
  static Driver driver;
  return driver;
}

CUcontext mock::getCurrentContext() {
  return contextStack.empty() ? nullptr : contextStack.back();
}

CUresult mock::refuse(CUresult result, const std::string &why) {
  std::fprintf(stderr, "mock: %s\n", why.c_str());
  return result;
}

int CUctx_st::getSharedLimit() const {
  bool isLarge = capability >= 90 && capability < 120;
  return 1024 * (capability == 80 ? 163 : isLarge ? 227 : 99);
}

CUresult cuInit(unsigned) {
  Driver &driver = getDriver();
  std::scoped_lock lock(driver.lock);
  const char *cards = std::getenv("BQUANT_MOCK_CARDS");
  std::istringstream list(cards ? cards : "90");
  if (driver.cards.empty())
    for (int capability = 0; list >> capability; list.ignore())
      driver.cards.push_back(
          {static_cast<int>(driver.cards.size()), capability});
  return driver.cards.empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text) {
  static thread_local std::string last;
  last = "mock error " + std::to_string(result);
  *text = last.c_str();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  *count = static_cast<int>(getDriver().cards.size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < std::ssize(getDriver().cards)
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice) {
  std::snprintf(name, length, "Mock card");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  const CUctx_st &card = getDriver().cards.at(device);
  // The memory is an H100's.
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, card.capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, card.capability % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 2 + device},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
       card.getSharedLimit()},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2619000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 1 << 16}};
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  *context = &getDriver().cards.at(device);
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  if (!contextStack.empty())
    contextStack.pop_back();
  return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  contextStack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  MOCK_TRY(cuStreamGetCtx(nullptr, context));
  contextStack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  CUcontext context = nullptr;
  MOCK_TRY(cuStreamGetCtx(nullptr, &context));
  *device = context->ordinal;
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  *free = *total = size_t{1} << 30;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  MOCK_TRY(checkNotCapturing("cuMemAlloc"));
  void *memory = nullptr;
  if (!bytes || !getCurrentContext())
    return refuse(CUDA_ERROR_INVALID_VALUE, "no bytes, or no context");
  if (posix_memalign(&memory, 256, bytes))
    return CUDA_ERROR_OUT_OF_MEMORY;
  std::scoped_lock lock(getDriver().lock);
  *address = reinterpret_cast<CUdeviceptr>(memory);
  getDriver().allocations[*address] = bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  MOCK_TRY(checkNotCapturing("cuMemFree"));
  std::scoped_lock lock(getDriver().lock);
  if (!getDriver().allocations.erase(address))
    return refuse(CUDA_ERROR_INVALID_VALUE, "freeing what is not allocated");
  std::free(reinterpret_cast<void *>(address));
  return CUDA_SUCCESS;
}

static CUresult checkAllocated(CUdeviceptr address, size_t bytes) {
  std::scoped_lock lock(getDriver().lock);
  for (auto [start, length] : getDriver().allocations)
    if (start <= address && address + bytes <= start + length)
      return CUDA_SUCCESS;
  return refuse(CUDA_ERROR_INVALID_VALUE, "bytes outside any allocation");
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes,
                           CUstream stream) {
  MOCK_TRY(checkAllocated(to, bytes));
  return enqueue(
      stream, [=] { std::memcpy(reinterpret_cast<void *>(to), from, bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  MOCK_TRY(checkAllocated(from, bytes));
  return cuMemcpyHtoDAsync(to, reinterpret_cast<void *>(from), bytes, stream);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  MOCK_TRY(checkAllocated(from, bytes));
  MOCK_TRY(cuStreamSynchronize(nullptr));
  std::memcpy(to, reinterpret_cast<void *>(from), bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes,
                         CUstream stream) {
  MOCK_TRY(checkAllocated(to, bytes));
  log("memset");
  return enqueue(stream, [=] {
    std::memset(reinterpret_cast<void *>(to), value, bytes);
    getDriver().hasReleased = false;
  });
}
