//===- Backend.cpp - One CUDA back end, on both sides' kernels ------------===//

#include "Backend.h"

#include "Log.h"
#include "ggml-impl.h"

#include <algorithm>

namespace bquant::llama {

/// Over all plans. It bounds the card's memory that their CUDA graphs take.
static constexpr int64_t kMostPlannedNodes = 1 << 15;

Backend::Backend(ggml_backend_t backend, const ggml_backend_i &ggml,
                 const std::string &peer)
    : backend(backend), computeByGgml(ggml.graph_compute),
      stream(backend, ggml), planner(stream, peer) {
  if (stream.getTarget().empty())
    say(stream.getCardName() + " is older than sm_80, so ggml's kernels stay");
}

Backend::~Backend() {
  if (takenProducts)
    explain(concat("card ", stream.getDevice(), " took ", takenProducts,
                   " groups of nodes, and ", stream.getWorkspaceBytes() >> 20,
                   " MiB of workspace"));
}

/// A rebuilt graph has a new uid, though mostly the same contents.
static std::string getSignature(const ggml_cgraph &graph) {
  std::string signature;
  auto add = [&](const auto &...fields) {
    (signature.append(reinterpret_cast<const char *>(&fields),
                      reinterpret_cast<const char *>(&fields + 1)),
     ...);
  };
  auto addTensor = [&](const ggml_tensor *tensor) {
    add(tensor->type, tensor->op, tensor->buffer, tensor->data, tensor->ne,
        tensor->nb);
  };
  for (int i = 0; i < graph.n_nodes; ++i) {
    const ggml_tensor *node = graph.nodes[i];
    addTensor(node);
    add(node->op_params, node->flags, ggml_node_get_use_count(&graph, i));
    for (const ggml_tensor *source : node->src)
      if (source && !isIdle(node))
        addTensor(source);
  }
  return signature;
}

auto Backend::findPlan(const ggml_cgraph &graph, std::string &signature)
    -> GraphPlan * {
  auto found = graph.uid ? std::ranges::find(plans, graph.uid, &GraphPlan::uid)
                         : plans.end();
  if (found == plans.end()) {
    signature = getSignature(graph);
    found = std::ranges::find(plans, signature, &GraphPlan::signature);
  }
  if (found == plans.end())
    return nullptr;
  found->uid = graph.uid;
  plans.splice(plans.begin(), plans, found);
  return &*found;
}

void Backend::dropOldPlans() {
  int64_t nodes = 0;
  std::erase_if(plans, [&](const GraphPlan &plan) {
    bool isOver = nodes > kMostPlannedNodes;
    // Even the smallest plan takes time to search.
    nodes += std::max(plan.nodes, 64);
    return isOver;
  });
}

bool Backend::enqueue(const ggml_cgraph &graph, const GraphPlan &plan) {
  int done = 0;
  for (const Call &call : plan.calls) {
    if (!stream.runNodes(graph, done, call.first))
      return false;
    done = call.enqueue(stream) ? call.last + 1 : call.first;
  }
  return stream.runNodes(graph, done, graph.n_nodes);
}

ggml_status Backend::compute(ggml_cgraph *graph) {
  if (stream.getTarget().empty() ||
      std::none_of(graph->nodes, graph->nodes + graph->n_nodes,
                   isQuantizedProduct))
    return computeByGgml(backend, graph);
  auto getStatus = [](bool hasRun) {
    return hasRun ? GGML_STATUS_SUCCESS : GGML_STATUS_FAILED;
  };
  Stream::Scope scope(stream);
  std::string signature;
  GraphPlan *plan = findPlan(*graph, signature);
  if (!plan) {
    std::optional<std::vector<Call>> calls = planner.planAndRun(*graph);
    if (calls) {
      takenProducts += calls->size();
      plans.push_front({std::move(signature), graph->uid, graph->n_nodes,
                        std::move(*calls), planner.isFitForCapture()});
      dropOldPlans();
    }
    return getStatus(calls.has_value());
  }
  if (plan->calls.empty())
    return computeByGgml(backend, graph);

  if (plan->isFitForCapture &&
      (!plan->captured || plan->workspaceBytes != stream.getWorkspaceBytes())) {
    plan->captured = stream.capture([&] { return enqueue(*graph, *plan); });
    plan->workspaceBytes = stream.getWorkspaceBytes();
    plan->isFitForCapture = plan->captured != nullptr;
  }
  if (plan->captured)
    return getStatus(!cuGraphLaunch(plan->captured.get(), stream.get()));
  explain("a graph runs without capture, as it would in ggml");
  return getStatus(enqueue(*graph, *plan));
}

void keepOperandsAlive(const ggml_cgraph &graph,
                       const ggml_backend_graph_optimize_params &allocator) {
  for (const Group &group : findGroups(graph))
    for (ggml_tensor *operand : group.getOperands())
      // Weights and caches have their memory already, and keep it.
      if (group.nodes.size() > 1 &&
          !(operand->view_src ? operand->view_src : operand)->buffer)
        allocator.add_alloc_dep(allocator.user_data, operand,
                                group.nodes.back());
}

} // namespace bquant::llama
