//===- Groups.cpp - Nodes that one function can replace -------------------===//

#include "Groups.h"

#include "ggml-impl.h"

#include <algorithm>
#include <map>

namespace bquant::llama {

static constexpr size_t kMostNodes = 48;
/// Beyond, a dense matrix beside quantized ones would hold them up.
static constexpr int64_t kMostDenseColumns = 16;

static const ggml_tensor *getRoot(const ggml_tensor *tensor) {
  return tensor->view_src ? tensor->view_src : tensor;
}

std::vector<ggml_tensor *> Group::getOperands() const {
  std::vector<ggml_tensor *> operands;
  for (const ggml_tensor *node : nodes)
    for (ggml_tensor *source : node->src)
      if (source && !inner.contains(source))
        operands.push_back(source);
  return operands;
}

static bool isUsableProduct(const ggml_tensor *node) {
  return isProduct(node) && findObstacle(node).empty();
}

/// The product whose input the norm at `position` gives, with its weight and
/// bias; or null.
static const ggml_tensor *findNormedProduct(const ggml_cgraph &graph,
                                            int position) {
  const ggml_tensor *value = graph.nodes[position];
  for (int i = position + 1; i < graph.n_nodes && isNorm(graph.nodes[position]);
       ++i) {
    const ggml_tensor *node = graph.nodes[i];
    if (isIdle(node))
      continue;
    if (isUsableProduct(node))
      return skipReshapes(node->src[1]) == value && !isBatched(node) ? node
                                                                     : nullptr;
    if ((node->op != GGML_OP_MUL && node->op != GGML_OP_ADD) ||
        node->src[0] != value || getRoot(node->src[1])->op != GGML_OP_NONE)
      break;
    value = node;
  }
  return nullptr;
}

namespace {
class GroupBuilder {
public:
  /// `product` is the first of the group that starts at `first`.
  GroupBuilder(const ggml_cgraph &graph, int first, const ggml_tensor *product)
      : graph(graph), leader(product),
        group{first, first, countColumns(product)} {}

  /// Takes nodes before `end` for as long as it can.
  Group build(int end);

private:
  bool canRead(const ggml_tensor *node, int position) const;
  bool canTake(int position) const;
  void findResults();

