/* An engine's use of kernels.mlir, with answers that are known exactly: row m
   of the weights picks element m + 1 of x.

     caller CALLS    repeats the long checks CALLS times */

#include "kernels.h"

#include <cuda.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                       \
  do {                                                                         \
    if (!(condition)) {                                                        \
      fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition,              \
              kernels_last_error());                                           \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)
#define OK(call) CHECK((call) == 0)

enum {
  SIZE = 1024,
  BLOCK = 32,
  BLOCK_BYTES = 34,
  EXPERT_ROWS = 256,
  MOST_TOKENS = 3,
  WORKSPACE = 1 << 22
};

static int calls;

typedef struct {
  CUcontext context;
  CUstream stream;
  void *w, *x, *y, *workspace;
  int offset;
} Lane;

static void *allocate(size_t bytes) {
  CUdeviceptr address;
  OK(cuMemAlloc(&address, bytes));
  return (void *)address;
}

static void upload(Lane *lane, void *target, const void *source, size_t bytes) {
  OK(cuMemcpyHtoDAsync((CUdeviceptr)target, source, bytes, lane->stream));
  OK(cuStreamSynchronize(lane->stream));
}

static void fill_x(Lane *lane, int offset) {
  float x[MOST_TOKENS * SIZE];
  for (int i = 0; i < MOST_TOKENS * SIZE; ++i)
    x[i] = (float)(offset + i);
  lane->offset = offset;
  upload(lane, lane->x, x, sizeof x);
}

static Lane open_lane(int ordinal) {
  static unsigned char w[SIZE][SIZE / BLOCK][BLOCK_BYTES];
  for (int m = 0; m < SIZE; ++m) {
    int k = (m + 1) % SIZE;
    w[m][k / BLOCK][1] = 0x3c; /* The high byte of 1.0 in f16. */
    w[m][k / BLOCK][2 + k % BLOCK] = 1;
  }
  Lane lane;
  CUdevice device;
  OK(cuDeviceGet(&device, ordinal));
  OK(cuDevicePrimaryCtxRetain(&lane.context, device));
  OK(cuCtxSetCurrent(lane.context));
  OK(cuStreamCreate(&lane.stream, CU_STREAM_NON_BLOCKING));
  lane.w = allocate(sizeof w);
  lane.x = allocate(sizeof(float) * MOST_TOKENS * SIZE);
  lane.y = allocate(sizeof(float) * MOST_TOKENS * SIZE);
  lane.workspace = allocate(WORKSPACE);
  upload(&lane, lane.w, w, sizeof w);
  fill_x(&lane, 0);
  return lane;
}

static void download(Lane *lane, float *target, void *source, int count) {
  OK(cuStreamSynchronize(lane->stream));
  OK(cuMemcpyDtoH(target, (CUdeviceptr)source, sizeof(float) * count));
}

static void expect_rotated(Lane *lane, void *result, int tokens, int steps) {
  float y[MOST_TOKENS * SIZE];
  download(lane, y, result, tokens * SIZE);
  for (int i = 0; i < tokens * SIZE; ++i)
    CHECK(y[i] == lane->offset + i / SIZE * SIZE + (i + steps) % SIZE);
}

static bquant_status rotate(Lane *lane, void *x, void *y, int64_t tokens) {
  return kernels_rotate(lane->w, x, y, tokens, lane->workspace, WORKSPACE,
                        BQUANT_WEIGHTS_READY, lane->stream);
}

static void check_statuses(Lane *lane) {
  size_t bytes = 0;
  OK(kernels_experts_workspace_size(0, 64, &bytes));
  CHECK(bytes > 0 && bytes <= WORKSPACE);
  CHECK(kernels_experts(lane->w, lane->x, lane->x, lane->y, 64, lane->workspace,
                        bytes - 1, 0, lane->stream) == BQUANT_SMALL_WORKSPACE);
  CHECK(rotate(lane, NULL, lane->y, 1) == BQUANT_NULL_POINTER);
  CHECK(rotate(lane, (char *)lane->x + 2, lane->y, 1) ==
        BQUANT_MISALIGNED_POINTER);
  CHECK(rotate(lane, lane->x, lane->y, -1) == BQUANT_BAD_SIZE);
  CHECK(rotate(lane, lane->x, lane->y, INT64_MAX) == BQUANT_BAD_SIZE);
  CHECK(kernels_rotate(lane->w, lane->x, lane->y, 1, lane->workspace, WORKSPACE,
                       1u << 31, lane->stream) == BQUANT_BAD_FLAGS);
  CHECK(strstr(kernels_error_string(BQUANT_BAD_FLAGS), "flag"));
  OK(rotate(lane, NULL, NULL, 0));
}

