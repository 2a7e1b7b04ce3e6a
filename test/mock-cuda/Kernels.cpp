//===- Kernels.cpp - The mock driver's libraries and launches -------------===//

#include "Mock.h"
#include "bquant/Sim/Simulator.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

using namespace mock;
using namespace bquant;

struct CUkern_st {
  CUlibrary library = nullptr;
  std::string name;
  size_t parameterCount = 0;
  /// By device, if it was raised.
  std::map<CUdevice, unsigned> sharedLimits;
};

struct CUlib_st {
  std::string ptx;
  std::unique_ptr<sim::Module> module;
  std::map<std::string, CUkern_st> kernels;
};

/// What a kernel takes, and what it takes when it overlaps the one before.
static constexpr double kMicroseconds = 20, kOverlappedMicroseconds = 10;

void mock::log(const std::string &line) {
  if (std::getenv("BQUANT_MOCK_LOG"))
    std::fprintf(stderr, "mock: %s\n", line.c_str());
}

/// What lies between `before` and the next `after`.
static std::optional<std::string_view>
findBetween(std::string_view text, const std::string &before, char after) {
  size_t start = text.find(before);
  if (start == std::string_view::npos)
    return std::nullopt;
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(after));
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *,
                           void **, unsigned, CUlibraryOption *, void **,
                           unsigned) {
  MOCK_TRY(checkNotCapturing("cuLibraryLoadData"));
  std::string text = static_cast<const char *>(code), error;
  if (text.starts_with("\177ELF")) {
    log("refuse a cubin");
    const char *number = std::getenv("BQUANT_MOCK_CUBIN_ERROR");
    return number ? static_cast<CUresult>(std::atoi(number))
                  : CUDA_ERROR_INVALID_IMAGE;
  }
  std::unique_ptr<sim::Module> module = sim::Module::load(text, error);
  if (!module)
    return refuse(CUDA_ERROR_INVALID_PTX, error);
  *library = new CUlib_st{text, std::move(module)};
  return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library) {
  delete library;
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library,
                            const char *name) {
  std::optional<std::string_view> parameters =
      findBetween(library->ptx, ".entry " + std::string(name) + "(", ')');
  if (!parameters)
    return refuse(CUDA_ERROR_NOT_FOUND, std::string("no kernel ") + name);
  size_t count =
      parameters->empty() ? 0 : 1 + std::ranges::count(*parameters, ',');
  *kernel = &library->kernels.try_emplace(name, CUkern_st{library, name, count})
                 .first->second;
  return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
  CUcontext context = nullptr;
  MOCK_TRY(cuStreamGetCtx(nullptr, &context));
  std::string target(*findBetween(kernel->library->ptx, ".target sm_", '\n'));
  int needed = std::atoi(target.c_str());
  if (target.ends_with('a') ? context->capability != needed
                            : context->capability < needed)
    return refuse(CUDA_ERROR_INVALID_PTX, "this card cannot run sm_" + target);
  log("load " + kernel->name + " for sm_" + target + " on card " +
      std::to_string(context->ordinal));
  *function = reinterpret_cast<CUfunction>(kernel);
  return CUDA_SUCCESS;
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value,
                              CUkernel kernel, CUdevice device) {
  if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT &&
      value <= 100)
    return CUDA_SUCCESS;
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
      value > getDriver().cards.at(device).getSharedLimit())
    return refuse(CUDA_ERROR_INVALID_VALUE, "a bad attribute of a kernel");
  kernel->sharedLimits[device] = value;
  return CUDA_SUCCESS;
}

static void run(CUkernel kernel, sim::LaunchConfig config, bool overlaps) {
  Driver &driver = getDriver();
  for (auto [address, bytes] : driver.allocations)
    config.ranges.push_back(
        {"an allocation", reinterpret_cast<void *>(address), bytes});
  // A program that allocates nothing here passes host arrays.
  if (config.ranges.empty())
    config.ranges.push_back(
        {"the host", reinterpret_cast<void *>(4096), uint64_t{1} << 56});
  driver.microseconds += overlaps ? kOverlappedMicroseconds : kMicroseconds;
  if (const char *each = std::getenv("BQUANT_MOCK_THREAD_US"))
    driver.microseconds += std::atof(each) * config.threads;
  auto countReleases = [&] {
    const sim::Statistics &all = kernel->library->module->getStatistics();
    auto found = all.find("griddepcontrol.launch_dependents");
    return found == all.end() ? 0 : found->second.executed;
  };
  uint64_t releases = countReleases();
  if (std::getenv("BQUANT_MOCK_HANG"))
    driver.state = CUDA_ERROR_NOT_READY;
  else if (auto fault = kernel->library->module->launch(config))
    driver.state = refuse(CUDA_ERROR_ILLEGAL_ADDRESS, *fault);
  driver.hasReleased = countReleases() > releases;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                          void **parameters, void **) {
  auto *kernel = reinterpret_cast<CUkernel>(function);
  CUcontext context = nullptr;
  MOCK_TRY(cuStreamGetCtx(config->hStream, &context));
  auto limit = kernel->sharedLimits.find(context->ordinal);
  if (config->sharedMemBytes >
      (limit == kernel->sharedLimits.end() ? 48 * 1024 : limit->second))
    return refuse(CUDA_ERROR_INVALID_VALUE, "too much shared memory");
  if (!config->gridDimX || config->gridDimY != 1 || config->gridDimZ != 1 ||
      config->blockDimY != 1 || config->blockDimZ != 1)
    return refuse(CUDA_ERROR_INVALID_VALUE, "a bad grid");
  bool overlaps = false;
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    const CUlaunchAttribute &attribute = config->attrs[i];
    if (attribute.id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION ||
        context->capability < 90)
      return refuse(CUDA_ERROR_NOT_SUPPORTED, "a bad attribute of a launch");
    overlaps = attribute.value.programmaticStreamSerializationAllowed;
  }

  sim::LaunchConfig launch{kernel->name, config->gridDimX, config->blockDimX,
                           config->sharedMemBytes};
  for (size_t i = 0; i < kernel->parameterCount; ++i)
    launch.parameters.push_back(*static_cast<uint64_t *>(parameters[i]));
  log((overlaps ? "overlap " : "launch ") + kernel->name);
  return enqueue(config->hStream, [=] { run(kernel, launch, overlaps); });
}
