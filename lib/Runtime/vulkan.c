/*===- vulkan.c - Records the kernels of a call in a command buffer -------===*/

/* NOLINTBEGIN: this is C, and follows C's conventions. */

#ifndef BQUANT_RUNTIME_VULKAN_DEVICE_H
#include "bquant/Runtime/vulkan_device.h"
#endif

#include <stdio.h>
#include <stdlib.h>

#define DEVICE_FUNCTIONS(X)                                                    \
  X(vkCreateShaderModule)                                                      \
  X(vkDestroyShaderModule)                                                     \
  X(vkCreatePipelineLayout)                                                    \
  X(vkDestroyPipelineLayout)                                                   \
  X(vkCreateComputePipelines)                                                  \
  X(vkDestroyPipeline)                                                         \
  X(vkCmdBindPipeline)                                                         \
  X(vkCmdPushConstants)                                                        \
  X(vkCmdPipelineBarrier)                                                      \
  X(vkCmdDispatch)

/* A function on one device. */
typedef struct bquant_pipelines {
  struct bquant_pipelines *next;
  bquant_vulkan_stream stream;
  bquant_vulkan_device facts;
#define DECLARE_FUNCTION(name) PFN_##name name;
  DEVICE_FUNCTIONS(DECLARE_FUNCTION)
  const bquant_image *image;
  VkPipelineLayout layout;
  int64_t count;
  /* For each launch. They are null until they are needed. */
  struct {
    VkPipeline kernel, helper;
    bquant_vulkan_buffer tables;
  } of[];
} bquant_pipelines;

enum {
  PUSHED_BYTES = 8 * (BQUANT_FIRST_PARAMETER + BQUANT_PUSHED_PARAMETERS),
  /* The end of the workspace, for the parameters that are not pushed. */
  SPILLED_BYTES = 8 * (BQUANT_MOST_PARAMETERS + BQUANT_PUSHED_PARAMETERS)
};

#define CREATE(own, name, ...)                                                 \
  from_vulkan(own->name(own->stream.device, __VA_ARGS__), #name)

static bquant_status from_vulkan(VkResult result, const char *name) {
  return result == VK_SUCCESS ? BQUANT_OK
                              : bquant_fail(BQUANT_VULKAN_ERROR,
                                            "%s: VkResult %d", name, result);
}

/*===--- Loading ----------------------------------------------------------===*/

static bquant_status choose_image(const bquant_state *state,
                                  const bquant_vulkan_stream *stream,
                                  const bquant_vulkan_device *device,
                                  const bquant_image **chosen) {
  for (const bquant_image *image = state->images;
       image < state->images + state->image_count; ++image)
    if (bquant_vulkan_meets(stream, device, &image->needs,
                            image->shared_bytes)) {
      *chosen = image;
      return BQUANT_OK;
    }
  return bquant_fail(BQUANT_UNSUPPORTED_DEVICE,
                     "none of the compiled code runs on %s: it lacks their "
                     "cooperative matrices",
                     device->properties.deviceName);
}

static void destroy_pipelines(bquant_pipelines *own) {
  for (int64_t i = 0; i < own->count; ++i) {
    own->vkDestroyPipeline(own->stream.device, own->of[i].kernel, NULL);
    own->vkDestroyPipeline(own->stream.device, own->of[i].helper, NULL);
    bquant_destroy_vulkan_buffer(&own->stream, &own->of[i].tables);
  }
  own->vkDestroyPipelineLayout(own->stream.device, own->layout, NULL);
  free(own);
}

static bquant_status get_pipelines(const bquant_function *function,
                                   const bquant_vulkan_stream *stream,
                                   bquant_pipelines **result) {
  bquant_state *state = function->internal;
  for (*result = state->pipelines; *result; *result = (*result)->next)
    if ((*result)->stream.device == stream->device)
      return BQUANT_OK;

  PFN_vkGetInstanceProcAddr find;
  bquant_vulkan_device facts;
  const bquant_image *image = NULL;
  bquant_reader table;
  BQUANT_TRY(bquant_open_vulkan(&find));
  BQUANT_TRY(bquant_describe_vulkan(stream->instance, stream->physical_device,
                                    &facts));
  BQUANT_TRY(choose_image(state, stream, &facts, &image));
  int64_t count = bquant_open_launches(function, image, &table);
  bquant_pipelines *own =
      calloc(1, sizeof *own + (size_t)count * sizeof *own->of);
  if (!own)
    return from_vulkan(VK_ERROR_OUT_OF_HOST_MEMORY, "calloc");
  *own = (bquant_pipelines){state->pipelines, *stream, facts, .image = image,
                            .count = count};
#define FIND_FUNCTION(name)                                                    \
  own->name = (PFN_##name)find(stream->instance, #name);
  DEVICE_FUNCTIONS(FIND_FUNCTION)
  VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSHED_BYTES};
  VkPipelineLayoutCreateInfo layout = {
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .pushConstantRangeCount = 1, .pPushConstantRanges = &range};
  bquant_status status =
      CREATE(own, vkCreatePipelineLayout, &layout, NULL, &own->layout);
  if (status == BQUANT_OK)
    state->pipelines = *result = own;
  else
    destroy_pipelines(own);
  return status;
}

static int uses_f64(const uint32_t *words) {
  enum { HEADER_WORDS = 5, OP_CAPABILITY = 2 << 16 | 17, FLOAT64 = 10 };
  for (words += HEADER_WORDS; *words == OP_CAPABILITY; words += 2)
    if (words[1] == FLOAT64)
      return 1;
  return 0;
}

static bquant_status create_module(const bquant_pipelines *own,
                                   const bquant_launch *launch,
                                   VkShaderModule *module) {
  size_t bytes = (size_t)launch->shader_bytes;
  /* A text is not aligned. */
  uint32_t *words = malloc(bytes);
  if (!words)
    return from_vulkan(VK_ERROR_OUT_OF_HOST_MEMORY, "malloc");
  memcpy(words, launch->shader, bytes);
  VkShaderModuleCreateInfo info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                   .codeSize = bytes, .pCode = words};
  bquant_status status =
      uses_f64(words) && !own->facts.has_f64
          ? bquant_fail(BQUANT_UNSUPPORTED_DEVICE,
                        "%s lacks shaderFloat64, which %s needs",
                        own->facts.properties.deviceName, launch->kernel)
          : CREATE(own, vkCreateShaderModule, &info, NULL, module);
  free(words);
  return status;
}

