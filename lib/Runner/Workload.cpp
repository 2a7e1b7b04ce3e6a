//===- Workload.cpp - What a call multiplies ------------------------------===//

#include "Workload.h"

#include "bquant/Runtime/Elements.h"
#include <set>

using namespace llvm;

namespace bquant {

SmallVector<size_t> getStreamedBuffers(const Operands &operands) {
  SmallVector<size_t> arguments, weights;
  for (auto [position, operand] : enumerate(operands.buffers)) {
    if (!operand.buffer.isResult && !operand.holdsIds)
      arguments.push_back(position);
    if (!operand.buffer.isResult && operand.buffer.isWeight)
      weights.push_back(position);
  }
  return weights.empty() ? arguments : weights;
}

/// How many of `count` experts or rows `ids` chooses.
static int64_t countChosen(const Array &ids, int64_t count) {
  std::vector<double> values(ids.getElementCount());
  ids.read(0, values);
  return count_if(std::set(values.begin(), values.end()), [&](double id) {
    return 0 <= id && id < static_cast<double>(count);
  });
}

Workload describeWorkload(const Operands &operands) {
  ArrayRef<Operand> all = operands.buffers;
  const auto *ids = find_if(all, [](const Operand &it) { return it.holdsIds; });
  Workload workload;
  size_t rank = 0;
  for (size_t position : getStreamedBuffers(operands)) {
    const Operand &operand = all[position];
    Extents shape = operand.shape, sizes = operand.getTensorShape();
    if (ids != all.end() && operand.quantized)
      shape.front() = sizes.front() = countChosen(*ids, sizes.front());
    workload.bytes += product_of(shape) * getElementBytes(operand.type);
    if (operand.buffer.plane || sizes.size() < 2)
      continue;
    workload.rows += product_of(ArrayRef(sizes).drop_back());
    if (std::exchange(rank, sizes.size()))
      continue;
    workload.depth = sizes.back();
    workload.format = operand.quantized ? operand.quantized.getFormat().name
                                        : getElementName(operand.type);
  }

  // A result may have dropped its one column, as the contest's GEMV does.
  const auto *result =
      find_if(all, [](const Operand &it) { return it.buffer.isResult; });
  Extents sizes = result == all.end() ? Extents() : result->getTensorShape();
  if (ids != all.end())
    workload.columns = ids->shape.front();
  else if (sizes.size() >= std::max<size_t>(rank, 2))
    workload.columns = sizes[sizes.size() - 2];
  else
    workload.columns = 1;
  return workload;
}

} // namespace bquant