  const ggml_cgraph &graph;
  const ggml_tensor *leader;
  Group group;
  /// The memory that its nodes write.
  std::set<const ggml_tensor *> written;
};
} // namespace

bool GroupBuilder::canRead(const ggml_tensor *node, int position) const {
  const ggml_tensor *source = node->src[position];
  bool isIds = source->type == GGML_TYPE_I32 && node->op != GGML_OP_ROPE;
  // Such as a permuted view of one of its own nodes.
  if (!group.inner.contains(source))
    return !written.contains(getRoot(source)) &&
           (ggml_is_contiguous(source) || isProduct(node) || isIds);
  // What it computes differs by column, and other operands must not.
  switch (node->op) {
  case GGML_OP_MUL_MAT:
  case GGML_OP_MUL_MAT_ID:
    return position != 0;
  case GGML_OP_ADD_ID:
    return position != 1;
  case GGML_OP_ROPE:
  case GGML_OP_SET_ROWS:
    return position == 0;
  case GGML_OP_ADD:
  case GGML_OP_SUB:
  case GGML_OP_MUL:
  case GGML_OP_DIV:
    return position == 0 || findExtent(node) <= Extent::OneForEachRow;
  default:
    return node->op != GGML_OP_REPEAT;
  }
}

bool GroupBuilder::canTake(int position) const {
  const ggml_tensor *node = graph.nodes[position];
  if (!(isProduct(node) ? isUsableProduct(node)
                        : isComputable(node, group.columns)))
    return false;
  bool isConnected = position == group.first;
  for (int i = 0; i < GGML_MAX_SRC; ++i) {
    if (node->src[i] && !canRead(node, i))
      return false;
    isConnected = isConnected || group.inner.contains(node->src[i]);
  }
  if (node == leader || position == group.first)
    return true;
  if (isBatched(leader) || group.nodes.size() == kMostNodes)
    return false;
  if (isProduct(node))
    return !isBatched(node) && node->src[1] == leader->src[1] &&
           node->src[2] == leader->src[2] &&
           (isQuantizedProduct(node) || group.columns <= kMostDenseColumns);
  return node->op == GGML_OP_REPEAT
             ? leader->op == GGML_OP_MUL_MAT_ID
             : isConnected && !findNormedProduct(graph, position);
}

void GroupBuilder::findResults() {
  std::vector<int> positions;
  std::map<const ggml_tensor *, int> uses;
  for (int i = group.first; i <= group.last; ++i)
    if (group.inner.contains(graph.nodes[i]) ||
        graph.nodes[i]->op == GGML_OP_SET_ROWS) {
      positions.push_back(i);
      for (const ggml_tensor *source : graph.nodes[i]->src)
        ++uses[source];
    }
  for (int i : positions) {
    ggml_tensor *node = graph.nodes[i];
    // What nothing reads is what the graph is computed for.
    bool isNeeded = ggml_node_get_use_count(&graph, i) > uses[node] ||
                    (uses[node] == 0 && !isIdle(node)) ||
                    (node->flags & GGML_TENSOR_FLAG_OUTPUT);
    if (!isNeeded)
      continue;
    // Of two views that may overlap, it writes what holds both.
    auto other = std::ranges::find(group.results, getRoot(node), getRoot);
    if (other == group.results.end())
      group.results.push_back(node);
    else
      *other = node->view_src;
  }
}

Group GroupBuilder::build(int end) {
  for (int i = group.first; i < end; ++i) {
    ggml_tensor *node = graph.nodes[i];
    if (isIdle(node)) {
      if (group.inner.contains(node->src[0]) && findWindow(node, group.columns))
        group.inner.insert(node);
      continue;
    }
    if (!canTake(i))
      break;
    group.last = i;
    group.nodes.push_back(node);
    written.insert(getRoot(node));
    if (node->op != GGML_OP_SET_ROWS)
      group.inner.insert(node);
    if (isProduct(node))
      group.products.push_back(node);
  }
  findResults();
  return group;
}

Group isolateProduct(const ggml_cgraph &graph, int position) {
  return GroupBuilder(graph, position, graph.nodes[position])
      .build(position + 1);
}

/// ggml is good at dense products, but a router gains from what is around it.
static bool isWorthTaking(const Group &group) {
  return std::ranges::any_of(group.products, isQuantizedProduct) ||
         std::ranges::count(group.nodes, GGML_OP_ARGSORT, &ggml_tensor::op);
}

std::vector<Group> findGroups(const ggml_cgraph &graph) {
  std::vector<Group> groups;
  for (int i = 0; i < graph.n_nodes; ++i) {
    const ggml_tensor *node = graph.nodes[i];
    const ggml_tensor *product = isIdle(node) ? nullptr
                                 : isUsableProduct(node)
                                     ? node
                                     : findNormedProduct(graph, i);
    if (!product)
      continue;
    if (Group group = GroupBuilder(graph, i, product).build(graph.n_nodes);
        isWorthTaking(group)) {
      i = group.last;
      groups.push_back(std::move(group));
    }
  }
  return groups;
}

static bool overlap(const ggml_tensor *lhs, const ggml_tensor *rhs) {
  auto left = reinterpret_cast<uintptr_t>(lhs->data),
       right = reinterpret_cast<uintptr_t>(rhs->data);
  return left < right + ggml_nbytes(rhs) && right < left + ggml_nbytes(lhs);
}

bool overwritesOperand(const Group &group) {
  for (const ggml_tensor *operand : group.getOperands())
    for (const ggml_tensor *node : group.nodes)
      if (overlap(node, operand) &&
          !(node->op == GGML_OP_SET_ROWS && node->src[2] == operand))
        return true;
  return false;
}

} // namespace bquant::llama
