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

/// A near tie may fall either way, but a wrong kernel misses nearly all.
static constexpr double kMostOtherIds = 0.25;

namespace {
/// Some elements of a result, in runs of one length.
struct Sample {
  /// All that its node writes, or evenly spread runs from the first to the
  /// last.
  explicit Sample(const ggml_tensor *result);
  /// From the result, or a tensor that is laid out like it.
  std::vector<double> read(const ggml_tensor *tensor) const;

  std::vector<size_t> offsets;
  int64_t length = 0;
};
} // namespace

Sample::Sample(const ggml_tensor *result) {
  constexpr int64_t kMostRows = 64, kLongestRun = 1 << 14;
  const ggml_tensor *places =
      result->op == GGML_OP_SET_ROWS ? result->src[1] : nullptr;
  int64_t rows = places ? places->ne[0] : ggml_nrows(result),
          taken = std::min(rows, kMostRows);
  length =
      rows > kMostRows ? std::min(result->ne[0], kLongestRun) : result->ne[0];
  for (int64_t i = 0; i < taken; ++i) {
    int64_t row = i ? (rows - 1) * i / (taken - 1) : 0;
    if (places)
      ggml_backend_tensor_get(places, &row, row * sizeof(row), sizeof(row));
    size_t offset =
        i ? (result->ne[0] - length) * i / (taken - 1) * result->nb[0] : 0;
    for (int dim = 1; dim < GGML_MAX_DIMS; row /= result->ne[dim++])
      offset += row % result->ne[dim] * result->nb[dim];
    offsets.push_back(offset);
  }
}

std::vector<double> Sample::read(const ggml_tensor *tensor) const {
  std::vector<double> values;
  std::vector<int32_t> words(length);
  std::vector<float> floats(length);
  for (size_t offset : offsets) {
    void *bytes = tensor->type == GGML_TYPE_F32
                      ? static_cast<void *>(floats.data())
                      : words.data();
    ggml_backend_tensor_get(tensor, bytes, offset,
                            ggml_row_size(tensor->type, length));
    if (tensor->type == GGML_TYPE_I32)
      floats.assign(words.begin(), words.end());
    else if (tensor->type != GGML_TYPE_F32)
      ggml_get_type_traits(tensor->type)
          ->to_float(bytes, floats.data(), length);
    values.insert(values.end(), floats.begin(), floats.end());
  }
  return values;
}

/// What is added to a result at the end, or null. A large one would hide a
/// wrong product.
static const ggml_tensor *findResidual(const Group &group,
                                       const ggml_tensor *result) {
  for (const ggml_tensor *term : {result->src[1], result->src[0]})
    if (result->op == GGML_OP_ADD && !group.inner.contains(term) &&
        ggml_are_same_shape(term, result))
      return term;
  return nullptr;
}

/// Over `kMostDifference`, they disagree. NaN if ggml's result proves nothing.
static double measureDifference(const Group &group, const ggml_tensor *result,
                                const Sample &sample,
                                const std::vector<double> &theirs) {
  std::vector<double> ours = sample.read(result), residual(ours.size());
  if (const ggml_tensor *term = findResidual(group, result))
    residual = sample.read(term);
  double error = 0, norm = 0, others = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    error += std::pow(ours[i] - theirs[i], 2);
    norm += std::pow(theirs[i] - residual[i], 2);
    others += ours[i] != theirs[i];
  }
  if (result->type == GGML_TYPE_I32)
    return others > kMostOtherIds * static_cast<double>(ours.size());
  return !std::isfinite(norm) || norm == 0 ? NAN
         : std::isnan(error)               ? INFINITY
                                           : error / norm;
}

/// A verdict against us, or one that leaves the choice to the clock.
static Verdict compare(Stream &stream, const ggml_cgraph &graph,
                       const Group &group, const Call &call) {
  if (!stream.runNodes(graph, group.first, group.last + 1))
    return {false, "ggml cannot run it", /*isLasting=*/false};
  cuStreamSynchronize(stream.get());
  std::vector<Sample> samples(group.results.begin(), group.results.end());
  std::vector<std::vector<double>> theirs;
  for (size_t i = 0; i < samples.size(); ++i) {
    const ggml_tensor *result = group.results[i];
    theirs.push_back(samples[i].read(result));
    // NaN, so that an element that we do not write shows.
    for (size_t offset : samples[i].offsets)
      cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(result->data) + offset,
                      0xFF, ggml_row_size(result->type, samples[i].length),
                      stream.get());
  }
  Call afterMemset = call;
  afterMemset.flags = 0;
  if (!afterMemset.enqueue(stream))
    return {false, "its launch failed", /*isLasting=*/false};
  cuStreamSynchronize(stream.get());

  double worst = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    double difference =
        measureDifference(group, group.results[i], samples[i], theirs[i]);
    if (std::isnan(difference))
      return {false,
              "ggml's result is zero or not finite, which proves nothing",
              /*isLasting=*/false};
    worst = std::max(worst, difference);
  }
  bool agrees = worst <= kMostDifference;
  return {agrees,
          concat(agrees ? "within " : "differs by ", std::setprecision(1),
                 std::scientific, worst, agrees ? " of ggml" : " from ggml")};
}

Verdict holdTrial(Stream &stream, const ggml_cgraph &graph, const Group &group,
                  const Call &call, std::span<const Group *const> layers) {
  Verdict verdict = compare(stream, graph, group, call);
  if (!verdict.isOurs || !isChoosingByTime())
    return verdict;

  size_t count = std::clamp<size_t>(layers.size(), 4, 32);
  auto getWeights = [&](size_t run, size_t product) {
    const Group *layer = layers[run % layers.size()];
    bool lends = hasResidentWeights(group) && hasResidentWeights(*layer);
    return (lends ? *layer : group).products[product]->src[0];
  };
  double ours = stream.time([&] {
    for (size_t run = 0; run < count; ++run) {
      Call lent = call;
      for (size_t i = 0; i < group.products.size(); ++i)
        std::ranges::replace(lent.buffers, group.products[i]->src[0]->data,
                             getWeights(run, i)->data);
      if (!lent.enqueue(stream))
        return false;
    }
    return true;
  });
  double theirs = stream.time([&] {
    bool hasRun = true;
    for (size_t run = 0; run < count && hasRun; ++run) {
      // ggml knows nodes by their addresses, so copies would not fuse.
      std::vector<ggml_tensor *> lent(group.products.size());
      for (size_t i = 0; i < lent.size(); ++i)
        lent[i] = getWeights(run, i);
      auto swapWeights = [&] {
        for (size_t i = 0; i < lent.size(); ++i)
          std::swap(lent[i], group.products[i]->src[0]);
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
