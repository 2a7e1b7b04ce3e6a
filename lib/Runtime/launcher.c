/*===- launcher.c - Checks a call and enqueues its kernels ----------------===*/

/* NOLINTBEGIN: this is C, and follows C's conventions. */

#ifndef BQUANT_RUNTIME_LAUNCHER_H
#include "bquant/Runtime/launcher.h"
#endif

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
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
  ERROR_INVALID_SOURCE = 300,
  MAX_PARAMETERS = 4096 / 8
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

#define TRY(call)                                                              \
  do {                                                                         \
    bquant_status tried = (call);                                              \
    if (tried != BQUANT_OK)                                                    \
      return tried;                                                            \
  } while (0)
#define DRIVER(name, ...) from_driver(driver.name(__VA_ARGS__), #name)

static _Thread_local char last_error[512];

const char *bquant_last_error(void) { return last_error; }

const char *bquant_error_string(bquant_status status) {
  static const char *const texts[] = {
      "success",
      "a pointer is null",
      "a pointer is misaligned",
      "a size is not allowed",
      "the workspace is too small",
      "a flag is unknown",
      "none of the compiled code runs on this card",
      "there is no card with a CUDA driver of version 12 or later"};
  const char *text = NULL;
  if (status >= 0 && (size_t)status < sizeof texts / sizeof *texts)
    return texts[status];
  if (status > BQUANT_DRIVER_ERROR && driver.is_ready)
    driver.cuGetErrorString(status - BQUANT_DRIVER_ERROR, &text);
  return text ? text : "unknown status";
}

__attribute__((format(printf, 2, 3))) static bquant_status
fail(bquant_status status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(last_error, sizeof last_error, format, values);
  va_end(values);
  return status;
}

static bquant_status from_driver(int result, const char *name) {
  bquant_status status = BQUANT_DRIVER_ERROR + result;
  return result ? fail(status, "%s: %s", name, bquant_error_string(status))
                : BQUANT_OK;
}

static bquant_status require_driver(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_driver);
  return driver.is_ready ? BQUANT_OK
                         : fail(BQUANT_NO_DRIVER, "%s",
                                bquant_error_string(BQUANT_NO_DRIVER));
}

/*===--- Reading a table
 * ---------------------------------------------------===*/

int bquant_apply(int op, int64_t lhs, int64_t rhs, int64_t *result) {
  switch (op) {
  case BQUANT_ADD:
    return !__builtin_add_overflow(lhs, rhs, result);
  case BQUANT_SUB:
    return !__builtin_sub_overflow(lhs, rhs, result);
  case BQUANT_MUL:
    return !__builtin_mul_overflow(lhs, rhs, result);
  case BQUANT_DIV:
    *result = rhs > 0 ? lhs / rhs : 0;
    break;
  case BQUANT_REM:
    *result = rhs > 0 ? lhs % rhs : lhs;
    break;
  case BQUANT_MIN:
    *result = lhs < rhs ? lhs : rhs;
    break;
  case BQUANT_MAX:
    *result = lhs > rhs ? lhs : rhs;
    break;
  default:
    *result = op == BQUANT_EQUAL ? lhs == rhs : lhs <= rhs;
  }
  return 1;
}

typedef struct {
  const int64_t *next;
  const char *const *texts;
  /* Null to only walk the table. */
  const int64_t *sizes;
  int sm_count;
  int overflowed;
  int kept_count;
  int64_t kept[BQUANT_KEPT_SIZES];
} table_reader;

static int64_t read_word(table_reader *table) { return *table->next++; }

static const char *read_text(table_reader *table) {
  return table->texts[read_word(table)];
}

static int64_t read_size(table_reader *table) {
  int op = (int)read_word(table);
  if (op == BQUANT_SM_COUNT)
    return table->sm_count;
  if (op == BQUANT_CONSTANT)
    return read_word(table);
  if (op == BQUANT_SYMBOL) {
    int64_t position = read_word(table);
    return table->sizes ? table->sizes[position] : 0;
  }
  if (op == BQUANT_KEPT)
    return table->kept[read_word(table)];
  int64_t lhs = read_size(table), rhs = read_size(table), result;
  table->overflowed |= !bquant_apply(op, lhs, rhs, &result);
  if (table->kept_count < BQUANT_KEPT_SIZES)
    table->kept[table->kept_count++] = result;
  return result;
}

static bquant_status check_range(const table_reader *table, int in_range) {
  return in_range && !table->overflowed
             ? BQUANT_OK
             : fail(BQUANT_BAD_SIZE, "the sizes are too large");
}

static bquant_status read_bytes(table_reader *table, size_t *bytes) {
  int64_t value = read_size(table);
  *bytes = value > 0 ? (size_t)value : 0;
  return check_range(table, 1);
}

