//===- VulkanQueue.cpp - A compute queue of a Vulkan device ---------------===//

#include "Queue.h"
#include "bquant/Runtime/VulkanTargets.h"
#include "bquant/Runtime/vulkan_device.h"
#include "llvm/Support/FormatVariadic.h"
#include <chrono>
#include <cstring>

using namespace llvm;

namespace bquant {

// clang-format off
#define VULKAN_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers) X(vkBeginCommandBuffer) \
  X(vkCmdCopyBuffer) X(vkCmdFillBuffer) \
  X(vkCmdPipelineBarrier) X(vkCmdResetQueryPool) \
  X(vkCmdWriteTimestamp) X(vkCreateCommandPool) \
  X(vkCreateDevice) X(vkCreateFence) \
  X(vkCreateQueryPool) X(vkDestroyCommandPool) \
  X(vkDestroyDevice) X(vkDestroyFence) \
  X(vkDestroyInstance) X(vkDestroyQueryPool) \
  X(vkEndCommandBuffer) X(vkEnumeratePhysicalDevices) \
  X(vkGetDeviceQueue) X(vkGetPhysicalDeviceMemoryProperties) \
  X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceQueueFamilyProperties) \
  X(vkGetQueryPoolResults) X(vkQueueSubmit) \
  X(vkResetFences) X(vkWaitForFences)
// clang-format on

#define CALL(name, ...) check(name(__VA_ARGS__), #name)

static Error check(VkResult result, const Twine &doing) {
  if (result == VK_SUCCESS)
    return Error::success();
  bool lacksMemory = result == VK_ERROR_OUT_OF_DEVICE_MEMORY ||
                     result == VK_ERROR_OUT_OF_HOST_MEMORY;
  return createStringError(
      doing + ": " +
      (lacksMemory ? Twine("out of memory") : "VkResult " + Twine(result)));
}

static Error getLastError() {
  return createStringError(Twine(bquant_last_error()));
}

namespace {
/// Work is recorded in one command buffer, which `wait` submits.
class VulkanQueue final : public Queue {
public:
  explicit VulkanQueue(double timeout) : timeout(timeout) {}
  ~VulkanQueue() override;

  Error start();

  Expected<Address> allocate(int64_t bytes) override;
  Error release(Address address) override;
  Expected<int64_t> countFreeBytes() override;

  Error fill(Address address, int64_t bytes) override;
  Error upload(Address to, const uint8_t *from, int64_t bytes) override;
  Error copy(Address to, Address from, int64_t bytes) override;
  Error download(uint8_t *to, Address from, int64_t bytes) override;

  void *getStream() override { return &stream; }
  /// A call then compiles only the kernels that it needs.
  bquant_status load(const bquant_function &) override { return BQUANT_OK; }
  Expected<Work> capture(const Work &work) override { return work; }
  Expected<double> measure(const Work &work) override;
  Error wait() override;

private:
  struct Buffer : bquant_vulkan_buffer {
    int64_t size = 0;
  };
  using Place = std::pair<VkBuffer, VkDeviceSize>;

  static constexpr int64_t kStagingBytes = 16 << 20;

  Error createInstance();
  Error chooseDevice();
  Error createDevice();
  Error beginCommands();
  Error createBuffer(int64_t bytes, VkMemoryPropertyFlags flags,
                     Buffer &buffer);
  Place locate(Address address) const;
  /// Orders all that came before, ahead of any transfer and of the host.
  void addBarrier();
  Error warmUp(const Work &work);
  void transfer(Place to, Place from, int64_t bytes);

#define DECLARE(name) PFN_##name name = nullptr;
  VULKAN_FUNCTIONS(DECLARE)
#undef DECLARE

