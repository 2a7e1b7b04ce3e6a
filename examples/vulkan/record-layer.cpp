//===- record-layer.cpp - One layer of a GGUF model, through Vulkan -------===//
//
//   record-layer model.gguf blk.0.ffn_up.weight x.f32 y.f32
//
// The program owns the device and the command buffer, and the library records
// into that. For brevity all memory is visible to the host; an engine would
// stage its weights into the card's own.
//
//===----------------------------------------------------------------------===//

#include "shaders.h"

#include "../engine/Layer.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <vector>

static void check(VkResult result) {
  if (result < VK_SUCCESS)
    throw std::runtime_error("VkResult " + std::to_string(result));
}

static void check(bquant_status status) {
  if (status != BQUANT_OK)
    throw std::runtime_error(shaders_last_error());
}

namespace {
struct Buffer {
  VkBuffer handle = VK_NULL_HANDLE;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  void *address = nullptr;
  char *bytes = nullptr;
};

/// The first device, with a command buffer that is recording.
class Device {
public:
  Device();
  ~Device();
  Buffer allocate(size_t bytes);
  void submitAndWait();

  bquant_vulkan_stream stream = {};

private:
  uint32_t findComputeFamily() const;
  uint32_t findMemoryType(uint32_t allowed) const;

  VkQueue queue = VK_NULL_HANDLE;
  VkCommandPool pool = VK_NULL_HANDLE;
  std::vector<Buffer> buffers;
};
} // namespace

uint32_t Device::findComputeFamily() const {
  std::array<VkQueueFamilyProperties, 16> families = {};
  uint32_t count = families.size();
  vkGetPhysicalDeviceQueueFamilyProperties(stream.physical_device, &count,
                                           families.data());
  for (uint32_t i = 0; i < count; ++i)
    if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)
      return i;
  throw std::runtime_error("the device has no compute queue");
}

uint32_t Device::findMemoryType(uint32_t allowed) const {
  constexpr VkMemoryPropertyFlags kMapped =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
      VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(stream.physical_device, &memory);
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i)
    if ((allowed >> i & 1) &&
        (memory.memoryTypes[i].propertyFlags & kMapped) == kMapped)
      return i;
  throw std::runtime_error("the device has no memory that the host can see");
}

Device::Device() {
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo instance = {.sType =
                                       VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                   .pApplicationInfo = &application};
  check(vkCreateInstance(&instance, nullptr, &stream.instance));
  uint32_t count = 1;
  check(vkEnumeratePhysicalDevices(stream.instance, &count,
                                   &stream.physical_device));

  bquant_vulkan_features features;
  check(shaders_vulkan_features(stream.instance, stream.physical_device,
                                &features));
  stream.has_matrices = features.matrices.cooperativeMatrix;
  stream.has_bf16 = features.bf16.shaderBFloat16CooperativeMatrix;
  float priority = 1;
  uint32_t family = findComputeFamily();
  VkDeviceQueueCreateInfo queues = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
      .queueFamilyIndex = family,
      .queueCount = 1,
      .pQueuePriorities = &priority};
  VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &features.core,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queues,
                               .enabledExtensionCount =
                                   features.extension_count,
                               .ppEnabledExtensionNames = features.extensions};
  check(
      vkCreateDevice(stream.physical_device, &device, nullptr, &stream.device));
  vkGetDeviceQueue(stream.device, family, 0, &queue);

  VkCommandPoolCreateInfo poolInfo = {
      VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, family};
  check(vkCreateCommandPool(stream.device, &poolInfo, nullptr, &pool));
  VkCommandBufferAllocateInfo commands = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
      VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  check(vkAllocateCommandBuffers(stream.device, &commands,
                                 &stream.command_buffer));
  VkCommandBufferBeginInfo begin = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(vkBeginCommandBuffer(stream.command_buffer, &begin));
}

Device::~Device() {
  vkDestroyCommandPool(stream.device, pool, nullptr);
  shaders_library()->unload(shaders_library(), &stream);
  for (const Buffer &buffer : buffers) {
    vkDestroyBuffer(stream.device, buffer.handle, nullptr);
    vkFreeMemory(stream.device, buffer.memory, nullptr);
  }
  vkDestroyDevice(stream.device, nullptr);
  vkDestroyInstance(stream.instance, nullptr);
}

Buffer Device::allocate(size_t bytes) {
  if (bytes == 0)
    return {};
  Buffer &buffer = buffers.emplace_back();
  // Room to align the address as a workspace needs.
  constexpr size_t kAlignment = 256;
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = bytes + kAlignment,
                             .usage =
                                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                 VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  check(vkCreateBuffer(stream.device, &info, nullptr, &buffer.handle));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(stream.device, buffer.handle, &needs);
  VkMemoryAllocateFlagsInfo flags = {
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
      VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags,
                                 needs.size,
                                 findMemoryType(needs.memoryTypeBits)};
  check(vkAllocateMemory(stream.device, &memory, nullptr, &buffer.memory));
  check(vkBindBufferMemory(stream.device, buffer.handle, buffer.memory, 0));
  void *mapped = nullptr;
  check(
      vkMapMemory(stream.device, buffer.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
  VkBufferDeviceAddressInfo which = {
      VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer.handle};
  VkDeviceAddress start = vkGetBufferDeviceAddress(stream.device, &which),
                  skipped = -start % kAlignment;
  buffer.address = reinterpret_cast<void *>(start + skipped);
  buffer.bytes = static_cast<char *>(mapped) + skipped;
  return buffer;
}

void Device::submitAndWait() {
  VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                             VK_ACCESS_SHADER_WRITE_BIT,
                             VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(
      stream.command_buffer, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
      VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr, 0, nullptr);
  check(vkEndCommandBuffer(stream.command_buffer));
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .commandBufferCount = 1,
                       .pCommandBuffers = &stream.command_buffer};
  check(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
  check(vkQueueWaitIdle(queue));
}

static std::vector<char> runLayer(const std::string &model,
                                  const std::string &tensor,
                                  const std::string &input) {
  auto [layer, weights, x, bytes, tokens, workspaceBytes] =
      findLayer(shaders_library(), check, model, tensor, input);
  Device device;
  Buffer left = device.allocate(bytes[0]), right = device.allocate(bytes[1]),
         y = device.allocate(bytes[2]);
  std::ranges::copy(weights.first(bytes[0]), left.bytes);
  std::ranges::copy(x, right.bytes);
  std::array addresses = {left.address, right.address, y.address};
  check(layer->call(layer, addresses.data(), &tokens,
                    device.allocate(workspaceBytes).address, workspaceBytes,
                    /*flags=*/0, &device.stream));
  device.submitAndWait();
  return {y.bytes, y.bytes + bytes[2]};
}

int main(int argc, char **argv) try {
  if (argc != 5)
    throw std::runtime_error(
        "usage: record-layer MODEL.gguf TENSOR X.f32 Y.f32");
  std::vector<char> y = runLayer(argv[1], argv[2], argv[3]);
  if (!std::ofstream(argv[4], std::ios::binary)
           .write(y.data(), std::ssize(y))
           .flush())
    throw std::runtime_error(std::string("cannot write '") + argv[4] + "'");
  return 0;
} catch (const std::exception &error) {
  std::cerr << "record-layer: " << error.what() << '\n';
  return 1;
}
