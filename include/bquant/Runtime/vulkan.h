/*===- vulkan.h - The C interface of kernels for Vulkan -----------*- C -*-===*\
|*
|* In a library for Vulkan, a pointer to a buffer or to the workspace is a
|* VkDeviceAddress, `stream` points to a bquant_vulkan_stream, and the `device`
|* of a workspace query means nothing. A call records its kernels, each after a
|* barrier for what compute shaders and transfers wrote before. It changes the
|* command buffer's compute pipeline and push constants.
|*
|* bquant_library::unload destroys the pipelines on the stream's device. Call it
|* before that is destroyed, once all command buffers with calls have ended.
|*
\*===----------------------------------------------------------------------===*/

#ifndef BQUANT_RUNTIME_VULKAN_H
#define BQUANT_RUNTIME_VULKAN_H

/* NOLINTBEGIN: this is C, and follows C's conventions. */

#ifndef BQUANT_RUNTIME_ABI_H
#include "bquant/Runtime/abi.h"
#endif

#include <vulkan/vulkan_core.h>

typedef struct bquant_vulkan_stream {
  /* Of Vulkan 1.3 or later. */
  VkInstance instance;
  VkPhysicalDevice physical_device;
  /* It has the features of bquant_vulkan_features enabled. */
  VkDevice device;
  /* It is recording. Only a call needs it. */
  VkCommandBuffer command_buffer;
  /* Whether the device has cooperative matrices enabled, and those of bf16. */
  VkBool32 has_matrices, has_bf16;
} bquant_vulkan_stream;

/* What to create a device with: `core` starts the pNext chain, which points
   into this structure. An application may turn on more. */
typedef struct bquant_vulkan_features {
  VkPhysicalDeviceFeatures2 core;
  VkPhysicalDeviceVulkan11Features vulkan11;
  VkPhysicalDeviceVulkan12Features vulkan12;
  VkPhysicalDeviceVulkan13Features vulkan13;
  /* VkPhysicalDeviceCooperativeMatrixFeaturesKHR, which older headers lack. */
  struct {
    VkStructureType sType;
    void *pNext;
    VkBool32 cooperativeMatrix, cooperativeMatrixRobustBufferAccess;
  } matrices;
  /* The same for VkPhysicalDeviceShaderBfloat16FeaturesKHR. */
  struct {
    VkStructureType sType;
    void *pNext;
    VkBool32 shaderBFloat16Type, shaderBFloat16DotProduct,
        shaderBFloat16CooperativeMatrix;
  } bf16;
  uint32_t extension_count;
  const char *extensions[2];
} bquant_vulkan_features;

/* NOLINTEND */

#endif /* BQUANT_RUNTIME_VULKAN_H */
