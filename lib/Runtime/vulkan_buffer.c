/*===- vulkan_buffer.c - Buffers that have a device address ---------------===*/

/* NOLINTBEGIN: this is C, and follows C's conventions. */

#ifndef BQUANT_RUNTIME_VULKAN_DEVICE_H
#include "bquant/Runtime/vulkan_device.h"
#endif

#define FIND_IN_STREAM(name) ((PFN_##name)find(stream->instance, #name))
#define ON_DEVICE(name, ...) FIND_IN_STREAM(name)(stream->device, __VA_ARGS__)

/* Tries each type of memory that has `flags`; Vulkan lists the best first. */
static VkResult allocate_memory(PFN_vkGetInstanceProcAddr find,
                                const bquant_vulkan_stream *stream,
                                VkMemoryPropertyFlags flags,
                                bquant_vulkan_buffer *buffer) {
  VkPhysicalDeviceMemoryProperties all;
  VkMemoryRequirements needs;
  FIND_IN_STREAM(vkGetPhysicalDeviceMemoryProperties)(stream->physical_device,
                                                      &all);
  ON_DEVICE(vkGetBufferMemoryRequirements, buffer->handle, &needs);
  VkMemoryAllocateFlagsInfo addressed = {
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, NULL,
      VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (uint32_t type = 0; type < all.memoryTypeCount && result != VK_SUCCESS;
       ++type) {
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 &addressed, needs.size, type};
    if ((needs.memoryTypeBits >> type & 1) &&
        (all.memoryTypes[type].propertyFlags & flags) == flags &&
        needs.size <= all.memoryHeaps[all.memoryTypes[type].heapIndex].size)
      result = ON_DEVICE(vkAllocateMemory, &info, NULL, &buffer->memory);
  }
  return result;
}

VkResult bquant_create_vulkan_buffer(const bquant_vulkan_stream *stream,
                                     VkDeviceSize bytes,
                                     VkMemoryPropertyFlags needed,
                                     VkMemoryPropertyFlags wanted,
                                     bquant_vulkan_buffer *buffer) {
  PFN_vkGetInstanceProcAddr find;
  *buffer = (bquant_vulkan_buffer){0};
  if (bquant_open_vulkan(&find) != BQUANT_OK)
    return VK_ERROR_INITIALIZATION_FAILED;
  VkBufferCreateInfo info = {
      VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
               VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
               VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VkResult result = ON_DEVICE(vkCreateBuffer, &info, NULL, &buffer->handle);
  if (result == VK_SUCCESS &&
      allocate_memory(find, stream, needed | wanted, buffer) != VK_SUCCESS)
    result = allocate_memory(find, stream, needed, buffer);
  if (result == VK_SUCCESS)
    result = ON_DEVICE(vkBindBufferMemory, buffer->handle, buffer->memory, 0);
  if (result == VK_SUCCESS && (needed & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT))
    result = ON_DEVICE(vkMapMemory, buffer->memory, 0, VK_WHOLE_SIZE, 0,
                       &buffer->bytes);
  VkBufferDeviceAddressInfo place = {
      VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, buffer->handle};
  if (result == VK_SUCCESS)
    buffer->address = ON_DEVICE(vkGetBufferDeviceAddress, &place);
  else
    bquant_destroy_vulkan_buffer(stream, buffer);
  return result;
}

void bquant_destroy_vulkan_buffer(const bquant_vulkan_stream *stream,
                                  bquant_vulkan_buffer *buffer) {
  PFN_vkGetInstanceProcAddr find;
  if (!buffer->handle || bquant_open_vulkan(&find) != BQUANT_OK)
    return;
  ON_DEVICE(vkDestroyBuffer, buffer->handle, NULL);
  ON_DEVICE(vkFreeMemory, buffer->memory, NULL);
  *buffer = (bquant_vulkan_buffer){0};
}

/* NOLINTEND */
