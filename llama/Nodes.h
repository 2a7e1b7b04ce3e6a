//===- Nodes.h - Which of ggml's nodes we can compute -----------*- C++ -*-===//
//
// A group sees each tensor as an equal piece for each *column*: a token.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LLAMA_NODES_H
#define BQUANT_LLAMA_NODES_H

#include "ggml.h"

#include <optional>
#include <string>

namespace bquant::llama {

/// Whether ggml computes nothing for `node`.
bool isIdle(const ggml_tensor *node);
bool isProduct(const ggml_tensor *node);
bool isQuantizedProduct(const ggml_tensor *node);
bool isNorm(const ggml_tensor *node);
/// Why a product is left to ggml; empty if it need not be.
std::string findObstacle(const ggml_tensor *product);
/// Whether its operands have batches that cannot be taken as columns.
bool isBatched(const ggml_tensor *product);
int64_t countColumns(const ggml_tensor *product);

/// The tensor that `tensor` is with another shape, or itself.
const ggml_tensor *skipReshapes(const ggml_tensor *tensor);

/// How the second operand of an elementwise node covers the first.
enum class Extent : uint8_t { Whole, OneForEachRow, OneRow, OneNumber };
std::optional<Extent> findExtent(const ggml_tensor *node);

/// A view as a range in each row of a tensor without gaps.
struct Window {
  const ggml_tensor *whole = nullptr;
  /// Of one column: its rows, and the length of each in `whole`.
  int64_t rows = 1, length = 0;
  int64_t first = 0, count = 0;
};
std::optional<Window> findWindow(const ggml_tensor *view, int64_t columns);

/// For a node that is neither a product nor idle.
bool isComputable(const ggml_tensor *node, int64_t columns);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_NODES_H
