/*===- abi.h - The C interface of compiled kernels ----------------*- C -*-===*\
|*
|* Every generated header begins with a copy of this one. Within one ABI version
|* nothing here changes, but for new statuses, new flags and new fields at the
|* end of bquant_library.
|*
\*===----------------------------------------------------------------------===*/

#ifndef BQUANT_RUNTIME_ABI_H
#define BQUANT_RUNTIME_ABI_H

/* NOLINTBEGIN: this is C, and follows C's conventions. */

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BQUANT_ABI_VERSION 1

typedef int32_t bquant_status;
enum {
  BQUANT_OK = 0,
  /* A pointer is null, though its buffer is not empty. */
  BQUANT_NULL_POINTER = 1,
  BQUANT_MISALIGNED_POINTER = 2,
  /* A size is negative, too large, or breaks a rule of the function. */
  BQUANT_BAD_SIZE = 3,
  BQUANT_SMALL_WORKSPACE = 4,
  BQUANT_BAD_FLAGS = 5,
  /* None of the compiled code runs on this card. */
  BQUANT_UNSUPPORTED_DEVICE = 6,
  /* There is no CUDA driver of version 12 or later, or it finds no card. */
  BQUANT_NO_DRIVER = 7,
  /* There is no Vulkan loader, or a call of it failed. */
  BQUANT_VULKAN_ERROR = 8,
  /* The driver returned an error: the status is this plus its CUresult. */
  BQUANT_DRIVER_ERROR = 10000
};

enum {
  /* No kernel still in flight writes the weights. The call may then start to
     read them before the preceding kernel of the stream ends. */
  BQUANT_WEIGHTS_READY = 1,
  /* No kernel starts before the preceding one ends, even within the call. */
  BQUANT_NO_OVERLAP = 2
};

#define BQUANT_WORKSPACE_ALIGNMENT 16

/* One pointer of a call: a dense tensor, or one plane of a quantized one. */
typedef struct bquant_buffer {
  const char *name;
  /* "f32", "f16", "bf16", "i32" and so on; a plane is "u8". */
  const char *type;
  /* For a plane, the name of its format; otherwise empty. */
  const char *format;
  /* The checkpoint tensor that it was imported from, or empty. */
  const char *tensor;
  uint32_t alignment;
  uint32_t is_result;
} bquant_buffer;

/* `sizes` holds one value for each of `size_names`. `stream` is a CUstream or a
   cudaStream_t, and decides the device; null is the default stream of the
   thread's current context, or of device 0 if it has none. All of these may be
   called from any thread. */
typedef struct bquant_function {
  const char *name;
  uint32_t buffer_count;
  uint32_t size_count;
  /* Arguments in order, then results. */
  const bquant_buffer *buffers;
  const char *const *size_names;
  /* The checkpoint tensors that it can take as weights, ended by null. */
  const char *const *tensors;

  /* Loads the code onto the stream's device, as the first call otherwise does.
     Loading may allocate and wait. */
  bquant_status (*load)(const struct bquant_function *self, void *stream);
  /* Gives the extent of each buffer in `bytes[0 .. buffer_count)`. */
  bquant_status (*buffer_sizes)(const struct bquant_function *self,
                                const int64_t *sizes, size_t *bytes);
  /* `device` is an ordinal, as cudaSetDevice takes it. */
  bquant_status (*workspace_size)(const struct bquant_function *self,
                                  int device, const int64_t *sizes,
                                  size_t *bytes);
  /* Enqueues the kernels; it neither allocates nor waits. The workspace needs
     no initial contents. Calls that may run at once need one each. */
  bquant_status (*call)(const struct bquant_function *self,
                        void *const *buffers, const int64_t *sizes,
                        void *workspace, size_t workspace_bytes, uint32_t flags,
                        void *stream);
  /* Why the last of these that failed on this thread did so. */
  const char *(*last_error)(void);

  void *internal;
} bquant_function;

typedef struct bquant_library {
  uint32_t abi_version;
  uint32_t function_count;
  const bquant_function *functions;
  /* JSON: the targets, and each function's buffers, shapes and strides. */
  const char *description;
  /* The IR that was compiled. */
  const char *source;
  const char *(*error_string)(bquant_status status);
  /* Only in a library for Vulkan: see vulkan.h. */
  void (*unload)(const struct bquant_library *self, void *stream);
} bquant_library;

/* A shared library exports a function of this type under this name. */
typedef const bquant_library *(*bquant_library_getter)(void);
#define BQUANT_LIBRARY_GETTER "bquant_get_library"

/* The function called `name`, or null. */
static inline const bquant_function *
bquant_find_function(const bquant_library *library, const char *name) {
  uint32_t i;
  for (i = 0; i < library->function_count; ++i)
    if (strcmp(library->functions[i].name, name) == 0)
      return &library->functions[i];
  return NULL;
}

/* The first function that takes the checkpoint tensor `name`, or null. */
static inline const bquant_function *
bquant_find_tensor(const bquant_library *library, const char *name) {
  uint32_t i;
  const char *const *tensor;
  for (i = 0; i < library->function_count; ++i)
    for (tensor = library->functions[i].tensors; *tensor; ++tensor)
      if (strcmp(*tensor, name) == 0)
        return &library->functions[i];
  return NULL;
}

#ifdef __cplusplus
}
#endif

/* NOLINTEND */

#endif /* BQUANT_RUNTIME_ABI_H */
