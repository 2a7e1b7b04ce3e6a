/*===- cuda.c - Enqueues the kernels of a call on a CUDA stream -----------===*/

/* NOLINTBEGIN: this is C, and follows C's conventions. */

#ifndef BQUANT_RUNTIME_LAUNCHER_H
#include "bquant/Runtime/launcher.h"
#endif

#include <dlfcn.h>
#include <stdlib.h>

/*===--- The CUDA driver --------------------------------------------------===*/

/* Declared here so that building a library takes no CUDA headers. */
enum {
  DEVICE_SM_COUNT = 16,
  DEVICE_MAJOR = 75,
  DEVICE_MINOR = 76,
  DEVICE_SHARED_BYTES = 97,
  KERNEL_SHARED_BYTES = 8,
  KERNEL_CARVEOUT = 9,
  LAUNCH_DEPENDENT = 6,
  CAPTURE_RELAXED = 2,
  /* After the null and the legacy stream comes the per-thread one. */
  LAST_DEFAULT_STREAM = 2,
  ERROR_OUT_OF_MEMORY = 2,
  ERROR_INVALID_IMAGE = 200,
  ERROR_NO_CONTEXT = 201,
  ERROR_NO_BINARY = 209,
  ERROR_PTX_VERSION = 222,
  ERROR_INVALID_SOURCE = 300
};

typedef struct {
  int64_t id;
  int value[16];
} launch_attribute;

typedef struct {
  unsigned grid[3], block[3], shared_bytes;
  void *stream;
  launch_attribute *attributes;
  unsigned attribute_count;
} launch_config;

#define DRIVER_FUNCTIONS(X)                                                    \
  X(cuInit, unsigned)                                                          \
  X(cuGetErrorString, int, const char **)                                      \
  X(cuDeviceGet, int *, int)                                                   \
  X(cuDeviceGetAttribute, int *, int, int)                                     \
  X(cuDevicePrimaryCtxRetain, void **, int)                                    \
  X(cuStreamGetCtx, void *, void **)                                           \
  X(cuCtxPushCurrent_v2, void *)                                               \
  X(cuCtxPopCurrent_v2, void **)                                               \
  X(cuCtxGetDevice, int *)                                                     \
  X(cuThreadExchangeStreamCaptureMode, int *)                                  \
  X(cuLibraryLoadData, void **, const void *, void *, void *, unsigned,        \
    void *, void *, unsigned)                                                  \
  X(cuLibraryUnload, void *)                                                   \
  X(cuLibraryGetKernel, void **, void *, const char *)                         \
  X(cuKernelGetFunction, void **, void *)                                      \
  X(cuKernelSetAttribute, int, int, void *, int)                               \
  X(cuLaunchKernelEx, const launch_config *, void *, void **, void **)

static struct {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
  DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
  int is_ready;
} driver;

static void open_driver(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library)
    return;
