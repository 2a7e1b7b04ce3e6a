//===- Groups.cpp - Nodes that one function can replace -------------------===//

#include "Groups.h"

#include "ggml-impl.h"

#include <algorithm>
#include <optional>

namespace bquant::llama {

using Extent = Step::Extent;

std::vector<const ggml_tensor *> Group::getOperands() const {
  std::vector<const ggml_tensor *> operands;
  operands.reserve(branches.size());
  for (const Branch &branch : branches)
    operands.push_back(branch.product->src[0]);
  operands.push_back(getInput());
  if (getIds())
    operands.push_back(getIds());
  for (const Branch &branch : branches)
    for (const Step &step : branch.steps)
      if (step.operand)
        operands.push_back(step.operand);
  return operands;
}

const ggml_tensor *Group::getResidual() const {
  const std::vector<Step> &steps = branches[0].steps;
  return !steps.empty() && steps.back().extent == Extent::Element
             ? steps.back().operand
             : nullptr;
}

bool isIdle(const ggml_tensor *node) {
  return ggml_op_is_empty(node->op) || ggml_is_empty(node) ||
         !(node->flags & GGML_TENSOR_FLAG_COMPUTE);
}

bool isQuantizedProduct(const ggml_tensor *node) {
  return (node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID) &&
         ggml_is_quantized(node->src[0]->type) && !isIdle(node);
}

std::string findObstacle(const ggml_tensor *product) {
  const ggml_tensor *weights = product->src[0], *input = product->src[1],
                    *ids = product->src[2];
  // Such as a quantized KV cache, whose every length would be a new kernel.
  if (weights->op != GGML_OP_NONE || !ggml_is_contiguous(weights))
    return "its matrix is a view or a result, and not a model's weights";
  if (input->type != GGML_TYPE_F32 || product->type != GGML_TYPE_F32)
    return "its activations are not f32";
  if (input->nb[0] != sizeof(float) || !ggml_is_contiguous(product) ||
      (ids && ids->nb[0] != sizeof(int32_t)))
    return "a row of its operands has gaps";
  if (ggml_prec_get_src(product, 1) == GGML_PREC_F32)
    return "the model forbids rounding its activations";
  if (ids && input->ne[1] != 1 && input->ne[1] != ids->ne[0])
    return "its slots share activations in groups";
  return "";
}

namespace {

/// Walks forward from a product, over what computes nothing.
class Matcher {
public:
  Matcher(const ggml_cgraph &graph, int first)
      : graph(graph), position(first) {}

  ggml_tensor *get() const { return graph.nodes[position]; }
  int getPosition() const { return position; }
  /// Whether the node may go unwritten, since only `readers` nodes read it.
  bool isPrivate(int readers = 1) const {
    return ggml_node_has_n_uses(&graph, position, readers);
  }
  /// At the next node that computes something.
  std::optional<Matcher> next() const {
    for (int i = position + 1; i < graph.n_nodes; ++i)
      if (!isIdle(graph.nodes[i]))
        return Matcher(graph, i);
    return std::nullopt;
  }
  /// Moves on to the step that follows, if any, and adds it to `branch`.
  bool takeStep(Branch &branch);

private:
  std::optional<Step> matchExpertScale(const ggml_tensor *value,
                                       const ggml_tensor *ids);