static void check_table(Lane *lane) {
  const bquant_library *library = kernels_library();
  CHECK(library->abi_version == 1 && library->function_count == 2);
  CHECK(!bquant_find_function(library, "absent") &&
        !bquant_find_tensor(library, "absent"));
  const bquant_function *function = bquant_find_function(library, "rotate");
  CHECK(function->buffer_count == 3 && function->buffers[2].is_result);
  CHECK(!strcmp(function->buffers[0].format, "q8_0") &&
        !strcmp(function->size_names[0], "N"));
  int64_t tokens = 2;
  size_t bytes[3];
  OK(function->buffer_sizes(function, &tokens, bytes));
  CHECK(bytes[0] == SIZE * SIZE / BLOCK * BLOCK_BYTES &&
        bytes[2] == 2 * SIZE * sizeof(float));
  void *buffers[] = {lane->w, lane->x, lane->y};
  OK(function->call(function, buffers, &tokens, lane->workspace, WORKSPACE,
                    BQUANT_NO_OVERLAP, lane->stream));
  expect_rotated(lane, lane->y, 2, 1);
}

/* Each product reads what the last one wrote, and overwrites what it read. */
static void check_chain(Lane *lane, int tokens) {
  void *buffers[] = {lane->x, lane->y};
  fill_x(lane, 7);
  for (int i = 0; i < calls; ++i)
    OK(rotate(lane, buffers[i % 2], buffers[1 - i % 2], tokens));
  expect_rotated(lane, buffers[calls % 2], tokens, calls);
}

static void check_graph(Lane *lane) {
  CUgraph graph;
  CUgraphExec replay;
  void *ids = allocate(2 * MOST_TOKENS * sizeof(int32_t));
  OK(cuStreamBeginCapture(lane->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(kernels_experts(lane->w, lane->x, ids, lane->y, MOST_TOKENS,
                     lane->workspace, WORKSPACE, 0, lane->stream));
  OK(cuStreamEndCapture(lane->stream, &graph));
  OK(cuGraphInstantiateWithFlags(&replay, graph, 0));
  const int32_t choices[][2 * MOST_TOKENS] = {{0, 1, 2, 3, 0, 0},
                                              {3, 4, -1, 1, 2, 1}};
  for (int round = 0; round < 2; ++round) {
    float y[2 * MOST_TOKENS * EXPERT_ROWS];
    fill_x(lane, 100 * round + 1);
    upload(lane, ids, choices[round], sizeof choices[round]);
    OK(cuGraphLaunch(replay, lane->stream));
    download(lane, y, lane->y, 2 * MOST_TOKENS * EXPERT_ROWS);
    for (int i = 0; i < 2 * MOST_TOKENS * EXPERT_ROWS; ++i) {
      int slot = i / EXPERT_ROWS, id = choices[round][slot];
      int k = (id * EXPERT_ROWS + i % EXPERT_ROWS + 1) % SIZE;
      CHECK(y[i] ==
            (id < 0 || id > 3 ? 0 : lane->offset + slot / 2 * SIZE + k));
    }
  }
}

static void *repeat(void *argument) {
  Lane *lane = argument;
  OK(cuCtxSetCurrent(lane->context));
  for (int i = 0; i < calls; ++i) {
    fill_x(lane, lane->offset + 1);
    OK(rotate(lane, lane->x, lane->y, 1 + i % MOST_TOKENS));
    expect_rotated(lane, lane->y, 1 + i % MOST_TOKENS, 1);
  }
  return NULL;
}

/* Two threads and streams on the first card, and one on the last. */
static void check_threads(void) {
  int cards;
  OK(cuDeviceGetCount(&cards));
  Lane lanes[] = {open_lane(0), open_lane(0), open_lane(cards - 1)};
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) {
    lanes[i].offset = 10000 * i;
    OK(pthread_create(&threads[i], NULL, repeat, &lanes[i]));
  }
  for (int i = 0; i < 3; ++i)
    OK(pthread_join(threads[i], NULL));
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  calls = atoi(argv[1]);
  OK(cuInit(0));
  check_threads();
  Lane lane = open_lane(0);
  check_statuses(&lane);
  check_table(&lane);
  check_chain(&lane, 1);
  check_chain(&lane, MOST_TOKENS);
  check_graph(&lane);
  puts("all answers are exact");
  return 0;
}