static bquant_status create_pipeline(const bquant_pipelines *own,
                                     VkShaderModule module, const char *kernel,
                                     const char *suffix, VkPipeline *pipeline) {
  if (*pipeline)
    return BQUANT_OK;
  size_t length = strlen(kernel) + strlen(suffix) + 1;
  char name[length];
  snprintf(name, length, "%s%s", kernel, suffix);
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup = {
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      NULL, own->image->needs.subgroup};
  VkComputePipelineCreateInfo info = {
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                subgroup.requiredSubgroupSize && own->facts.varies_subgroups
                    ? &subgroup
                    : NULL,
                VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT,
                VK_SHADER_STAGE_COMPUTE_BIT, module, name},
      .layout = own->layout};
  return CREATE(own, vkCreateComputePipelines, VK_NULL_HANDLE, 1, &info, NULL,
                pipeline);
}

static bquant_status upload_tables(const bquant_pipelines *own,
                                   const bquant_launch *launch,
                                   bquant_vulkan_buffer *tables) {
  if (!launch->table_bytes || tables->handle)
    return BQUANT_OK;
  BQUANT_TRY(from_vulkan(bquant_create_vulkan_buffer(
                             &own->stream, (VkDeviceSize)launch->table_bytes,
                             VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                 VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                             VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, tables),
                         "allocating a kernel's tables"));
  memcpy(tables->bytes, launch->tables, (size_t)launch->table_bytes);
  return BQUANT_OK;
}

