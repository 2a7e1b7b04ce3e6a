//===- FunctionText.h - A group of nodes as a bquant function ---*- C++ -*-===//

#ifndef BQUANT_LLAMA_FUNCTIONTEXT_H
#define BQUANT_LLAMA_FUNCTIONTEXT_H

#include "Groups.h"

namespace bquant::llama {

struct FunctionText {
  /// A module of one function, which takes `Group::getOperands`. The text is
  /// the same for all like layers, and for a range of column counts.
  std::string module;
  /// Such as "q4_K 14336x4096 x2, swiglu, up to 8 columns of q8".
  std::string summary;
  /// Its one dynamic size, which it lacks if that is 1.
  int64_t columns = 0;
};

FunctionText writeFunction(const Group &group);

/// Such as "q4_K 14336x4096".
std::string describeWeights(const ggml_tensor *weights);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_FUNCTIONTEXT_H
