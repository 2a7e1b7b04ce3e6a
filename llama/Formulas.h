//===- Formulas.h - The arithmetic of ggml's ops ----------------*- C++ -*-===//

#ifndef BQUANT_LLAMA_FORMULAS_H
#define BQUANT_LLAMA_FORMULAS_H

#include "TextBuilder.h"
#include "ggml.h"

#include <optional>

namespace bquant::llama {

/// Whether `node` maps each element of its one operand by a formula we know.
bool isUnaryFormula(const ggml_tensor *node);
Scalar applyUnary(const ggml_tensor *node, const Scalar &x);
Scalar applyBinary(const ggml_tensor *node, const Scalar &lhs,
                   const Scalar &rhs);
Scalar applyGlu(const ggml_tensor *glu, Scalar gate, Scalar up);

/// What a ROPE does to the first pairs of each head.
struct Rotation {
  /// The angle of each pair at position 1, before any factor of the model's.
  std::vector<double> angles;
  double magnitude = 1;
  /// Whether element i pairs with one in the other half, and not its neighbour.
  bool pairsHalves = false;
};
/// Empty for the kinds that vision models use.
std::optional<Rotation> readRotation(const ggml_tensor *rope);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_FORMULAS_H