/* Creates the pipelines of a call's launches, or without `buffers` of all. */
static bquant_status create_pipelines(bquant_pipelines *own,
                                      bquant_reader table,
                                      void *const *buffers) {
  bquant_launch launch;
  for (int64_t i = 0; i < own->count; ++i) {
    bquant_read_launch(&table, buffers, NULL, &launch);
    if (own->of[i].kernel || (buffers && launch.blocks <= 0))
      continue;
    if (launch.parameter_count > BQUANT_MOST_PARAMETERS)
      return bquant_fail(BQUANT_UNSUPPORTED_DEVICE,
                         "%s has more than %d parameters", launch.kernel,
                         BQUANT_MOST_PARAMETERS);
    BQUANT_TRY(upload_tables(own, &launch, &own->of[i].tables));
    VkShaderModule module = VK_NULL_HANDLE;
    bquant_status status = create_module(own, &launch, &module);
    if (status == BQUANT_OK &&
        launch.parameter_count > BQUANT_PUSHED_PARAMETERS)
      status = create_pipeline(own, module, launch.kernel, BQUANT_HELPER_SUFFIX,
                               &own->of[i].helper);
    if (status == BQUANT_OK)
      status =
          create_pipeline(own, module, launch.kernel, "", &own->of[i].kernel);
    own->vkDestroyShaderModule(own->stream.device, module, NULL);
    BQUANT_TRY(status);
  }
  return BQUANT_OK;
}

static bquant_status check_stream(const bquant_vulkan_stream *stream) {
  BQUANT_TRY(bquant_check_pointer("the stream", stream, 1, 1));
  if (stream->instance && stream->physical_device && stream->device)
    return BQUANT_OK;
  return bquant_fail(BQUANT_NULL_POINTER,
                     "the stream's instance or device is null");
}

bquant_status bquant_vulkan_load(const bquant_function *self, void *stream) {
  bquant_state *state = self->internal;
  bquant_pipelines *own;
  bquant_reader table;
  BQUANT_TRY(check_stream(stream));
  pthread_mutex_lock(&state->lock);
  bquant_status status = get_pipelines(self, stream, &own);
  if (status == BQUANT_OK) {
    bquant_open_launches(self, own->image, &table);
    status = create_pipelines(own, table, NULL);
  }
  pthread_mutex_unlock(&state->lock);
  return status;
}

/* A null `device` stands for all. */
static void unload_from(bquant_state *state, VkDevice device) {
  pthread_mutex_lock(&state->lock);
  for (bquant_pipelines **link = &state->pipelines, *own; (own = *link);) {
    if (device && own->stream.device != device) {
      link = &own->next;
      continue;
    }
    *link = own->next;
    destroy_pipelines(own);
  }
  pthread_mutex_unlock(&state->lock);
}

void bquant_vulkan_unload(bquant_state *state) { unload_from(state, NULL); }

void bquant_vulkan_unload_library(const bquant_library *library, void *stream) {
  if (check_stream(stream) == BQUANT_OK)
    for (uint32_t i = 0; i < library->function_count; ++i)
      unload_from(library->functions[i].internal,
                  ((bquant_vulkan_stream *)stream)->device);
}

/*===--- Calls ------------------------------------------------------------===*/

static size_t count_spilled_bytes(const bquant_function *function,
                                  const bquant_image *image) {
  bquant_reader table;
  bquant_launch launch;
  for (int64_t count = bquant_open_launches(function, image, &table); count;
       --count) {
    bquant_read_launch(&table, NULL, NULL, &launch);
    if (launch.parameter_count > BQUANT_PUSHED_PARAMETERS)
      return SPILLED_BYTES;
  }
  return 0;
}

/* The bytes that `image` needs with any of these numbers of SMs, and where
   those of parameters start. */
static bquant_status measure_workspace(const bquant_function *function,
                                       const bquant_image *image,
                                       int fewest_sms, int most_sms,
                                       const int64_t *sizes, size_t *spilled,
                                       size_t *bytes) {
  size_t more = count_spilled_bytes(function, image);
  *spilled = 0;
  for (int sms = fewest_sms; sms <= most_sms; ++sms)
    BQUANT_TRY(bquant_grow_workspace(function, image, sms, sizes, spilled));
  if (more)
    *spilled = (*spilled + 15) / 16 * 16;
  *bytes = *spilled + more;
  return BQUANT_OK;
}

bquant_status bquant_vulkan_workspace_size(const bquant_function *self,
                                           int device, const int64_t *sizes,
                                           size_t *bytes) {
  const bquant_state *state = self->internal;
  BQUANT_TRY(bquant_check_pointer("the answer", bytes, 1, 1));
  *bytes = 0;
  /* The device is not known here, so allow for any. */
  for (uint32_t i = 0; i < state->image_count; ++i) {
    size_t spilled, needed;
    BQUANT_TRY(measure_workspace(self, &state->images[i], 1,
                                 BQUANT_MOST_VULKAN_SMS, sizes, &spilled,
                                 &needed));
    if (needed > *bytes)
      *bytes = needed;
  }
  return BQUANT_OK;
}

