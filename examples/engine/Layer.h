//===- Layer.h - A layer's function and operands ----------------*- C++ -*-===//
// Include the compiled library's header first.

#ifndef BQUANT_EXAMPLES_ENGINE_LAYER_H
#define BQUANT_EXAMPLES_ENGINE_LAYER_H

#include "Gguf.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <span>
#include <stdexcept>

/// The mapping lasts as long as the program.
inline std::span<const char> mapFile(const std::string &path) {
  size_t bytes = std::filesystem::file_size(path);
  int file = open(path.c_str(), O_RDONLY);
  void *data = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (data == MAP_FAILED)
    throw std::runtime_error("cannot map '" + path + "'");
  return {static_cast<const char *>(data), bytes};
}

struct Layer {
  const bquant_function *function = nullptr;
  std::span<const char> weights, x;
  /// Of the weights, x and y.
  std::array<size_t, 3> bytes = {};
  /// The function's one size.
  int64_t tokens = 1;
  size_t workspaceBytes = 0;
};

/// `check` throws for a status that is an error.
inline Layer findLayer(const bquant_library *library,
                       void (*check)(bquant_status), const std::string &model,
                       const std::string &tensor, const std::string &input) {
  const bquant_function *function = bquant_find_tensor(library, tensor.c_str());
  if (!function || function->buffer_count != 3 || function->size_count != 1)
    throw std::runtime_error("no plain linear layer was compiled for '" +
                             tensor + "'");

  Layer layer = {function, GgufReader(mapFile(model)).find(tensor),
                 mapFile(input)};
  check(function->buffer_sizes(function, &layer.tokens, layer.bytes.data()));
  if (layer.weights.size() < layer.bytes[0] ||
      layer.x.size() % layer.bytes[1] != 0)
    throw std::runtime_error(
        "the weights are cut short, or x does not hold whole tokens");
  layer.tokens = static_cast<int64_t>(layer.x.size() / layer.bytes[1]);
  check(function->buffer_sizes(function, &layer.tokens, layer.bytes.data()));
  check(function->workspace_size(function, /*device=*/0, &layer.tokens,
                                 &layer.workspaceBytes));
  return layer;
}

#endif // BQUANT_EXAMPLES_ENGINE_LAYER_H