#define FIND(name, ...)                                                        \
  if (!(*(void **)&driver.name = dlsym(library, #name)))                       \
    return;
  DRIVER_FUNCTIONS(FIND)
#undef FIND
  driver.is_ready = driver.cuInit(0) == 0;
}

/*===--- Errors -----------------------------------------------------------===*/

#define DRIVER(name, ...) from_driver(driver.name(__VA_ARGS__), #name)

const char *bquant_error_string(bquant_status status) {
  const char *text = NULL;
  if (status > BQUANT_DRIVER_ERROR && driver.is_ready)
    driver.cuGetErrorString(status - BQUANT_DRIVER_ERROR, &text);
  return text ? text : bquant_describe(status);
}

static bquant_status from_driver(int result, const char *name) {
  bquant_status status = BQUANT_DRIVER_ERROR + result;
  return result
             ? bquant_fail(status, "%s: %s", name, bquant_error_string(status))
             : BQUANT_OK;
}

static bquant_status require_driver(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_driver);
  return driver.is_ready ? BQUANT_OK
                         : bquant_fail(BQUANT_NO_DRIVER, "%s",
                                       bquant_error_string(BQUANT_NO_DRIVER));
}

/*===--- Loading ----------------------------------------------------------===*/

typedef struct {
  int handle, capability, sm_count, shared_bytes;
} device_info;

typedef struct bquant_loaded {
  struct bquant_loaded *next;
  device_info device;
  const bquant_image *image;
  void *library;
  /* One for each launch. */
  void *kernels[];
} bquant_loaded;

static bquant_status describe_device(int handle, device_info *device) {
  int major, minor;
  BQUANT_TRY(DRIVER(cuDeviceGetAttribute, &major, DEVICE_MAJOR, handle));
  BQUANT_TRY(DRIVER(cuDeviceGetAttribute, &minor, DEVICE_MINOR, handle));
  BQUANT_TRY(
      DRIVER(cuDeviceGetAttribute, &device->sm_count, DEVICE_SM_COUNT, handle));
  device->handle = handle;
  device->capability = 10 * major + minor;
  return DRIVER(cuDeviceGetAttribute, &device->shared_bytes,
                DEVICE_SHARED_BYTES, handle);
}

static int suits(const bquant_image *image, const device_info *device) {
  return image->min_capability <= device->capability &&
         device->capability <= image->max_capability &&
         image->shared_bytes <= device->shared_bytes;
}

static bquant_status refuse_device(const device_info *device) {
  return bquant_fail(BQUANT_UNSUPPORTED_DEVICE,
                     "none of the compiled code runs on this sm_%d card",
                     device->capability);
}

static bquant_status load_kernel(bquant_loaded *loaded,
                                 const bquant_launch *launch, void **kernel) {
  int device = loaded->device.handle;
  void *function;
  BQUANT_TRY(
      DRIVER(cuLibraryGetKernel, kernel, loaded->library, launch->kernel));
  /* The driver loads lazily; this makes it do so now. */
  BQUANT_TRY(DRIVER(cuKernelGetFunction, &function, *kernel));
  BQUANT_TRY(DRIVER(cuKernelSetAttribute, KERNEL_SHARED_BYTES,
                    (int)launch->shared_bytes, *kernel, device));
  /* Kernels share an SM only if they split its memory the same way. */
  return DRIVER(cuKernelSetAttribute, KERNEL_CARVEOUT, 100, *kernel, device);
}

static bquant_status load_image(const bquant_function *function,
                                const bquant_image *image,
                                const device_info *device,
                                bquant_loaded **result) {
  bquant_reader table;
  int64_t count = bquant_open_launches(function, image, &table);
  bquant_loaded *loaded =
      calloc(1, sizeof *loaded + (size_t)count * sizeof(void *));
  if (!loaded)
    return from_driver(ERROR_OUT_OF_MEMORY, "calloc");
  loaded->device = *device;
  loaded->image = image;
  bquant_status status = DRIVER(cuLibraryLoadData, &loaded->library,
                                image->code, NULL, NULL, 0, NULL, NULL, 0);
  for (int64_t i = 0; i < count && status == BQUANT_OK; ++i) {
    bquant_launch launch;
    bquant_read_launch(&table, NULL, NULL, &launch);
    status = load_kernel(loaded, &launch, &loaded->kernels[i]);
  }
  if (status == BQUANT_OK) {
    *result = loaded;
    return status;
  }
  if (loaded->library)
    driver.cuLibraryUnload(loaded->library);
  free(loaded);
  return status;
}

static bquant_status load_best(const bquant_function *function, int handle,
                               bquant_loaded **result) {
  const bquant_state *state = function->internal;
  device_info device;
  int error = 0;
  BQUANT_TRY(describe_device(handle, &device));
  for (uint32_t i = 0; i < state->image_count; ++i) {
    if (!suits(&state->images[i], &device))
      continue;
    bquant_status status =
        load_image(function, &state->images[i], &device, result);
    /* A driver that is older than the assembler may yet take the PTX. */
    error = status - BQUANT_DRIVER_ERROR;
    if (error != ERROR_INVALID_IMAGE && error != ERROR_NO_BINARY &&
        error != ERROR_PTX_VERSION && error != ERROR_INVALID_SOURCE)
      return status;
  }
  if (error)
    return bquant_fail(
        BQUANT_UNSUPPORTED_DEVICE,
        "none of the compiled code runs on this sm_%d card: its driver "
        "is too old for it (CUDA error %d)",
        device.capability, error);
  return refuse_device(&device);
}

static bquant_loaded *find_loaded(bquant_state *state, int device) {
  bquant_loaded *loaded = __atomic_load_n(&state->loaded, __ATOMIC_ACQUIRE);
  while (loaded && loaded->device.handle != device)
    loaded = loaded->next;
  return loaded;
}

/* For the current context. Only the first use of a device takes the lock. */
static bquant_status get_loaded(const bquant_function *function,
                                bquant_loaded **result) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  bquant_state *state = function->internal;
  bquant_status status = BQUANT_OK;
  int device, mode = CAPTURE_RELAXED;
  BQUANT_TRY(DRIVER(cuCtxGetDevice, &device));
  if ((*result = find_loaded(state, device)))
    return status;

  pthread_mutex_lock(&lock);
  /* Loading must not invalidate a graph that is being captured. */
  driver.cuThreadExchangeStreamCaptureMode(&mode);
  if (!(*result = find_loaded(state, device)) &&
      (status = load_best(function, device, result)) == BQUANT_OK) {
    (*result)->next = state->loaded;
    __atomic_store_n(&state->loaded, *result, __ATOMIC_RELEASE);
  }
  driver.cuThreadExchangeStreamCaptureMode(&mode);
  pthread_mutex_unlock(&lock);
  return status;
}

