//===- Stacks.cpp - Experts that are stored one by one --------------------===//

#include "Stacks.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace bquant {

/// A set of experts: by the rest of a name, then by number.
using Experts = std::map<StringRef, std::map<uint32_t, const StoredTensor *>>;

/// If one tensor were left out, a layer could lose a companion.
static bool areAlike(const Experts &experts) {
  size_t count = experts.begin()->second.size();
  return all_of(make_second_range(experts), [&](const auto &numbered) {
    const StoredTensor *first = numbered.begin()->second;
    return numbered.size() == count && numbered.rbegin()->first == count - 1 &&
           all_of(make_second_range(numbered), [&](const StoredTensor *tensor) {
             return tensor->type == first->type &&
                    tensor->shape == first->shape &&
                    tensor->data.size() == first->data.size();
           });
  });
}

std::vector<StoredTensor> findStacks(ArrayRef<StoredTensor> tensors) {
  constexpr StringLiteral kMark = "experts.";
  std::map<StringRef, Experts> sets;
  for (const StoredTensor &tensor : tensors) {
    StringRef name = tensor.name, rest = name.rsplit(kMark).second;
    StringRef prefix = name.drop_back(rest.size());
    uint32_t number = 0;
    bool isPadded = rest.starts_with("0") && !rest.starts_with("0.");
    if (!isPadded && !rest.consumeInteger(10, number) && rest.starts_with("."))
      sets[prefix][rest][number] = &tensor;
  }
  std::vector<StoredTensor> stacks;
  for (const auto &[prefix, experts] : sets) {
    if (!areAlike(experts))
      continue;
    for (const auto &[rest, numbered] : experts) {
      StoredTensor &stack = stacks.emplace_back(*numbered.begin()->second);
      stack.name = (prefix + "*" + rest).str();
      stack.shape.insert(stack.shape.begin(), std::ssize(numbered));
      stack.data = {};
      append_range(stack.experts, make_second_range(numbered));
    }
  }
  std::ranges::sort(stacks, {}, &StoredTensor::name);
  return stacks;
}

} // namespace bquant
