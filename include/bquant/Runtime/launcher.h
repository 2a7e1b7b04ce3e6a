/*===- launcher.h - The tables that the launcher works from -------*- C -*-===*\
|*
|* The launcher is C, so that a compiled library can hold a private copy of it
|* and need only libc. These tables never leave the binary that they were made
|* for, and are no part of the ABI.
|*
\*===----------------------------------------------------------------------===*/

#ifndef BQUANT_RUNTIME_LAUNCHER_H
#define BQUANT_RUNTIME_LAUNCHER_H

/* NOLINTBEGIN: this is C, and follows C's conventions. */

#ifndef BQUANT_RUNTIME_ABI_H
#include "bquant/Runtime/abi.h"
#endif

#include <pthread.h>

#ifndef BQUANT_PRIVATE
#define BQUANT_PRIVATE
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A size is an operator, followed by a value for the first two, by nothing for
   the third, and by two sizes for the others. A table's first BQUANT_KEPT_SIZES
   results of those others are numbered as they are computed, and BQUANT_KEPT
   followed by such a number stands for that result again. */
enum bquant_operator {
  BQUANT_CONSTANT,
  BQUANT_SYMBOL,
  BQUANT_SM_COUNT,
  BQUANT_ADD,
  BQUANT_SUB,
  BQUANT_MUL,
  BQUANT_DIV,
  BQUANT_REM,
  BQUANT_MIN,
  BQUANT_MAX,
  BQUANT_EQUAL,
  BQUANT_AT_MOST,
  BQUANT_KEPT
};

enum { BQUANT_KEPT_SIZES = 1024 };

enum bquant_argument {
  BQUANT_BUFFER_ARGUMENT,
  BQUANT_WORKSPACE_ARGUMENT,
  BQUANT_INTEGER_ARGUMENT
};

/* Of a product of cooperative matrices. */
typedef struct bquant_matrix_shape {
  uint32_t rows, columns, depth;
} bquant_matrix_shape;

/* What a Vulkan device needs to run an image. Without cooperative matrices all
   is zero, and any subgroup of 8 or more lanes will do. */
typedef struct bquant_vulkan_needs {
  uint32_t subgroup;
  bquant_matrix_shape int8, f16;
  /* Zero for any. */
  uint32_t vendor;
  /* Whether it has products of bf16 too, in the shape of those of f16. */
  uint32_t has_bf16;
} bquant_vulkan_needs;

/* A Vulkan kernel's push constants are its first block, the address of its
   tables, and then up to 14 parameters. If it has more, the last of these is
   instead the address of the rest, which its helper first writes to the
   workspace. The helper takes that address and as many of them as fit. */
enum { BQUANT_FIRST_PARAMETER = 2, BQUANT_PUSHED_PARAMETERS = 14 };
#define BQUANT_HELPER_SUFFIX "__parameters"

/* A function, compiled for some cards. Its table is a row of words, in which a
   list is a count and then the entries, and a text is a place in `texts`:

     list of requirements: message, size
     for each buffer: its bytes, a size
     the workspace's bytes, a size
     list of launches: kernel, any SPIR-V, its bytes, any tables, their bytes,
       threads, shared bytes, whether it waits for its predecessor, whether it
       is a copy, blocks (a size), list of arguments: kind, size */
typedef struct bquant_image {
  /* A cubin, or PTX that ends with a zero. */
  const void *code;
  int32_t min_capability, max_capability;
  int64_t shared_bytes;
  const int64_t *table;
  const char *const *texts;
  /* For Vulkan, in place of the code and the capabilities. */
  bquant_vulkan_needs needs;
} bquant_image;

/* What bquant_function::internal points to. */
typedef struct bquant_state {
  /* The best first. */
  const bquant_image *images;
  uint32_t image_count;
  /* One for each device used so far. */
  struct bquant_loaded *loaded;
  struct bquant_pipelines *pipelines;
  /* For the pipelines; it starts as zeros. */
  pthread_mutex_t lock;
} bquant_state;

/*===--- launcher.c -------------------------------------------------------===*/

#define BQUANT_TRY(call)                                                       \
  do {                                                                         \
    bquant_status tried = (call);                                              \
    if (tried != BQUANT_OK)                                                    \
      return tried;                                                            \
  } while (0)

