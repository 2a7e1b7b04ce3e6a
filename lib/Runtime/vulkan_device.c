/*===- vulkan_device.c - What a Vulkan device can run ---------------------===*/

/* NOLINTBEGIN: this is C, and follows C's conventions. */

#ifndef BQUANT_RUNTIME_VULKAN_DEVICE_H
#include "bquant/Runtime/vulkan_device.h"
#endif

#include <dlfcn.h>
#include <stdlib.h>

/* From two extensions that older headers lack. */
#define MATRIX_EXTENSION "VK_KHR_cooperative_matrix"
#define BF16_EXTENSION "VK_KHR_shader_bfloat16"
enum {
  MATRIX_FEATURES = 1000506000,
  MATRIX_PROPERTIES = 1000506001,
  BF16_FEATURES = 1000141000,
  COMPONENT_F16 = 0,
  COMPONENT_F32 = 1,
  COMPONENT_SINT8 = 3,
  COMPONENT_SINT32 = 5,
  COMPONENT_BF16 = 1000141000,
  SCOPE_SUBGROUP = 3
};

typedef struct {
  VkStructureType sType;
  void *pNext;
  uint32_t rows, columns, depth, types[4];
  VkBool32 saturates;
  uint32_t scope;
} matrix_shape;

typedef VkResult (*PFN_vkGetPhysicalDeviceCooperativeMatrixShapes)(
    VkPhysicalDevice, uint32_t *, matrix_shape *);

bquant_status bquant_open_vulkan(PFN_vkGetInstanceProcAddr *find) {
  void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
  if (loader && (*(void **)find = dlsym(loader, "vkGetInstanceProcAddr")))
    return BQUANT_OK;
  return bquant_fail(BQUANT_VULKAN_ERROR, "there is no Vulkan loader: %s",
                     dlerror());
}