  double timeout;
  bquant_vulkan_stream stream = {};
  bquant_vulkan_device device = {};
  VkPhysicalDeviceMemoryProperties memory = {};
  int64_t largestBuffer = 0;
  bool hasTimestamps = false;
  VkQueue queue = VK_NULL_HANDLE;
  VkCommandPool pool = VK_NULL_HANDLE;
  VkFence fence = VK_NULL_HANDLE;
  VkQueryPool timestamps = VK_NULL_HANDLE;
  std::map<Address, Buffer> buffers;
  Buffer staging = {};
  std::chrono::steady_clock::time_point lastMeasured;
};
} // namespace

Error VulkanQueue::createInstance() {
  PFN_vkGetInstanceProcAddr find = nullptr;
  if (bquant_open_vulkan(&find) != BQUANT_OK)
    return getLastError();
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .pApplicationName = "bquant",
                                   .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  VkResult result = reinterpret_cast<PFN_vkCreateInstance>(
      find(nullptr, "vkCreateInstance"))(&info, nullptr, &stream.instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    return createStringError("there is no Vulkan driver");
  TRY(check(result, "vkCreateInstance"));
#define FIND(name)                                                             \
  name = reinterpret_cast<PFN_##name>(find(stream.instance, #name));
  VULKAN_FUNCTIONS(FIND)
#undef FIND
  return Error::success();
}

/// The first that can run kernels, but a card before any other kind.
Error VulkanQueue::chooseDevice() {
  uint32_t count = 0;
  // The loader fails here if no driver has a device.
  if (vkEnumeratePhysicalDevices(stream.instance, &count, nullptr) !=
          VK_SUCCESS ||
      count == 0)
    return createStringError("there is no Vulkan device");
  std::vector<VkPhysicalDevice> handles(count);
  TRY(CALL(vkEnumeratePhysicalDevices, stream.instance, &count,
           handles.data()));
  auto getRank = [](const bquant_vulkan_device &it) {
    return std::pair(it.properties.deviceType ==
                         VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                     it.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU);
  };
  for (VkPhysicalDevice handle : handles) {
    bquant_vulkan_device own;
    if (bquant_describe_vulkan(stream.instance, handle, &own) == BQUANT_OK &&
        (!stream.physical_device || getRank(own) > getRank(device))) {
      stream.physical_device = handle;
      device = own;
    }
  }
  if (!stream.physical_device)
    return getLastError();

  properties.name = device.properties.deviceName;
  stream.has_matrices = device.has_matrices;
  stream.has_bf16 = device.has_bf16;
  for (const VulkanTarget &target : kVulkanTargets)
    if (bquant_vulkan_meets(&stream, &device, &target.needs,
                            target.sharedBytes))
      properties.targets.emplace_back(target.name);
  properties.target = properties.targets.front();
  // Vulkan does not tell, and no card's cache is much larger.
  cacheBytes =
      device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU
          ? 64 << 20
          : 8 << 20;

  VkPhysicalDeviceVulkan13Properties vulkan13 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties vulkan11 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &vulkan13};
  VkPhysicalDeviceProperties2 all = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &vulkan11};
  vkGetPhysicalDeviceProperties2(stream.physical_device, &all);
  largestBuffer = static_cast<int64_t>(std::min<VkDeviceSize>(
                      {vulkan11.maxMemoryAllocationSize, vulkan13.maxBufferSize,
                       INT64_MAX})) &
                  -4;
  vkGetPhysicalDeviceMemoryProperties(stream.physical_device, &memory);
  return Error::success();
}