void bquant_unload(bquant_state *state) {
  while (state->loaded) {
    bquant_loaded *loaded = state->loaded;
    state->loaded = loaded->next;
    driver.cuLibraryUnload(loaded->library);
    free(loaded);
  }
}

/*===--- Calls ------------------------------------------------------------===*/

/* What CUDA's runtime gives a thread that has chosen no device. It is retained
 * once, and kept. */
static bquant_status get_default_context(void **context) {
  static void *kept;
  int device;
  if ((*context = __atomic_load_n(&kept, __ATOMIC_ACQUIRE)))
    return BQUANT_OK;
  BQUANT_TRY(DRIVER(cuDeviceGet, &device, 0));
  BQUANT_TRY(DRIVER(cuDevicePrimaryCtxRetain, context, device));
  __atomic_store_n(&kept, *context, __ATOMIC_RELEASE);
  return BQUANT_OK;
}

static bquant_status enter_context(void *stream) {
  void *context;
  BQUANT_TRY(require_driver());
  bquant_status status = DRIVER(cuStreamGetCtx, stream, &context);
  if ((uintptr_t)stream <= LAST_DEFAULT_STREAM &&
      status == BQUANT_DRIVER_ERROR + ERROR_NO_CONTEXT)
    status = get_default_context(&context);
  BQUANT_TRY(status);
  return DRIVER(cuCtxPushCurrent_v2, context);
}

static bquant_status leave_context(bquant_status status) {
  void *context;
  driver.cuCtxPopCurrent_v2(&context);
  return status;
}

static bquant_status enqueue(bquant_launch *launch, void *kernel, int overlaps,
                             void *stream) {
  void *parameters[BQUANT_MOST_PARAMETERS];
  for (int64_t i = 0; i < launch->parameter_count; ++i)
    parameters[i] = &launch->parameters[i];
  launch_attribute dependent = {LAUNCH_DEPENDENT, {1}};
  launch_config config = {{(unsigned)launch->blocks, 1, 1},
                          {(unsigned)launch->threads, 1, 1},
                          (unsigned)launch->shared_bytes,
                          stream,
                          &dependent,
                          overlaps && launch->waits};
  return DRIVER(cuLaunchKernelEx, &config, kernel, parameters, NULL);
}

static bquant_status call_in_context(const bquant_function *function,
                                     void *const *buffers, const int64_t *sizes,
                                     void *workspace, size_t workspace_bytes,
                                     uint32_t flags, void *stream) {
  bquant_loaded *loaded;
  bquant_reader table;
  bquant_launch launch;
  int64_t count;
  BQUANT_TRY(get_loaded(function, &loaded));
  BQUANT_TRY(bquant_open_call(function, loaded->image, loaded->device.sm_count,
                              buffers, sizes, workspace, workspace_bytes,
                              &table, &count));
  int overlaps = flags == BQUANT_WEIGHTS_READY;
  for (int64_t i = 0; i < count; ++i) {
    bquant_read_launch(&table, buffers, workspace, &launch);
    if (launch.blocks <= 0)
      continue;
    BQUANT_TRY(enqueue(&launch, loaded->kernels[i], overlaps, stream));
    overlaps = !(flags & BQUANT_NO_OVERLAP);
  }
  return BQUANT_OK;
}

bquant_status bquant_call(const bquant_function *self, void *const *buffers,
                          const int64_t *sizes, void *workspace,
                          size_t workspace_bytes, uint32_t flags,
                          void *stream) {
  BQUANT_TRY(bquant_check_call(self, buffers, flags));
  BQUANT_TRY(enter_context(stream));
  return leave_context(call_in_context(self, buffers, sizes, workspace,
                                       workspace_bytes, flags, stream));
}

bquant_status bquant_load(const bquant_function *self, void *stream) {
  bquant_loaded *loaded;
  BQUANT_TRY(enter_context(stream));
  return leave_context(get_loaded(self, &loaded));
}

bquant_status bquant_workspace_size(const bquant_function *self, int ordinal,
                                    const int64_t *sizes, size_t *bytes) {
  const bquant_state *state = self->internal;
  device_info device;
  int handle, is_supported = 0;
  BQUANT_TRY(bquant_check_pointer("the answer", bytes, 1, 1));
  BQUANT_TRY(require_driver());
  BQUANT_TRY(DRIVER(cuDeviceGet, &handle, ordinal));
  BQUANT_TRY(describe_device(handle, &device));
  /* Only loading tells which image the driver takes, so allow for each. */
  *bytes = 0;
  for (uint32_t i = 0; i < state->image_count; ++i) {
    if (!suits(&state->images[i], &device))
      continue;
    is_supported = 1;
    BQUANT_TRY(bquant_grow_workspace(self, &state->images[i], device.sm_count,
                                     sizes, bytes));
  }
  return is_supported ? BQUANT_OK : refuse_device(&device);
}

/* NOLINTEND */