#define QUERY(name, ...)                                                       \
  ((PFN_##name)find(instance, #name))(handle, __VA_ARGS__)

static int has_extension(PFN_vkGetInstanceProcAddr find, VkInstance instance,
                         VkPhysicalDevice handle, const char *name) {
  uint32_t count = 0;
  int found = 0;
  QUERY(vkEnumerateDeviceExtensionProperties, NULL, &count, NULL);
  VkExtensionProperties *all = calloc(count, sizeof *all);
  if (all && QUERY(vkEnumerateDeviceExtensionProperties, NULL, &count, all) ==
                 VK_SUCCESS)
    while (count--)
      found |= strcmp(all[count].extensionName, name) == 0;
  free(all);
  return found;
}

#define NEEDED_FEATURES(X)                                                     \
  X(core.features, shaderInt16)                                                \
  X(core.features, shaderInt64)                                                \
  X(vulkan11, storageBuffer16BitAccess)                                        \
  X(vulkan12, storageBuffer8BitAccess)                                         \
  X(vulkan12, shaderInt8)                                                      \
  X(vulkan12, bufferDeviceAddress)                                             \
  X(vulkan12, vulkanMemoryModel)                                               \
  X(vulkan13, computeFullSubgroups)                                            \
  X(vulkan13, subgroupSizeControl)                                             \
  X(vulkan13, shaderIntegerDotProduct)

/* Turns all features off. */
static void chain_features(bquant_vulkan_features *features, int has_matrices,
                           int has_bf16) {
  has_bf16 = has_bf16 && has_matrices;
  *features = (bquant_vulkan_features){
      {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features->vulkan11},
      {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
       &features->vulkan12},
      {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
       &features->vulkan13},
      {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
       has_matrices ? &features->matrices : NULL},
      {(VkStructureType)MATRIX_FEATURES, has_bf16 ? &features->bf16 : NULL},
      {(VkStructureType)BF16_FEATURES},
      (has_matrices != 0) + has_bf16,
      {MATRIX_EXTENSION, BF16_EXTENSION}};
}

static int count_sms(PFN_vkGetInstanceProcAddr find, VkInstance instance,
                     VkPhysicalDevice handle, VkPhysicalDeviceType type) {
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  VkPhysicalDeviceProperties2 all = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  if (has_extension(find, instance, handle,
                    VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
    all.pNext = &nvidia;
  else if (has_extension(find, instance, handle,
                         VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME))
    all.pNext = &amd;
  else
    return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 64 : 8;
  QUERY(vkGetPhysicalDeviceProperties2, &all);
  uint32_t count = nvidia.shaderSMCount + amd.activeComputeUnitCount;
  return count < BQUANT_MOST_VULKAN_SMS ? (int)count : BQUANT_MOST_VULKAN_SMS;
}

bquant_status bquant_describe_vulkan(VkInstance instance,
                                     VkPhysicalDevice handle,
                                     bquant_vulkan_device *device) {
  PFN_vkGetInstanceProcAddr find;
  BQUANT_TRY(bquant_open_vulkan(&find));
  QUERY(vkGetPhysicalDeviceProperties, &device->properties);
#define REQUIRE(holds, what)                                                   \
  if (!(holds))                                                                \
  return bquant_fail(BQUANT_UNSUPPORTED_DEVICE, "%s lacks " what,              \
                     device->properties.deviceName)
  REQUIRE(device->properties.apiVersion >= VK_API_VERSION_1_3, "Vulkan 1.3");

  bquant_vulkan_features has;
  chain_features(&has, has_extension(find, instance, handle, MATRIX_EXTENSION),
                 has_extension(find, instance, handle, BF16_EXTENSION));
  QUERY(vkGetPhysicalDeviceFeatures2, &has.core);
#define REQUIRE_FEATURE(group, name) REQUIRE(has.group.name, #name);
  NEEDED_FEATURES(REQUIRE_FEATURE)

  VkPhysicalDeviceVulkan13Properties vulkan13 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties vulkan12 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, &vulkan13};
  VkPhysicalDeviceVulkan11Properties vulkan11 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &vulkan12};
  VkPhysicalDeviceProperties2 all = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &vulkan11};
  QUERY(vkGetPhysicalDeviceProperties2, &all);
  REQUIRE(vulkan11.subgroupSupportedOperations &
              VK_SUBGROUP_FEATURE_SHUFFLE_BIT,
          "subgroup shuffles");
  REQUIRE(vulkan13.minSubgroupSize >= 8 && vulkan13.maxSubgroupSize <= 64,
          "subgroups of 8 to 64 lanes");
  REQUIRE(vulkan12.shaderRoundingModeRTEFloat32,
          "shaderRoundingModeRTEFloat32");
  REQUIRE(vulkan12.shaderSignedZeroInfNanPreserveFloat32,
          "shaderSignedZeroInfNanPreserveFloat32");
  REQUIRE(all.properties.limits.maxComputeWorkGroupInvocations >= 512 &&
              all.properties.limits.maxComputeWorkGroupSize[0] >= 512,
          "workgroups of 512 threads");
  REQUIRE(all.properties.limits.maxComputeSharedMemorySize >= 32 << 10,
          "32 KiB of shared memory");
#undef REQUIRE
  device->sm_count =
      count_sms(find, instance, handle, all.properties.deviceType);
  device->varies_subgroups =
      vulkan13.minSubgroupSize != vulkan13.maxSubgroupSize;
  device->has_f64 = has.core.features.shaderFloat64;
  device->has_matrices =
      has.matrices.cooperativeMatrix && has.vulkan12.shaderFloat16;
  device->has_bf16 = device->has_matrices && has.bf16.shaderBFloat16Type &&
                     has.bf16.shaderBFloat16CooperativeMatrix;
  return BQUANT_OK;
}

static int has_shape(PFN_vkGetInstanceProcAddr find, VkInstance instance,
                     VkPhysicalDevice handle, bquant_matrix_shape wanted,
                     uint32_t operand) {
  uint32_t sum = operand == COMPONENT_SINT8 ? COMPONENT_SINT32 : COMPONENT_F32,
           types[] = {operand, operand, sum, sum};
  PFN_vkGetPhysicalDeviceCooperativeMatrixShapes list =
      (PFN_vkGetPhysicalDeviceCooperativeMatrixShapes)find(
          instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  uint32_t count = 0;
  int found = 0;
  list(handle, &count, NULL);
  matrix_shape *all = calloc(count, sizeof *all);
  for (uint32_t i = 0; all && i < count; ++i)
    all[i].sType = (VkStructureType)MATRIX_PROPERTIES;
  if (all && list(handle, &count, all) == VK_SUCCESS)
    for (matrix_shape *shape = all; shape < all + count; ++shape)
      found |= shape->rows == wanted.rows && shape->columns == wanted.columns &&
               shape->depth == wanted.depth && !shape->saturates &&
               shape->scope == SCOPE_SUBGROUP &&
               memcmp(shape->types, types, sizeof types) == 0;
  free(all);
  return found;
}

int bquant_vulkan_meets(const bquant_vulkan_stream *stream,
                        const bquant_vulkan_device *device,
                        const bquant_vulkan_needs *needs,
                        int64_t shared_bytes) {
  PFN_vkGetInstanceProcAddr find;
  VkInstance instance = stream->instance;
  VkPhysicalDevice handle = stream->physical_device;
  if (shared_bytes > device->properties.limits.maxComputeSharedMemorySize)
    return 0;
  if (!needs->subgroup)
    return 1;
  if (!stream->has_matrices || !device->has_matrices ||
      (needs->has_bf16 && !(stream->has_bf16 && device->has_bf16)) ||
      bquant_open_vulkan(&find) != BQUANT_OK)
    return 0;
  VkPhysicalDeviceVulkan13Properties sizes = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceProperties2 all = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &sizes};
  QUERY(vkGetPhysicalDeviceProperties2, &all);
  int can_choose =
      (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
      sizes.maxComputeWorkgroupSubgroups * needs->subgroup >= 512;
  return (!needs->vendor || needs->vendor == all.properties.vendorID) &&
         sizes.minSubgroupSize <= needs->subgroup &&
         needs->subgroup <= sizes.maxSubgroupSize &&
         (sizes.minSubgroupSize == sizes.maxSubgroupSize || can_choose) &&
         has_shape(find, instance, handle, needs->int8, COMPONENT_SINT8) &&
         has_shape(find, instance, handle, needs->f16, COMPONENT_F16) &&
         (!needs->has_bf16 ||
          has_shape(find, instance, handle, needs->f16, COMPONENT_BF16));
}

bquant_status bquant_choose_vulkan_features(VkInstance instance,
                                            VkPhysicalDevice handle,
                                            bquant_vulkan_features *features) {
  bquant_vulkan_device device;
  BQUANT_TRY(bquant_check_pointer("the answer", features, 1, 1));
  BQUANT_TRY(bquant_describe_vulkan(instance, handle, &device));
  chain_features(features, device.has_matrices, device.has_bf16);
#define ENABLE_FEATURE(group, name) features->group.name = VK_TRUE;
  NEEDED_FEATURES(ENABLE_FEATURE)
  features->core.features.shaderFloat64 = device.has_f64;
  features->matrices.cooperativeMatrix = features->vulkan12.shaderFloat16 =
      device.has_matrices;
  features->bf16.shaderBFloat16Type =
      features->bf16.shaderBFloat16CooperativeMatrix = device.has_bf16;
  return BQUANT_OK;
}

/* NOLINTEND */