Error VulkanQueue::createDevice() {
  uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(stream.physical_device, &count,
                                           nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(stream.physical_device, &count,
                                           families.data());
  // One that does no graphics has the least to wait for at a barrier.
  auto found = std::ranges::max_element(
      families, {}, [](const VkQueueFamilyProperties &it) {
        return std::pair(it.queueFlags & VK_QUEUE_COMPUTE_BIT,
                         !(it.queueFlags & VK_QUEUE_GRAPHICS_BIT));
      });
  auto family = static_cast<uint32_t>(found - families.begin());
  hasTimestamps = found->timestampValidBits != 0;

  bquant_vulkan_features features;
  if (bquant_choose_vulkan_features(stream.instance, stream.physical_device,
                                    &features) != BQUANT_OK)
    return getLastError();
  float priority = 1;
  VkDeviceQueueCreateInfo queues = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
      .queueFamilyIndex = family,
      .queueCount = 1,
      .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &features.core,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queues,
                             .enabledExtensionCount = features.extension_count,
                             .ppEnabledExtensionNames = features.extensions};
  TRY(CALL(vkCreateDevice, stream.physical_device, &info, nullptr,
           &stream.device));
  vkGetDeviceQueue(stream.device, family, 0, &queue);
  VkCommandPoolCreateInfo poolInfo = {
      VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
      VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
  return CALL(vkCreateCommandPool, stream.device, &poolInfo, nullptr, &pool);
}

Error VulkanQueue::start() {
  TRY(createInstance());
  TRY(chooseDevice());
  TRY(createDevice());
  VkCommandBufferAllocateInfo commands = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
      VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  VkFenceCreateInfo fenceInfo = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  VkQueryPoolCreateInfo queries = {.sType =
                                       VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = 2};
  TRY(CALL(vkAllocateCommandBuffers, stream.device, &commands,
           &stream.command_buffer));
  TRY(CALL(vkCreateFence, stream.device, &fenceInfo, nullptr, &fence));
  TRY(CALL(vkCreateQueryPool, stream.device, &queries, nullptr, &timestamps));
  TRY(createBuffer(kStagingBytes,
                   VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                       VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                   staging));

  return beginCommands();
}

VulkanQueue::~VulkanQueue() {
  if (isLost || !stream.instance)
    return;
  if (stream.device) {
    bquant_destroy_vulkan_buffer(&stream, &staging);
    vkDestroyQueryPool(stream.device, timestamps, nullptr);
    vkDestroyFence(stream.device, fence, nullptr);
    vkDestroyCommandPool(stream.device, pool, nullptr);
    vkDestroyDevice(stream.device, nullptr);
  }
  vkDestroyInstance(stream.instance, nullptr);
}

Error VulkanQueue::beginCommands() {
  VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                   nullptr,
                                   VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  return CALL(vkBeginCommandBuffer, stream.command_buffer, &info);
}

Error VulkanQueue::wait() {
  addBarrier();
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .commandBufferCount = 1,
                       .pCommandBuffers = &stream.command_buffer};
  isLost = true;
  TRY(CALL(vkEndCommandBuffer, stream.command_buffer));
  TRY(CALL(vkQueueSubmit, queue, 1, &info, fence));
  VkResult result =
      vkWaitForFences(stream.device, 1, &fence, VK_TRUE,
                      static_cast<uint64_t>(std::min(timeout * 1e9, 1e18)));
  if (result == VK_TIMEOUT)
    return createStringError(
        formatv("the card has not finished after {0:f1} s", timeout));
  TRY(check(result, "a kernel failed"));
  TRY(CALL(vkResetFences, stream.device, 1, &fence));
  TRY(beginCommands());
  isLost = false;
  return Error::success();
}

/// Unlike a CUDA context, a Vulkan device lets an idle card lower its clocks.
Error VulkanQueue::warmUp(const Work &work) {
  using namespace std::chrono_literals;
  auto now = std::chrono::steady_clock::now;
  if (now() - lastMeasured < 300ms)
    return Error::success();
  for (auto end = now() + 400ms; now() < end;) {
    TRY(work());
    TRY(wait());
  }
  return Error::success();
}

