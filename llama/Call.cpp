//===- Call.cpp - A compiled function, bound to a group -------------------===//

#include "Call.h"

#include "Log.h"

#include <algorithm>

namespace bquant::llama {

/// llama.cpp fills a card to within a margin, and does not know of ours.
static constexpr size_t kMostWorkspaceBytes = size_t{192} << 20;

bool hasResidentWeights(const Group &group) {
  return std::ranges::all_of(group.products, [](const ggml_tensor *product) {
    return ggml_backend_buffer_get_usage(product->src[0]->buffer) ==
           GGML_BACKEND_BUFFER_USAGE_WEIGHTS;
  });
}

std::string Call::bind(const Group &group, const FunctionText &text,
                       Stream &stream) {
  const std::vector<const ggml_tensor *> &tensors = text.buffers;
  for (uint32_t i = 0; i < function->size_count; ++i)
    sizes.push_back(text.sizes.at(function->size_names[i]));
  std::vector<size_t> extents(function->buffer_count);
  if (function->buffer_sizes(function, sizes.data(), extents.data()))
    return function->last_error();
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (extents[i] != ggml_nbytes(tensors[i]))
      return "ggml lays an operand out in another way";
    if (reinterpret_cast<uintptr_t>(tensors[i]->data) %
        function->buffers[i].alignment)
      return "an operand is not aligned";
    buffers.push_back(tensors[i]->data);
  }
  first = group.first;
  last = group.last;
  holdsSuccessor = text.holdsSuccessor;
  flags = hasResidentWeights(group) ? BQUANT_WEIGHTS_READY : 0;

  size_t bytes = 0;
  if (function->load(function, stream.get()) ||
      function->workspace_size(function, stream.getDevice(), sizes.data(),
                               &bytes))
    return function->last_error();
  if (bytes > kMostWorkspaceBytes ||
      !stream.growWorkspace(std::max<size_t>(bytes, 1)))
    return concat("there is no room for a workspace of ", bytes >> 20, " MiB");
  return "";
}

bool Call::enqueue(Stream &stream) const {
  stream.setReleased(true);
  if (!function->call(function, buffers.data(), sizes.data(),
                      stream.getWorkspace(), stream.getWorkspaceBytes(), flags,
                      stream.get())) {
    stream.setReleased(!holdsSuccessor);
    return true;
  }
  say(concat("a launch failed, so ggml's kernels stay: ",
             function->last_error()));
  return false;
}

} // namespace bquant::llama