typedef struct bquant_reader {
  const int64_t *next;
  const char *const *texts;
  /* Null to only walk the table. */
  const int64_t *sizes;
  int sm_count;
  int overflowed;
  int kept_count;
  int64_t kept[BQUANT_KEPT_SIZES];
} bquant_reader;

enum { BQUANT_MOST_PARAMETERS = 4096 / 8 };

typedef struct bquant_launch {
  const char *kernel, *shader, *tables;
  int64_t shader_bytes, table_bytes;
  int64_t threads, shared_bytes, waits, blocks, parameter_count;
  uint64_t parameters[BQUANT_MOST_PARAMETERS];
} bquant_launch;

/* Applies a binary operator; returns 0 on overflow. */
BQUANT_PRIVATE int bquant_apply(int op, int64_t lhs, int64_t rhs,
                                int64_t *result);

/* Keeps the message for bquant_last_error, and returns `status`. */
__attribute__((format(printf, 2, 3))) BQUANT_PRIVATE bquant_status
bquant_fail(bquant_status status, const char *format, ...);
BQUANT_PRIVATE const char *bquant_last_error(void);
BQUANT_PRIVATE const char *bquant_describe(bquant_status status);

BQUANT_PRIVATE bquant_status bquant_check_pointer(const char *name,
                                                  const void *pointer,
                                                  size_t bytes,
                                                  uint32_t alignment);
BQUANT_PRIVATE bquant_status bquant_check_workspace(const void *workspace,
                                                    size_t bytes,
                                                    size_t needed);
/* What can be checked without a device. */
BQUANT_PRIVATE bquant_status bquant_check_call(const bquant_function *function,
                                               void *const *buffers,
                                               uint32_t flags);
/* Checks the rest, and leaves `table` at the first of `launches`. */
BQUANT_PRIVATE bquant_status bquant_open_call(
    const bquant_function *function, const bquant_image *image, int sm_count,
    void *const *buffers, const int64_t *sizes, void *workspace,
    size_t workspace_bytes, bquant_reader *table, int64_t *launches);
/* Leaves `table` there without a call, and returns how many there are. */
BQUANT_PRIVATE int64_t bquant_open_launches(const bquant_function *function,
                                            const bquant_image *image,
                                            bquant_reader *table);
/* `buffers` is null to only walk the table. */
BQUANT_PRIVATE void bquant_read_launch(bquant_reader *table,
                                       void *const *buffers, void *workspace,
                                       bquant_launch *launch);
/* Raises `bytes` to the workspace that `image` needs. */
BQUANT_PRIVATE bquant_status bquant_grow_workspace(
    const bquant_function *function, const bquant_image *image, int sm_count,
    const int64_t *sizes, size_t *bytes);
BQUANT_PRIVATE bquant_status bquant_buffer_sizes(const bquant_function *self,
                                                 const int64_t *sizes,
                                                 size_t *bytes);

/*===--- cuda.c and vulkan.c: the other entries of the ABI's tables -------===*/

#define BQUANT_DECLARE_ENTRIES(prefix)                                         \
  BQUANT_PRIVATE bquant_status prefix##_load(const bquant_function *self,      \
                                             void *stream);                    \
  BQUANT_PRIVATE bquant_status prefix##_workspace_size(                        \
      const bquant_function *self, int device, const int64_t *sizes,           \
      size_t *bytes);                                                          \
  BQUANT_PRIVATE bquant_status prefix##_call(                                  \
      const bquant_function *self, void *const *buffers, const int64_t *sizes, \
      void *workspace, size_t workspace_bytes, uint32_t flags, void *stream);  \
  /* Unloads the code from every device. No call may be running. */            \
  BQUANT_PRIVATE void prefix##_unload(bquant_state *state);

BQUANT_DECLARE_ENTRIES(bquant)
BQUANT_DECLARE_ENTRIES(bquant_vulkan)

BQUANT_PRIVATE const char *bquant_error_string(bquant_status status);

#ifdef __cplusplus
}
#endif

/* NOLINTEND */

#endif /* BQUANT_RUNTIME_LAUNCHER_H */