/* It sets the first of `pushed`. */
static void dispatch(const bquant_pipelines *own, VkCommandBuffer commands,
                     VkPipeline pipeline, uint64_t *pushed, int64_t blocks) {
  VkMemoryBarrier barrier = {
      VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
      VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
      VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
  int64_t most = own->facts.properties.limits.maxComputeWorkGroupCount[0];
  own->vkCmdPipelineBarrier(
      commands,
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
  own->vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  for (int64_t first = 0; first < blocks; first += most) {
    pushed[0] = (uint64_t)first;
    own->vkCmdPushConstants(commands, own->layout, VK_SHADER_STAGE_COMPUTE_BIT,
                            0, PUSHED_BYTES, pushed);
    own->vkCmdDispatch(
        commands, (uint32_t)(blocks - first < most ? blocks - first : most), 1,
        1);
  }
}

static void record_launch(const bquant_pipelines *own, VkCommandBuffer commands,
                          int64_t index, const bquant_launch *launch,
                          uint64_t spilled) {
  enum { EACH = BQUANT_PUSHED_PARAMETERS - 1 };
  uint64_t pushed[PUSHED_BYTES / 8] = {0, own->of[index].tables.address};
  uint64_t *parameters = pushed + BQUANT_FIRST_PARAMETER;
  int64_t count = launch->parameter_count;
  if (count > BQUANT_PUSHED_PARAMETERS) {
    for (int64_t first = EACH; first < count; first += EACH) {
      parameters[0] = spilled + 8 * (uint64_t)(first - EACH);
      memcpy(parameters + 1, launch->parameters + first,
             8 * (size_t)(count - first < EACH ? count - first : EACH));
      dispatch(own, commands, own->of[index].helper, pushed, 1);
    }
    parameters[EACH] = spilled;
    count = EACH;
  }
  memcpy(parameters, launch->parameters, 8 * (size_t)count);
  dispatch(own, commands, own->of[index].kernel, pushed, launch->blocks);
}

/* All that can fail, so that a refused call records nothing. */
static bquant_status prepare_call(const bquant_function *function,
                                  void *const *buffers, const int64_t *sizes,
                                  void *workspace, size_t workspace_bytes,
                                  const bquant_vulkan_stream *stream,
                                  bquant_pipelines **own, bquant_reader *table,
                                  size_t *spilled) {
  int64_t count;
  size_t bytes;
  BQUANT_TRY(get_pipelines(function, stream, own));
  int sms = (*own)->facts.sm_count;
  BQUANT_TRY(measure_workspace(function, (*own)->image, sms, sms, sizes,
                               spilled, &bytes));
  BQUANT_TRY(bquant_check_workspace(workspace, workspace_bytes, bytes));
  BQUANT_TRY(bquant_open_call(function, (*own)->image, sms, buffers, sizes,
                              workspace, workspace_bytes, table, &count));
  return create_pipelines(*own, *table, buffers);
}

bquant_status bquant_vulkan_call(const bquant_function *self,
                                 void *const *buffers, const int64_t *sizes,
                                 void *workspace, size_t workspace_bytes,
                                 uint32_t flags, void *stream) {
  bquant_state *state = self->internal;
  bquant_pipelines *own;
  bquant_reader table;
  bquant_launch launch;
  size_t spilled;
  BQUANT_TRY(bquant_check_call(self, buffers, flags));
  BQUANT_TRY(check_stream(stream));
  VkCommandBuffer commands = ((bquant_vulkan_stream *)stream)->command_buffer;
  BQUANT_TRY(bquant_check_pointer("the command buffer", commands, 1, 1));
  pthread_mutex_lock(&state->lock);
  bquant_status status =
      prepare_call(self, buffers, sizes, workspace, workspace_bytes, stream,
                   &own, &table, &spilled);
  pthread_mutex_unlock(&state->lock);
  BQUANT_TRY(status);
  for (int64_t i = 0; i < own->count; ++i) {
    bquant_read_launch(&table, buffers, workspace, &launch);
    if (launch.blocks > 0)
      record_launch(own, commands, i, &launch, (uintptr_t)workspace + spilled);
  }
  return BQUANT_OK;
}

/* NOLINTEND */
