//===- copy.cu - Reads bytes, and does nothing with them ------------------===//
//
// For each line "BYTES COPIES" of its input, prints the microseconds that one
// kernel takes in a graph of COPIES. Like a product, a kernel may ask for its
// first bytes before its predecessor has ended.
//
//===----------------------------------------------------------------------===//

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

constexpr int kThreads = 512, kLoads = 8, kReplays = 8;

static void check(cudaError_t status) {
  if (status == cudaSuccess)
    return;
  std::fprintf(stderr, "copy: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

__global__ void __launch_bounds__(kThreads, 2)
    readAll(const uint4 *pieces, size_t count, unsigned *sink) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  size_t threads = size_t{gridDim.x} * kThreads;
  unsigned digest = 0;
  for (size_t first = blockIdx.x * kThreads + threadIdx.x; first < count;
       first += kLoads * threads) {
    uint4 loaded[kLoads] = {};
    for (int i = 0; i < kLoads; ++i)
      if (first + i * threads < count)
        loaded[i] = __ldcs(pieces + first + i * threads);
#if __CUDA_ARCH__ >= 900
    if (first < threads)
      cudaGridDependencySynchronize();
#endif
    for (uint4 piece : loaded)
      digest ^= piece.x ^ piece.y ^ piece.z ^ piece.w;
  }
  // Keeps the loads alive.
  if (digest == 1)
    *sink = digest;
}

static float timeGraph(cudaGraphExec_t graph, cudaStream_t stream) {
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  std::array<float, 7> times;
  for (float &milliseconds : times) {
    check(cudaGraphLaunch(graph, stream));
    check(cudaEventRecord(start, stream));
    for (int i = 0; i < kReplays; ++i)
      check(cudaGraphLaunch(graph, stream));
    check(cudaEventRecord(end, stream));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&milliseconds, start, end));
  }
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(end));
  std::sort(times.begin(), times.end());
  return 1e3f * times[times.size() / 2] / kReplays;
}

int main() {
  cudaDeviceProp device;
  cudaStream_t stream;
  check(cudaGetDeviceProperties(&device, 0));
  check(cudaStreamCreate(&stream));
  cudaLaunchAttribute overlap{
      cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = device.major >= 9;
  cudaLaunchConfig_t launch{
      dim3(device.multiProcessorCount), dim3(kThreads), 0, stream, &overlap, 1};

  for (size_t bytes, copies; std::scanf("%zu %zu", &bytes, &copies) == 2;) {
    size_t count = bytes / sizeof(uint4), room = (count + 15) / 16 * 16;
    uint4 *pieces;
    check(cudaMalloc(&pieces, (copies * room + 1) * sizeof(uint4)));
    check(cudaMemset(pieces, 0x5a, copies * room * sizeof(uint4)));
    auto *sink = reinterpret_cast<unsigned *>(pieces + copies * room);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (size_t copy = 0; copy < copies; ++copy)
      check(cudaLaunchKernelEx(&launch, readAll, pieces + copy * room, count,
                               sink));
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&executable, graph));
    std::printf("%f\n", timeGraph(executable, stream) / copies);
    check(cudaGraphExecDestroy(executable));
    check(cudaGraphDestroy(graph));
    check(cudaFree(pieces));
  }
}
