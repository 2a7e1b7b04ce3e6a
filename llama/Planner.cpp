//===- Planner.cpp - Decides which nodes of a graph we take ---------------===//

#include "Planner.h"

#include "Kernels.h"
#include "Log.h"
#include "bquant/Cache/DiskCache.h"
#include "ggml-impl.h"

#include <ranges>

namespace bquant::llama {

void Planner::report(bool isOurs, const std::string &what,
                     const std::string &why) const {
  if (isExplaining())
    say(concat("card ", stream.getDevice(), isOurs ? " takes " : " leaves ",
               what, ": ", why));
}

auto Planner::findCandidates(const ggml_cgraph &graph) const
    -> std::vector<Candidate> {
  std::vector<Candidate> candidates;
  for (const ggml_tensor *node : std::span(graph.nodes, graph.n_nodes))
    if (std::string obstacle =
            isQuantizedProduct(node) ? findObstacle(node) : "";
        !obstacle.empty())
      report(false, concat("a product of ", ggml_type_name(node->src[0]->type)),
             obstacle);
  auto add = [&](const Group &group) {
    bool isSafe = !overwritesOperand(group);
    if (isSafe)
      candidates.push_back({group});
    return isSafe;
  };
  for (const Group &group : findGroups(graph))
    if (!add(group))
      for (int i = group.first; i <= group.last; ++i)
        if (isQuantizedProduct(graph.nodes[i]))
          add(isolateProduct(graph, i));

  const Group *next = nullptr;
  for (auto &[group, text] : std::views::reverse(candidates)) {
    bool precedesOurs = next && std::all_of(graph.nodes + group.last + 1,
                                            graph.nodes + next->first, isIdle);
    text = writeFunction(group, /*holdsSuccessor=*/!precedesOurs);
    next = &group;
  }
  return candidates;
}

std::string Planner::getVerdictKey(const FunctionText &text) const {
  return concat("verdict on ", stream.getCardName(), " against ", peer,
                isChoosingByTime() ? ", timed\n" : "\n", text.module);
}

const Verdict *Planner::findVerdict(const FunctionText &text) {
  if (!verdicts.contains(text.module)) {
    std::optional<std::string> stored = DiskCache().load(getVerdictKey(text));
    if (!stored)
      return nullptr;
    verdicts[text.module] = {stored->starts_with('+'), stored->substr(1)};
  }
  return &verdicts[text.module];
}

const Verdict &Planner::record(const FunctionText &text, Verdict verdict) {
  // If it cannot be stored, the next process holds the trial again.
  if (verdict.isLasting)
    std::ignore = DiskCache().store(
        getVerdictKey(text), (verdict.isOurs ? "+" : "-") + verdict.reason);
  return verdicts[text.module] = std::move(verdict);
}

std::optional<std::vector<Call>> Planner::planAndRun(const ggml_cgraph &graph) {
  std::vector<Candidate> candidates = findCandidates(graph);
  std::map<std::string, std::vector<const Group *>> layers;
  for (const auto &[group, text] : candidates)
    if (const Verdict *verdict = findVerdict(text); !verdict || verdict->isOurs)
      layers[text.module].push_back(&group);
  std::set<std::string> modules;
  for (const auto &entry : layers)
    modules.insert(entry.first);
  compileKernels(modules, stream.getTarget());

  std::vector<Call> calls;
  int done = 0;
  isFit = true;
  auto runUpTo = [&](int end) {
    stream.takeFitness();
    bool hasRun = stream.runNodes(graph, std::exchange(done, end), end);
    isFit = isFit && stream.takeFitness();
    return hasRun;
  };
  for (const auto &[group, text] : candidates) {
    const Verdict *verdict = findVerdict(text);
    Call call;
    if (!verdict || verdict->isOurs) {
      call.function = findKernel(text.module, stream.getTarget());
      std::string obstacle = call.function ? call.bind(group, text, stream)
                                           : "it does not compile";
      if (!obstacle.empty()) {
        report(false, text.summary, obstacle);
        continue;
      }
      if (!runUpTo(group.first))
        return std::nullopt;
    }
    if (!verdict)
      verdict = &record(
          text, holdTrial(stream, graph, group, call, layers[text.module]));
    report(verdict->isOurs, text.summary, verdict->reason);
    if (verdict->isOurs && call.enqueue(stream)) {
      done = group.last + 1;
      calls.push_back(std::move(call));
    }
  }
  return runUpTo(graph.n_nodes) ? std::optional(std::move(calls))
                                : std::nullopt;
}

} // namespace bquant::llama
