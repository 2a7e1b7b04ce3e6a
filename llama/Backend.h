//===- Backend.h - One CUDA back end, on both sides' kernels ----*- C++ -*-===//

#ifndef BQUANT_LLAMA_BACKEND_H
#define BQUANT_LLAMA_BACKEND_H

#include "Planner.h"

#include <list>

namespace bquant::llama {

/// It lives as long as the back end, which one thread uses at a time.
class Backend {
public:
  /// `ggml` has the back end's own functions.
  Backend(ggml_backend_t backend, const ggml_backend_i &ggml,
          const std::string &peer);
  ~Backend();

  /// Plans a graph at its first run, captures it at its second, and replays it
  /// from then on.
  ggml_status compute(ggml_cgraph *graph);

private:
  struct GraphPlan {
    /// All that decides what the graph's kernels are given.
    std::string signature;
    /// Of the graph that it last served; zero is none.
    uint64_t uid = 0;
    int nodes = 0;
    std::vector<Call> calls;
    bool isFitForCapture = false;
    CapturedGraph captured;
    /// The workspace that `captured` has in it.
    size_t workspaceBytes = 0;
  };

  /// Moves it to the front. Without one, `signature` is the graph's.
  GraphPlan *findPlan(const ggml_cgraph &graph, std::string &signature);
  void dropOldPlans();
  bool enqueue(const ggml_cgraph &graph, const GraphPlan &plan);

  ggml_backend_t backend;
  decltype(ggml_backend_i::graph_compute) computeByGgml;
  Stream stream;
  Planner planner;
  /// The most recently used first. A server alternates among batch sizes, and a
  /// model with experts on the host comes in a piece for each layer.
  std::list<GraphPlan> plans;
  size_t takenProducts = 0;
};

/// Asks ggml's allocator to keep each group's operands until its last node.
void keepOperandsAlive(const ggml_cgraph &graph,
                       const ggml_backend_graph_optimize_params &allocator);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_BACKEND_H