  const ggml_cgraph &graph;
  int position;
};

} // namespace

static bool isPlainFloats(const ggml_tensor *tensor) {
  return tensor->type == GGML_TYPE_F32 && ggml_is_contiguous(tensor);
}

static std::optional<Step> matchBinary(const ggml_tensor *node,
                                       const ggml_tensor *value) {
  if (node->src[0] != value && node->src[1] != value)
    return std::nullopt;
  const ggml_tensor *other = node->src[node->src[0] == value ? 1 : 0];
  if (!isPlainFloats(other) || !ggml_are_same_shape(node, value))
    return std::nullopt;
  // With one column, only its origin tells a bias from a residual.
  if (node->op == GGML_OP_ADD && ggml_are_same_shape(other, value) &&
      (other->op != GGML_OP_NONE || ggml_nrows(other) > 1))
    return Step{node, other, Extent::Element};
  if (ggml_nelements(other) == 1)
    return Step{node, other, Extent::Tensor};
  if (ggml_nrows(other) == 1 && other->ne[0] == value->ne[0])
    return Step{node, other, Extent::Row};
  return std::nullopt;
}

/// llama.cpp repeats the experts' scales for each token, picks them by the ids,
/// and multiplies.
std::optional<Step> Matcher::matchExpertScale(const ggml_tensor *value,
                                              const ggml_tensor *ids) {
  const ggml_tensor *repeat = get(), *scales = repeat->src[0];
  std::optional<Matcher> picked = next();
  std::optional<Matcher> scaled = picked ? picked->next() : std::nullopt;
  if (!scaled || !isPrivate() || !picked->isPrivate() ||
      !isPlainFloats(scales) || ggml_nelements(scales) != scales->ne[1] ||
      repeat->ne[0] != 1 || repeat->ne[1] != scales->ne[1])
    return std::nullopt;
  const ggml_tensor *rows = picked->get(), *node = scaled->get();
  if (rows->op != GGML_OP_GET_ROWS || rows->src[0] != repeat ||
      rows->src[1] != ids || node->op != GGML_OP_MUL || node->src[0] != value ||
      node->src[1] != rows)
    return std::nullopt;
  position = scaled->position;
  return Step{node, scales, Extent::Expert};
}

bool Matcher::takeStep(Branch &branch) {
  const ggml_tensor *value = get(), *ids = branch.product->src[2];
  std::optional<Matcher> after = next();
  if (!after || !isPrivate() ||
      (!branch.steps.empty() && branch.steps.back().extent == Extent::Element))
    return false;
  const ggml_tensor *node = after->get();
  std::optional<Step> step;
  if (node->op == GGML_OP_ADD || node->op == GGML_OP_MUL)
    step = matchBinary(node, value);
  else if (node->op == GGML_OP_SCALE && node->src[0] == value)
    step = Step{node};
  else if (node->op == GGML_OP_ADD_ID && node->src[0] == value &&
           node->src[2] == ids && isPlainFloats(node->src[1]))
    step = Step{node, node->src[1], Extent::ExpertRow};
  else if (node->op == GGML_OP_REPEAT && ids)
    step = after->matchExpertScale(value, ids);
  if (!step || !isPlainFloats(step->node) || step->node->view_src)
    return false;
  branch.steps.push_back(*step);
  position = after->position;
  return true;
}

static bool isKnownGlu(const ggml_tensor *node) {
  return node->op == GGML_OP_GLU && isPlainFloats(node) &&
         ggml_get_glu_op(node) <= GGML_GLU_OP_SWIGLU_CLAMP;
}

/// Whether two products can share a kernel and their activations.
static bool areSiblings(const ggml_tensor *lhs, const ggml_tensor *rhs) {
  return isQuantizedProduct(rhs) && findObstacle(rhs).empty() &&
         lhs->src[1] == rhs->src[1] && lhs->src[2] == rhs->src[2] &&
         lhs->src[0]->type == rhs->src[0]->type &&
         ggml_are_same_shape(lhs->src[0], rhs->src[0]) &&
         ggml_prec_get_src(lhs, 1) == ggml_prec_get_src(rhs, 1);
}

/// `group`, which ends where `matcher` is, with a second branch and their GLU.
static std::optional<Group> matchGlu(const Matcher &matcher, Group group) {
  std::optional<Matcher> second = matcher.next();
  if (!second || !matcher.isPrivate() || group.getResidual() ||
      !areSiblings(group.branches[0].product, second->get()))
    return std::nullopt;
  Branch branch{second->get()};
  while (second->takeStep(branch))
    if (branch.steps.back().extent == Extent::Element)
      return std::nullopt;
  std::optional<Matcher> end = second->next();
  if (!end || !second->isPrivate() || !isKnownGlu(end->get()))
    return std::nullopt;
  ggml_tensor *glu = end->get();
  group.branches.push_back(branch);
  if (glu->src[0] == second->get() && glu->src[1] == matcher.get())
    std::swap(group.branches[0], group.branches[1]);
  else if (glu->src[0] != matcher.get() || glu->src[1] != second->get())
    return std::nullopt;
  group.glu = group.result = glu;
  group.last = end->getPosition();
  return group;
}

/// Whether `view` is the first or the second half of each row of `whole`.
static bool isHalf(const ggml_tensor *view, const ggml_tensor *whole,
                   bool isSecond) {
  return view->op == GGML_OP_VIEW && view->src[0] == whole &&
         2 * view->ne[0] == whole->ne[0] &&
         view->view_offs == (isSecond ? whole->nb[1] / 2 : 0) &&
         std::equal(view->ne + 1, view->ne + GGML_MAX_DIMS, whole->ne + 1) &&
         std::equal(view->nb, view->nb + GGML_MAX_DIMS, whole->nb);
}

/// `group`, a bare product, with the GLU of the halves of its rows.
static std::optional<Group> matchGluOfHalves(const ggml_cgraph &graph,
                                             const Matcher &matcher,
                                             Group group) {
  std::optional<Matcher> end = matcher.next();
  if (!end || !isKnownGlu(end->get()) || group.result->ne[0] % 2)
    return std::nullopt;
  ggml_tensor *glu = end->get();
  if (glu->src[1]) {
    int views = 0;
    for (int i = group.first + 1; i < end->getPosition(); ++i)
      if (const ggml_tensor *node = graph.nodes[i];
          node == glu->src[0] || node == glu->src[1])
        views += ggml_node_get_use_count(&graph, i) == 1 &&
                 !(node->flags & GGML_TENSOR_FLAG_OUTPUT) &&
                 isHalf(node, group.result, node == glu->src[1]);
    if (views != 2 || !matcher.isPrivate(views))
      return std::nullopt;
  } else if (glu->src[0] == group.result && matcher.isPrivate()) {
    group.isSwapped = ggml_get_op_params_i32(glu, 1) != 0;
  } else {
    return std::nullopt;
  }
  group.glu = group.result = glu;
  group.last = end->getPosition();
  return group;
}

std::vector<Group> matchGroups(const ggml_cgraph &graph, int first) {
  Matcher matcher(graph, first);
  Group group{first, first, {{matcher.get()}}};
  group.result = matcher.get();
  std::vector<Group> groups = {group};
  if (std::optional<Group> gated = matchGluOfHalves(graph, matcher, group))
    return {*gated, group};
  while (matcher.takeStep(group.branches[0])) {
    group.last = matcher.getPosition();
    group.result = matcher.get();
    groups.push_back(group);
  }
  if (std::optional<Group> gated = matchGlu(matcher, group))
    groups.push_back(*gated);
  std::ranges::reverse(groups);
  return groups;
}

static bool overlap(const ggml_tensor *lhs, const ggml_tensor *rhs) {
  auto left = reinterpret_cast<uintptr_t>(lhs->data),
       right = reinterpret_cast<uintptr_t>(rhs->data);
  return left < right + ggml_nbytes(rhs) && right < left + ggml_nbytes(lhs);
}

bool overwritesOperand(const ggml_cgraph &graph, const Group &group) {
  for (const ggml_tensor *operand : group.getOperands())
    for (int i = group.first; i <= group.last; ++i)
      if (!isIdle(graph.nodes[i]) && overlap(graph.nodes[i], operand))
        return true;
  return false;
}

} // namespace bquant::llama
