/*===- vulkan_device.h - A Vulkan device, and its buffers ---------*- C -*-===*/

#ifndef BQUANT_RUNTIME_VULKAN_DEVICE_H
#define BQUANT_RUNTIME_VULKAN_DEVICE_H

/* NOLINTBEGIN: this is C, and follows C's conventions. */

#ifndef BQUANT_RUNTIME_LAUNCHER_H
#include "bquant/Runtime/launcher.h"
#endif
#ifndef BQUANT_RUNTIME_VULKAN_H
#include "bquant/Runtime/vulkan.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A larger device is taken to have this many, which bounds any workspace. */
enum { BQUANT_MOST_VULKAN_SMS = 192 };

typedef struct bquant_vulkan_device {
  VkPhysicalDeviceProperties properties;
  /* Or what takes their place; a guess if the driver does not tell. */
  int sm_count;
  VkBool32 has_f64, has_matrices, has_bf16, varies_subgroups;
} bquant_vulkan_device;

/* Opens the loader, and gives its vkGetInstanceProcAddr. */
BQUANT_PRIVATE bquant_status
bquant_open_vulkan(PFN_vkGetInstanceProcAddr *find);

/* Fails, and names the first thing it lacks, unless the device runs `vulkan`.
 */
BQUANT_PRIVATE bquant_status bquant_describe_vulkan(
    VkInstance instance, VkPhysicalDevice handle, bquant_vulkan_device *device);

/* Whether the device, with the matrices that `stream` says it has enabled, can
   run such an image. */
BQUANT_PRIVATE int bquant_vulkan_meets(const bquant_vulkan_stream *stream,
                                       const bquant_vulkan_device *device,
                                       const bquant_vulkan_needs *needs,
                                       int64_t shared_bytes);

BQUANT_PRIVATE bquant_status
bquant_choose_vulkan_features(VkInstance instance, VkPhysicalDevice handle,
                              bquant_vulkan_features *features);

typedef struct bquant_vulkan_buffer {
  VkBuffer handle;
  VkDeviceMemory memory;
  VkDeviceAddress address;
  /* Null unless the host can see it. */
  void *bytes;
} bquant_vulkan_buffer;

/* Its memory has the `needed` properties, and the `wanted` ones if any has. */
BQUANT_PRIVATE VkResult bquant_create_vulkan_buffer(
    const bquant_vulkan_stream *stream, VkDeviceSize bytes,
    VkMemoryPropertyFlags needed, VkMemoryPropertyFlags wanted,
    bquant_vulkan_buffer *buffer);
/* Takes one of zeros too, and leaves such. */
BQUANT_PRIVATE void
bquant_destroy_vulkan_buffer(const bquant_vulkan_stream *stream,
                             bquant_vulkan_buffer *buffer);

/* Destroys the pipelines on one device. */
BQUANT_PRIVATE void bquant_vulkan_unload_library(const bquant_library *library,
                                                 void *stream);

#ifdef __cplusplus
}
#endif

/* NOLINTEND */

#endif /* BQUANT_RUNTIME_VULKAN_DEVICE_H */