/* Checks the sizes, and leaves `table` at the buffers. */
static bquant_status open_table(const bquant_function *function,
                                const bquant_image *image, const int64_t *sizes,
                                int sm_count, table_reader *table) {
  *table = (table_reader){image->table, image->texts, sizes, sm_count, 0};
  if (function->size_count && !sizes)
    return fail(BQUANT_NULL_POINTER, "the list of sizes is null");
  for (uint32_t i = 0; i < function->size_count; ++i)
    if (sizes[i] < 0)
      return fail(BQUANT_BAD_SIZE, "size %s is negative",
                  function->size_names[i]);
  for (int64_t count = read_word(table); count; --count) {
    const char *message = read_text(table);
    int64_t holds = read_size(table);
    TRY(check_range(table, 1));
    if (!holds)
      return fail(BQUANT_BAD_SIZE, "%s", message);
  }
  return BQUANT_OK;
}

typedef struct {
  const char *kernel;
  int64_t threads, shared_bytes, waits, blocks, parameter_count;
  uint64_t parameters[MAX_PARAMETERS];
} planned_launch;

/* `buffers` is null to only walk the table. */
static void read_launch(table_reader *table, void *const *buffers,
                        void *workspace, planned_launch *launch) {
  launch->kernel = read_text(table);
  launch->threads = read_word(table);
  launch->shared_bytes = read_word(table);
  launch->waits = read_word(table);
  int is_idle = read_word(table) && buffers;
  uint64_t copied = 0;
  launch->blocks = read_size(table);
  launch->parameter_count = read_word(table);
  for (int64_t i = 0; i < launch->parameter_count; ++i) {
    int64_t kind = read_word(table);
    uint64_t value = (uint64_t)read_size(table);
    if (kind == BQUANT_BUFFER_ARGUMENT && buffers) {
      value = (uintptr_t)buffers[value];
      is_idle &= !copied || copied == value;
      copied = value;
    } else if (kind == BQUANT_WORKSPACE_ARGUMENT)
      value += (uintptr_t)workspace;
    /* The driver refuses to load a kernel that has more. */
    if (i < MAX_PARAMETERS)
      launch->parameters[i] = value;
  }
  /* A copy of a buffer onto itself. */
  if (is_idle)
    launch->blocks = 0;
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
  TRY(DRIVER(cuDeviceGetAttribute, &major, DEVICE_MAJOR, handle));
  TRY(DRIVER(cuDeviceGetAttribute, &minor, DEVICE_MINOR, handle));
  TRY(DRIVER(cuDeviceGetAttribute, &device->sm_count, DEVICE_SM_COUNT, handle));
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
  return fail(BQUANT_UNSUPPORTED_DEVICE,
              "none of the compiled code runs on this sm_%d card",
              device->capability);
}

static bquant_status load_kernel(bquant_loaded *loaded,
                                 const planned_launch *launch, void **kernel) {
  int device = loaded->device.handle;
  void *function;
  TRY(DRIVER(cuLibraryGetKernel, kernel, loaded->library, launch->kernel));
  /* The driver loads lazily; this makes it do so now. */
  TRY(DRIVER(cuKernelGetFunction, &function, *kernel));
  TRY(DRIVER(cuKernelSetAttribute, KERNEL_SHARED_BYTES,
             (int)launch->shared_bytes, *kernel, device));
  /* Kernels share an SM only if they split its memory the same way. */
  return DRIVER(cuKernelSetAttribute, KERNEL_CARVEOUT, 100, *kernel, device);
}

