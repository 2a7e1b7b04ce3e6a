//===- run-layer.cpp - One layer of a GGUF model --------------------------===//
//
//   run-layer model.gguf blk.0.ffn_up.weight x.f32 y.f32
//
// x.f32 holds the activations of any number of tokens, as raw floats. The
// weights go to the card as they lie in the file.
//
//===----------------------------------------------------------------------===//

#include "model.h"

#include "Layer.h"

#include <cuda.h>

#include <array>
#include <fstream>
#include <iostream>
#include <vector>

static void check(CUresult result) {
  const char *text = "unknown CUDA error";
  if (result == CUDA_SUCCESS)
    return;
  cuGetErrorString(result, &text);
  throw std::runtime_error(text);
}

static void check(bquant_status status) {
  if (status != BQUANT_OK)
    throw std::runtime_error(model_last_error());
}

static void *allocate(size_t bytes) {
  CUdeviceptr address = 0;
  if (bytes > 0)
    check(cuMemAlloc(&address, bytes));
  return reinterpret_cast<void *>(address);
}

static void *upload(std::span<const char> data, CUstream stream) {
  void *copy = allocate(data.size());
  check(cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(copy), data.data(),
                          data.size(), stream));
  return copy;
}

static CUstream openCard() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

static std::vector<char> runLayer(const std::string &model,
                                  const std::string &tensor,
                                  const std::string &input) {
  auto [layer, weights, x, bytes, tokens, workspaceBytes] =
      findLayer(model_library(), check, model, tensor, input);
  CUstream stream = openCard();
  std::array buffers = {upload(weights.first(bytes[0]), stream),
                        upload(x, stream), allocate(bytes[2])};
  check(layer->call(layer, buffers.data(), &tokens, allocate(workspaceBytes),
                    workspaceBytes, /*flags=*/0, stream));
  check(cuStreamSynchronize(stream));
  std::vector<char> y(bytes[2]);
  check(cuMemcpyDtoH(y.data(), reinterpret_cast<CUdeviceptr>(buffers[2]),
                     y.size()));
  return y;
}

int main(int argc, char **argv) try {
  if (argc != 5)
    throw std::runtime_error("usage: run-layer MODEL.gguf TENSOR X.f32 Y.f32");
  std::vector<char> y = runLayer(argv[1], argv[2], argv[3]);
  if (!std::ofstream(argv[4], std::ios::binary)
           .write(y.data(), std::ssize(y))
           .flush())
    throw std::runtime_error(std::string("cannot write '") + argv[4] + "'");
  return 0;
} catch (const std::exception &error) {
  std::cerr << "run-layer: " << error.what() << '\n';
  return 1;
}
