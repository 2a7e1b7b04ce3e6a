/*===- launcher.c - Checks a call, and reads its launches -----------------===*/

/* NOLINTBEGIN: this is C, and follows C's conventions. */

#ifndef BQUANT_RUNTIME_LAUNCHER_H
#include "bquant/Runtime/launcher.h"
#endif

#include <stdarg.h>
#include <stdio.h>

/*===--- Errors -----------------------------------------------------------===*/

static _Thread_local char last_error[512];

const char *bquant_last_error(void) { return last_error; }

const char *bquant_describe(bquant_status status) {
  static const char *const texts[] = {
      "success",
      "a pointer is null",
      "a pointer is misaligned",
      "a size is not allowed",
      "the workspace is too small",
      "a flag is unknown",
      "none of the compiled code runs on this card",
      "there is no card with a CUDA driver of version 12 or later",
      "the Vulkan loader or driver failed"};
  return status >= 0 && (size_t)status < sizeof texts / sizeof *texts
             ? texts[status]
             : "unknown status";
}

bquant_status bquant_fail(bquant_status status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(last_error, sizeof last_error, format, values);
  va_end(values);
  return status;
}

/*===--- Reading a table --------------------------------------------------===*/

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

static int64_t read_word(bquant_reader *table) { return *table->next++; }

static const char *read_text(bquant_reader *table) {
  return table->texts[read_word(table)];
}

static int64_t read_size(bquant_reader *table) {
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

static bquant_status check_range(const bquant_reader *table, int in_range) {
  return in_range && !table->overflowed
             ? BQUANT_OK
             : bquant_fail(BQUANT_BAD_SIZE, "the sizes are too large");
}

static bquant_status read_bytes(bquant_reader *table, size_t *bytes) {
  int64_t value = read_size(table);
  *bytes = value > 0 ? (size_t)value : 0;
  return check_range(table, 1);
}

/* Checks the sizes, and leaves `table` at the buffers. */
static bquant_status open_table(const bquant_function *function,
                                const bquant_image *image, const int64_t *sizes,
                                int sm_count, bquant_reader *table) {
  *table = (bquant_reader){image->table, image->texts, sizes, sm_count, 0};
  if (function->size_count && !sizes)
    return bquant_fail(BQUANT_NULL_POINTER, "the list of sizes is null");
  for (uint32_t i = 0; i < function->size_count; ++i)
    if (sizes[i] < 0)
      return bquant_fail(BQUANT_BAD_SIZE, "size %s is negative",
                         function->size_names[i]);
  for (int64_t count = read_word(table); count; --count) {
    const char *message = read_text(table);
    int64_t holds = read_size(table);
    BQUANT_TRY(check_range(table, 1));
    if (!holds)
      return bquant_fail(BQUANT_BAD_SIZE, "%s", message);
  }
  return BQUANT_OK;
}

void bquant_read_launch(bquant_reader *table, void *const *buffers,
                        void *workspace, bquant_launch *launch) {
  launch->kernel = read_text(table);
  launch->shader = read_text(table);
  launch->shader_bytes = read_word(table);
  launch->tables = read_text(table);
  launch->table_bytes = read_word(table);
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
    if (i < BQUANT_MOST_PARAMETERS)
      launch->parameters[i] = value;
  }
  /* A copy of a buffer onto itself. */
  if (is_idle)
    launch->blocks = 0;
}

int64_t bquant_open_launches(const bquant_function *function,
                             const bquant_image *image, bquant_reader *table) {
  *table = (bquant_reader){image->table, image->texts};
  for (int64_t count = read_word(table); count; --count) {
    read_text(table);
    read_size(table);
  }
  for (uint32_t i = 0; i <= function->buffer_count; ++i)
    read_size(table);
  return read_word(table);
}

/*===--- Checking a call --------------------------------------------------===*/

bquant_status bquant_check_pointer(const char *name, const void *pointer,
                                   size_t bytes, uint32_t alignment) {
  if (bytes && !pointer)
    return bquant_fail(BQUANT_NULL_POINTER, "the pointer to %s is null", name);
  if (bytes && (uintptr_t)pointer % alignment)
    return bquant_fail(BQUANT_MISALIGNED_POINTER,
                       "%s is not aligned to %u bytes", name,
                       (unsigned)alignment);
  return BQUANT_OK;
}

bquant_status bquant_check_workspace(const void *workspace, size_t bytes,
                                     size_t needed) {
  if (bytes < needed)
    return bquant_fail(BQUANT_SMALL_WORKSPACE,
                       "the workspace has %zu bytes, but the call needs %zu",
                       bytes, needed);
  return bquant_check_pointer("the workspace", workspace, needed,
                              BQUANT_WORKSPACE_ALIGNMENT);
}

bquant_status bquant_check_call(const bquant_function *function,
                                void *const *buffers, uint32_t flags) {
  if (flags & ~(uint32_t)(BQUANT_WEIGHTS_READY | BQUANT_NO_OVERLAP))
    return bquant_fail(BQUANT_BAD_FLAGS, "flags %#x are unknown",
                       (unsigned)flags);
  return bquant_check_pointer("the list of buffers", buffers,
                              function->buffer_count, 1);
}

bquant_status bquant_open_call(const bquant_function *function,
                               const bquant_image *image, int sm_count,
                               void *const *buffers, const int64_t *sizes,
                               void *workspace, size_t workspace_bytes,
                               bquant_reader *table, int64_t *launches) {
  size_t bytes;
  BQUANT_TRY(open_table(function, image, sizes, sm_count, table));
  for (uint32_t i = 0; i < function->buffer_count; ++i) {
    const bquant_buffer *buffer = &function->buffers[i];
    BQUANT_TRY(read_bytes(table, &bytes));
    BQUANT_TRY(bquant_check_pointer(buffer->name, buffers[i], bytes,
                                    buffer->alignment));
  }
  BQUANT_TRY(read_bytes(table, &bytes));
  BQUANT_TRY(bquant_check_workspace(workspace, workspace_bytes, bytes));

  /* A call that is refused launches nothing, so look at all launches first. */
  *launches = read_word(table);
  bquant_launch launch;
  bquant_reader rehearsal = *table;
  for (int64_t i = 0; i < *launches; ++i) {
    bquant_read_launch(&rehearsal, buffers, workspace, &launch);
    BQUANT_TRY(check_range(&rehearsal, launch.blocks <= INT32_MAX));
  }
  return BQUANT_OK;
}

bquant_status bquant_buffer_sizes(const bquant_function *self,
                                  const int64_t *sizes, size_t *bytes) {
  const bquant_state *state = self->internal;
  bquant_reader table;
  BQUANT_TRY(bquant_check_pointer("the answer", bytes, 1, 1));
  BQUANT_TRY(open_table(self, state->images, sizes, 1, &table));
  for (uint32_t i = 0; i < self->buffer_count; ++i)
    BQUANT_TRY(read_bytes(&table, &bytes[i]));
  return BQUANT_OK;
}

bquant_status bquant_grow_workspace(const bquant_function *function,
                                    const bquant_image *image, int sm_count,
                                    const int64_t *sizes, size_t *bytes) {
  bquant_reader table;
  size_t needed = 0;
  BQUANT_TRY(open_table(function, image, sizes, sm_count, &table));
  /* The workspace's size follows those of the buffers. */
  for (uint32_t i = 0; i <= function->buffer_count; ++i)
    BQUANT_TRY(read_bytes(&table, &needed));
  if (needed > *bytes)
    *bytes = needed;
  return BQUANT_OK;
}

/* NOLINTEND */
