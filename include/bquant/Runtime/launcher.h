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

/* A function, compiled for some cards. Its table is a row of words, in which a
   list is a count and then the entries, and a text is a place in `texts`:

     list of requirements: message, size
     for each buffer: its bytes, a size
     the workspace's bytes, a size
     list of launches: kernel, threads, shared bytes, whether it waits for its
       predecessor, whether it is a copy, blocks (a size), list of arguments:
       kind, size */
typedef struct bquant_image {
  /* A cubin, or PTX that ends with a zero. */
  const void *code;
  int32_t min_capability, max_capability;
  int64_t shared_bytes;
  const int64_t *table;
  const char *const *texts;
} bquant_image;

/* What bquant_function::internal points to. */
typedef struct bquant_state {
  /* The best first. */
  const bquant_image *images;
  uint32_t image_count;
  /* One for each device used so far. */
  struct bquant_loaded *loaded;
} bquant_state;

/* Applies a binary operator; returns 0 on overflow. */
BQUANT_PRIVATE int bquant_apply(int op, int64_t lhs, int64_t rhs,
                                int64_t *result);

/* The entries of bquant_function and bquant_library. */
BQUANT_PRIVATE bquant_status bquant_load(const bquant_function *self,
                                         void *stream);
BQUANT_PRIVATE bquant_status bquant_buffer_sizes(const bquant_function *self,
                                                 const int64_t *sizes,
                                                 size_t *bytes);
BQUANT_PRIVATE bquant_status bquant_workspace_size(const bquant_function *self,
                                                   int device,
                                                   const int64_t *sizes,
                                                   size_t *bytes);
BQUANT_PRIVATE bquant_status bquant_call(const bquant_function *self,
                                         void *const *buffers,
                                         const int64_t *sizes, void *workspace,
                                         size_t workspace_bytes, uint32_t flags,
                                         void *stream);
BQUANT_PRIVATE const char *bquant_last_error(void);
BQUANT_PRIVATE const char *bquant_error_string(bquant_status status);

/* Unloads the code from every device. No call may be running. */
BQUANT_PRIVATE void bquant_unload(bquant_state *state);

#ifdef __cplusplus
}
#endif

/* NOLINTEND */

#endif /* BQUANT_RUNTIME_LAUNCHER_H */