static bquant_status load_image(const bquant_function *function,
                                const bquant_image *image,
                                const device_info *device,
                                bquant_loaded **result) {
  table_reader table = {image->table, image->texts, NULL, 0, 0};
  for (int64_t count = read_word(&table); count; --count) {
    read_text(&table);
    read_size(&table);
  }
  for (uint32_t i = 0; i <= function->buffer_count; ++i)
    read_size(&table);
  int64_t count = read_word(&table);

  bquant_loaded *loaded =
      calloc(1, sizeof *loaded + (size_t)count * sizeof(void *));
  if (!loaded)
    return from_driver(ERROR_OUT_OF_MEMORY, "calloc");
  loaded->device = *device;
  loaded->image = image;
  bquant_status status = DRIVER(cuLibraryLoadData, &loaded->library,
                                image->code, NULL, NULL, 0, NULL, NULL, 0);
  for (int64_t i = 0; i < count && status == BQUANT_OK; ++i) {
    planned_launch launch;
    read_launch(&table, NULL, NULL, &launch);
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
  TRY(describe_device(handle, &device));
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
    return fail(BQUANT_UNSUPPORTED_DEVICE,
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
  TRY(DRIVER(cuCtxGetDevice, &device));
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
  TRY(DRIVER(cuDeviceGet, &device, 0));
  TRY(DRIVER(cuDevicePrimaryCtxRetain, context, device));
  __atomic_store_n(&kept, *context, __ATOMIC_RELEASE);
  return BQUANT_OK;
}

static bquant_status enter_context(void *stream) {
  void *context;
  TRY(require_driver());
  bquant_status status = DRIVER(cuStreamGetCtx, stream, &context);
  if ((uintptr_t)stream <= LAST_DEFAULT_STREAM &&
      status == BQUANT_DRIVER_ERROR + ERROR_NO_CONTEXT)
    status = get_default_context(&context);
  TRY(status);
  return DRIVER(cuCtxPushCurrent_v2, context);
}

static bquant_status leave_context(bquant_status status) {
  void *context;
  driver.cuCtxPopCurrent_v2(&context);
  return status;
}

static bquant_status check_pointer(const char *name, const void *pointer,
                                   size_t bytes, uint32_t alignment) {
  if (bytes && !pointer)
    return fail(BQUANT_NULL_POINTER, "the pointer to %s is null", name);
  if (bytes && (uintptr_t)pointer % alignment)
    return fail(BQUANT_MISALIGNED_POINTER, "%s is not aligned to %u bytes",
                name, (unsigned)alignment);
  return BQUANT_OK;
}

static bquant_status enqueue(planned_launch *launch, void *kernel, int overlaps,
                             void *stream) {
  void *parameters[MAX_PARAMETERS];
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
  table_reader table;
  size_t bytes;
  TRY(get_loaded(function, &loaded));
  TRY(open_table(function, loaded->image, sizes, loaded->device.sm_count,
                 &table));
  for (uint32_t i = 0; i < function->buffer_count; ++i) {
    const bquant_buffer *buffer = &function->buffers[i];
    TRY(read_bytes(&table, &bytes));
    TRY(check_pointer(buffer->name, buffers[i], bytes, buffer->alignment));
  }
  TRY(read_bytes(&table, &bytes));
  if (workspace_bytes < bytes)
    return fail(BQUANT_SMALL_WORKSPACE,
                "the workspace has %zu bytes, but the call needs %zu",
                workspace_bytes, bytes);
  TRY(check_pointer("the workspace", workspace, bytes,
                    BQUANT_WORKSPACE_ALIGNMENT));

  /* A call that is refused launches nothing, so look at all launches first. */
  int64_t count = read_word(&table);
  planned_launch launch;
  table_reader rehearsal = table;
  for (int64_t i = 0; i < count; ++i) {
    read_launch(&rehearsal, buffers, workspace, &launch);
    TRY(check_range(&rehearsal, launch.blocks <= INT32_MAX));
  }
  int overlaps = flags == BQUANT_WEIGHTS_READY;
  for (int64_t i = 0; i < count; ++i) {
    read_launch(&table, buffers, workspace, &launch);
    if (launch.blocks <= 0)
      continue;
    TRY(enqueue(&launch, loaded->kernels[i], overlaps, stream));
    overlaps = !(flags & BQUANT_NO_OVERLAP);
  }
  return BQUANT_OK;
}

bquant_status bquant_call(const bquant_function *self, void *const *buffers,
                          const int64_t *sizes, void *workspace,
                          size_t workspace_bytes, uint32_t flags,
                          void *stream) {
  if (flags & ~(uint32_t)(BQUANT_WEIGHTS_READY | BQUANT_NO_OVERLAP))
    return fail(BQUANT_BAD_FLAGS, "flags %#x are unknown", (unsigned)flags);
  TRY(check_pointer("the list of buffers", buffers, self->buffer_count, 1));
  TRY(enter_context(stream));
  return leave_context(call_in_context(self, buffers, sizes, workspace,
                                       workspace_bytes, flags, stream));
}

bquant_status bquant_load(const bquant_function *self, void *stream) {
  bquant_loaded *loaded;
  TRY(enter_context(stream));
  return leave_context(get_loaded(self, &loaded));
}

bquant_status bquant_buffer_sizes(const bquant_function *self,
                                  const int64_t *sizes, size_t *bytes) {
  const bquant_state *state = self->internal;
  table_reader table;
  TRY(check_pointer("the answer", bytes, 1, 1));
  TRY(open_table(self, state->images, sizes, 1, &table));
  for (uint32_t i = 0; i < self->buffer_count; ++i)
    TRY(read_bytes(&table, &bytes[i]));
  return BQUANT_OK;
}

bquant_status bquant_workspace_size(const bquant_function *self, int ordinal,
                                    const int64_t *sizes, size_t *bytes) {
  const bquant_state *state = self->internal;
  device_info device;
  int handle, is_supported = 0;
  TRY(check_pointer("the answer", bytes, 1, 1));
  TRY(require_driver());
  TRY(DRIVER(cuDeviceGet, &handle, ordinal));
  TRY(describe_device(handle, &device));
  /* Only loading tells which image the driver takes, so allow for each. */
  *bytes = 0;
  for (uint32_t i = 0; i < state->image_count; ++i) {
    table_reader table;
    size_t needed = 0;
    if (!suits(&state->images[i], &device))
      continue;
    is_supported = 1;
    TRY(open_table(self, &state->images[i], sizes, device.sm_count, &table));
    /* The workspace's size follows those of the buffers. */
    for (uint32_t j = 0; j <= self->buffer_count; ++j)
      TRY(read_bytes(&table, &needed));
    if (needed > *bytes)
      *bytes = needed;
  }
  return is_supported ? BQUANT_OK : refuse_device(&device);
}

/* NOLINTEND */
