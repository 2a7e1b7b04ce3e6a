//===- FunctionText.h - A group of nodes as a bquant function ---*- C++ -*-===//

#ifndef BQUANT_LLAMA_FUNCTIONTEXT_H
#define BQUANT_LLAMA_FUNCTIONTEXT_H

#include "Groups.h"

#include <map>

namespace bquant::llama {

struct FunctionText {
  /// A module of one function. The text is the same for all like layers, and
  /// for a range of column counts.
  std::string module;
  /// Such as "q4_K 14336x4096 x2, SWIGLU, up to 8 columns of q8".
  std::string summary;
  /// What it takes, and then what it gives.
  std::vector<const ggml_tensor *> buffers;
  /// Its dynamic sizes.
  std::map<std::string, int64_t> sizes;
  /// Whether the next kernel starts only when the results can be read.
  bool holdsSuccessor = false;
};

FunctionText writeFunction(const Group &group, bool holdsSuccessor);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_FUNCTIONTEXT_H
