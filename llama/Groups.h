//===- Groups.h - Nodes that one function can replace -----------*- C++ -*-===//

#ifndef BQUANT_LLAMA_GROUPS_H
#define BQUANT_LLAMA_GROUPS_H

#include "ggml.h"

#include <string>
#include <vector>

namespace bquant::llama {

/// An elementwise node after a product.
struct Step {
  /// What its other operand has a value for.
  enum class Extent : uint8_t {
    /// There is none: the node is a SCALE.
    None,
    Tensor,
    Row,
    Element,
    Expert,
    ExpertRow,
  };
  const ggml_tensor *node = nullptr;
  const ggml_tensor *operand = nullptr;
  Extent extent = Extent::None;
};

struct Branch {
  /// A MUL_MAT or a MUL_MAT_ID.
  ggml_tensor *product = nullptr;
  std::vector<Step> steps;
};

/// A product and the steps that follow it; or a gate and an up, and their GLU.
struct Group {
  /// Its nodes' positions in the graph. Any other node among them is a view.
  int first = 0, last = 0;
  /// The gate comes first. With a GLU and one branch, the gate and the up are
  /// halves of its rows.
  std::vector<Branch> branches;
  const ggml_tensor *glu = nullptr;
  /// For halves: whether the up's is the first.
  bool isSwapped = false;
  ggml_tensor *result = nullptr;

  const ggml_tensor *getWeights() const { return branches[0].product->src[0]; }
  ggml_tensor *getInput() const { return branches[0].product->src[1]; }
  /// Null without experts.
  ggml_tensor *getIds() const { return branches[0].product->src[2]; }
  /// All that it reads: each branch's weights, x, the ids, and then the steps'
  /// operands.
  std::vector<const ggml_tensor *> getOperands() const;
  /// What is added to each element of the result at the end, or null.
  const ggml_tensor *getResidual() const;
};

/// Whether ggml computes nothing for `node`.
bool isIdle(const ggml_tensor *node);
bool isQuantizedProduct(const ggml_tensor *node);
/// Why such a product is left to ggml; empty if it need not be.
std::string findObstacle(const ggml_tensor *product);

/// The groups that start at the product at `first`, the longest first. It looks
/// at no address, so the graph need not be allocated yet.
std::vector<Group> matchGroups(const ggml_cgraph &graph, int first);

/// Whether a node of `group` lies where an operand does. ggml's allocator may
/// give it an operand's memory after that operand's last reader.
bool overwritesOperand(const ggml_cgraph &graph, const Group &group);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_GROUPS_H