Expected<double> VulkanQueue::measure(const Work &work) {
  if (!hasTimestamps)
    return createStringError(properties.name + " has no timestamps");
  TRY(warmUp(work));
  std::array<uint64_t, 2> ticks = {};
  vkCmdResetQueryPool(stream.command_buffer, timestamps, 0, ticks.size());
  vkCmdWriteTimestamp(stream.command_buffer,
                      VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 0);
  TRY(work());
  vkCmdWriteTimestamp(stream.command_buffer,
                      VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 1);
  TRY(wait());
  lastMeasured = std::chrono::steady_clock::now();
  TRY(CALL(vkGetQueryPoolResults, stream.device, timestamps, 0, ticks.size(),
           sizeof ticks, ticks.data(), sizeof ticks[0],
           VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
  return static_cast<double>(ticks[1] - ticks[0]) *
         device.properties.limits.timestampPeriod / 1e3;
}

Error VulkanQueue::createBuffer(int64_t bytes, VkMemoryPropertyFlags flags,
                                Buffer &buffer) {
  if (bytes > largestBuffer)
    return createStringError(
        formatv("a buffer needs {0} bytes, but one on {1} has at most {2}",
                bytes, properties.name, largestBuffer));
  buffer.size = bytes;
  // A fill takes whole words.
  return check(bquant_create_vulkan_buffer(&stream, alignTo(bytes, 4), flags,
                                           /*wanted=*/0, &buffer),
               formatv("allocating {0} bytes on the card", bytes));
}

Expected<Queue::Address> VulkanQueue::allocate(int64_t bytes) {
  Buffer buffer = {};
  TRY(createBuffer(bytes, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, buffer));
  buffers.emplace(buffer.address, buffer);
  return buffer.address;
}

Error VulkanQueue::release(Address address) {
  TRY(wait());
  bquant_destroy_vulkan_buffer(&stream, &buffers.extract(address).mapped());
  return Error::success();
}

/// What one buffer could still take.
Expected<int64_t> VulkanQueue::countFreeBytes() {
  int64_t free = 0;
  for (const VkMemoryHeap &heap :
       ArrayRef(memory.memoryHeaps, memory.memoryHeapCount))
    if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
      free = std::max(free, static_cast<int64_t>(heap.size));
  for (const Buffer &buffer : make_second_range(buffers))
    free -= buffer.size;
  return std::clamp<int64_t>(free, 0, largestBuffer);
}

auto VulkanQueue::locate(Address address) const -> Place {
  const auto &[start, buffer] = *std::prev(buffers.upper_bound(address));
  return {buffer.handle, address - start};
}

void VulkanQueue::addBarrier() {
  VkMemoryBarrier barrier = {
      VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
      VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT |
          VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(
      stream.command_buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
      VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
      &barrier, 0, nullptr, 0, nullptr);
}

void VulkanQueue::transfer(Place to, Place from, int64_t bytes) {
  VkBufferCopy region = {from.second, to.second,
                         static_cast<VkDeviceSize>(bytes)};
  addBarrier();
  vkCmdCopyBuffer(stream.command_buffer, from.first, to.first, 1, &region);
}

Error VulkanQueue::fill(Address address, int64_t bytes) {
  auto [buffer, offset] = locate(address);
  addBarrier();
  vkCmdFillBuffer(stream.command_buffer, buffer, offset, alignTo(bytes, 4),
                  kPoison * 0x01010101U);
  return Error::success();
}

Error VulkanQueue::copy(Address to, Address from, int64_t bytes) {
  transfer(locate(to), locate(from), bytes);
  return Error::success();
}

Error VulkanQueue::upload(Address to, const uint8_t *from, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += kStagingBytes) {
    int64_t count = std::min(bytes - done, kStagingBytes);
    std::memcpy(staging.bytes, from + done, count);
    transfer(locate(to + done), {staging.handle, 0}, count);
    TRY(wait());
  }
  return Error::success();
}

Error VulkanQueue::download(uint8_t *to, Address from, int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += kStagingBytes) {
    int64_t count = std::min(bytes - done, kStagingBytes);
    transfer({staging.handle, 0}, locate(from + done), count);
    TRY(wait());
    std::memcpy(to + done, staging.bytes, count);
  }
  return Error::success();
}

Expected<std::unique_ptr<Queue>> openVulkanQueue(double timeoutSeconds) {
  auto queue = std::make_unique<VulkanQueue>(timeoutSeconds);
  TRY(queue->start());
  return queue;
}

} // namespace bquant
