//===- Planner.h - Decides which nodes of a graph we take -------*- C++ -*-===//

#ifndef BQUANT_LLAMA_PLANNER_H
#define BQUANT_LLAMA_PLANNER_H

#include "FunctionText.h"
#include "Trial.h"

#include <map>
#include <optional>

namespace bquant::llama {

class Planner {
public:
  /// Verdicts hold only against the `peer`, a build of ggml.
  Planner(Stream &stream, std::string peer)
      : stream(stream), peer(std::move(peer)) {}

  /// Runs `graph` for the first time, since a trial needs real operands. Gives
  /// the calls that it took, or nothing if ggml failed.
  std::optional<std::vector<Call>> planAndRun(const ggml_cgraph &graph);

  /// Whether a CUDA graph can hold what the last plan leaves to ggml.
  bool isFitForCapture() const { return isFit; }

private:
  struct Candidate {
    Group group;
    FunctionText text;
  };

  std::vector<Candidate> findCandidates(const ggml_cgraph &graph) const;
  std::string getVerdictKey(const FunctionText &text) const;
  /// Null if there has been no trial.
  const Verdict *findVerdict(const FunctionText &text);
  const Verdict &record(const FunctionText &text, Verdict verdict);
  void report(bool isOurs, const std::string &what,
              const std::string &why) const;

  Stream &stream;
  std::string peer;
  /// By the function's text.
  std::map<std::string, Verdict> verdicts;
  bool isFit = false;
};

} // namespace bquant::llama

#endif // BQUANT_LLAMA_PLANNER_H
