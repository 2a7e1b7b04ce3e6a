//===- Groups.h - Nodes that one function can replace -----------*- C++ -*-===//

#ifndef BQUANT_LLAMA_GROUPS_H
#define BQUANT_LLAMA_GROUPS_H

#include "Nodes.h"

#include <set>
#include <vector>

namespace bquant::llama {

/// Products on one input, with the norm before them and what follows them up to
/// the next product. The compiler decides what shares a kernel.
struct Group {
  /// Its nodes' positions in the graph. Any other node among them is idle.
  int first = 0, last = 0;
  int64_t columns = 0;
  /// Those that compute something, in order.
  std::vector<ggml_tensor *> nodes, products;
  /// The nodes, and the views of them that it follows.
  std::set<const ggml_tensor *> inner;
  /// Those of them that the rest of the graph needs.
  std::vector<ggml_tensor *> results;

  /// What it reads from outside.
  std::vector<ggml_tensor *> getOperands() const;
};

/// It looks at no address, so the graph need not be allocated yet.
std::vector<Group> findGroups(const ggml_cgraph &graph);
/// The product at `position` alone.
Group isolateProduct(const ggml_cgraph &graph, int position);

/// Whether a node of `group` lies where an operand does. ggml's allocator may
/// give it an operand's memory after that operand's last reader.
bool overwritesOperand(const Group &group);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_GROUPS_H
