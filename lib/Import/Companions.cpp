//===- Companions.cpp - The scales and biases beside weights --------------===//

#include "Companions.h"

using namespace llvm;

namespace bquant {

bool isFloat(StringRef type) {
  return type == "f32" || type == "f16" || type == "bf16";
}

/// Whether `shape` has one value for each index of the first `count` dimensions
/// of `weights`. Sizes of one may follow, but none is skipped: [1, n] lies
/// along K, and [n, 1] along M, unless the weights are K-major.
static bool followsDimensions(SmallVector<int64_t, 4> shape,
                              const Weights &weights, size_t count) {
  if (weights.isKMajor && shape.size() == weights.shape.size())
    std::swap(shape.back(), shape.end()[-2]);
  auto trim = [](ArrayRef<int64_t> sizes) {
    while (!sizes.empty() && sizes.back() == 1)
      sizes.consume_back();
    return sizes;
  };
  return trim(shape) == trim(ArrayRef(weights.shape).take_front(count));
}

Error misfit(const StoredTensor &companion, const Twine &expected) {
  return createStringError("has companion " + quoteName(companion.name) +
                           " of type " + makePrintable(companion.type) +
                           " and shape " + formatShape(companion.shape) +
                           ", but needs " + expected);
}

Error setScale(const Weights &weights, StoredScale &scale,
               const StoredTensor *tensor, bool divides) {
  if (!tensor)
    return Error::success();
  for (size_t rank = 0; rank < weights.shape.size(); ++rank) {
    ArrayRef<int64_t> shape = ArrayRef(weights.shape).take_front(rank);
    if (isFloat(tensor->type) &&
        followsDimensions(tensor->shape, weights, rank)) {
      scale = {tensor, {shape.begin(), shape.end()}, divides};
      return Error::success();
    }
  }
  return misfit(*tensor, "one float for the tensor, each expert or each row");
}

Error checkBias(const Weights &weights) {
  if (isFloat(weights.bias->type) &&
      followsDimensions(weights.bias->shape, weights, weights.shape.size() - 1))
    return Error::success();
  return misfit(*weights.bias, "one float for each row");
}

} // namespace bquant
