//===- Trial.cpp - Our kernel against ggml's, on this card ----------------===//

#include "Trial.h"

#include "Log.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace bquant::llama {

/// Squared, over the squared result. Both sides round the activations, each in
/// its own way, which gives about 1e-4 and more where they have outliers.
static constexpr double kMostDifference = 5e-3;
/// A smaller gain could be noise, or less than what ggml's own fusions lose.
static constexpr double kLeastGain = 1.03;

bool isChoosingByTime() {
  static const char *setting = std::getenv("BQUANT_TIMING");
  return !setting || *setting != '0';
}

/// All elements, or evenly spread runs of them from the first to the last.
static std::vector<float> sample(const Stream &stream,
                                 const ggml_tensor *tensor) {
  constexpr int64_t kRun = 1 << 16, kMostRuns = 16;
  int64_t count = ggml_nelements(tensor);
  int64_t runs = count > kRun * kMostRuns ? kMostRuns : 1,
          run = runs > 1 ? kRun : count;
  std::vector<float> values(runs * run);
  cuStreamSynchronize(stream.get());
  for (int64_t i = 0; i < runs; ++i)
    ggml_backend_tensor_get(tensor, &values[i * run],
                            sizeof(float) *
                                (i ? (count - run) * i / (runs - 1) : 0),
                            sizeof(float) * run);
  return values;
}

/// A verdict against us, or one that leaves the choice to the clock.
static Verdict compare(Stream &stream, const ggml_cgraph &graph,
                       const Group &group, const Call &call) {
  if (!stream.runNodes(graph, group.first, group.last + 1))
    return {false, "ggml cannot run it", /*isLasting=*/false};
  std::vector<float> theirs = sample(stream, group.result);
  // NaN, so that an element that we do not write shows.
  cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(group.result->data), 0xFF,
                  ggml_nbytes(group.result), stream.get());
  Call afterMemset = call;
  afterMemset.flags = 0;
  if (!afterMemset.enqueue(stream))
    return {false, "its launch failed", /*isLasting=*/false};
  std::vector<float> ours = sample(stream, group.result), residual(ours.size());
  // A large residual would hide a wrong product.
  if (group.getResidual())
    residual = sample(stream, group.getResidual());

  double error = 0, norm = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    error += std::pow(double{ours[i]} - theirs[i], 2);
    norm += std::pow(double{theirs[i]} - residual[i], 2);
  }
  if (!std::isfinite(norm) || norm == 0)
    return {false, "ggml's result is zero or not finite, which proves nothing",
            /*isLasting=*/false};
  bool agrees = error <= kMostDifference * norm;
  return {agrees, concat(agrees ? "within " : "differs by ",
                         std::setprecision(1), std::scientific, error / norm,
                         agrees ? " of ggml" : " from ggml")};
}

Verdict holdTrial(Stream &stream, const ggml_cgraph &graph, const Group &group,
                  const Call &call, std::span<const Group *const> layers) {
  Verdict verdict = compare(stream, graph, group, call);
  if (!verdict.isOurs || !isChoosingByTime())
    return verdict;

  size_t count = std::clamp<size_t>(layers.size(), 4, 32);
  auto getWeights = [&](size_t run, size_t branch) {
    const Group *layer = layers[run % layers.size()];
    bool lends = hasResidentWeights(group) && hasResidentWeights(*layer);
    return (lends ? *layer : group).branches[branch].product->src[0];
  };
  double ours = stream.time([&] {
    Call lent = call;
    for (size_t run = 0; run < count; ++run) {
      for (size_t i = 0; i < group.branches.size(); ++i)
        lent.buffers[i] = getWeights(run, i)->data;
      if (!lent.enqueue(stream))
        return false;
    }
    return true;
  });
  double theirs = stream.time([&] {
    bool hasRun = true;
    for (size_t run = 0; run < count && hasRun; ++run) {
      // ggml knows nodes by their addresses, so copies would not fuse.
      std::vector<ggml_tensor *> lent(group.branches.size());
      for (size_t i = 0; i < lent.size(); ++i)
        lent[i] = getWeights(run, i);
      auto swapWeights = [&] {
        for (size_t i = 0; i < lent.size(); ++i)
          std::swap(lent[i], group.branches[i].product->src[0]);
      };
      swapWeights();
      hasRun = stream.runNodes(graph, group.first, group.last + 1);
      swapWeights();
    }
    return hasRun;
  });
  auto runs = static_cast<double>(count);
  return {ours * kLeastGain <= theirs,
          concat(std::fixed, std::setprecision(1), ours / runs,
                 " us against ggml's ", theirs / runs, ", ", verdict.reason),
          std::isfinite(ours + theirs)};
}

} // namespace bquant::llama
