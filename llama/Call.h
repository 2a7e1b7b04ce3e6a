//===- Call.h - A compiled function, bound to a group -----------*- C++ -*-===//

#ifndef BQUANT_LLAMA_CALL_H
#define BQUANT_LLAMA_CALL_H

#include "FunctionText.h"
#include "Stream.h"
#include "bquant/Runtime/abi.h"

namespace bquant::llama {

/// It holds addresses on the card and no tensor, so it serves any later graph
/// with the same contents.
struct Call {
  /// The nodes that it replaces.
  int first = 0, last = 0;
  const bquant_function *function = nullptr;
  /// Those of `FunctionText::buffers`.
  std::vector<void *> buffers;
  std::vector<int64_t> sizes;
  uint32_t flags = 0;
  bool holdsSuccessor = false;

  /// Loads the code and makes room for it. Returns why it cannot run, if so.
  std::string bind(const Group &group, const FunctionText &text,
                   Stream &stream);
  bool enqueue(Stream &stream) const;
};

/// Whether the group's weights are a loaded model's. Those that ggml copies
/// from the host for each batch lie in another kind of buffer, and are in
/// flight.
bool hasResidentWeights(const Group &group);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_CALL_H
