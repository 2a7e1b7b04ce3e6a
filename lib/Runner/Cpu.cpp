//===- Cpu.cpp - Runs functions without a GPU -----------------------------===//

#include "bquant/Runner/Cpu.h"
#include "Sizes.h"
#include "bquant/Runtime/Elements.h"
#include "bquant/Runtime/abi.h"

#include "llvm/ADT/StableHashing.h"

#include <cstring>

using namespace llvm;

namespace bquant {

using LaunchHandler =
    function_ref<Error(const Launch &, int64_t blocks,
                       ArrayRef<uint64_t> arguments, const Array &workspace)>;

/// Hands each launch that has blocks to `handle`, in order.
static Error forEachLaunch(const Function &function, const Operands &operands,
                           int64_t smCount, LaunchHandler handle) {
  auto evaluate = [&](const Size &size, int64_t &value) {
    return evaluateSize(size, operands.sizes, smCount).moveInto(value);
  };
  Array workspace;
  if (Error error = checkRequirements(function, operands.sizes, smCount))
    return error;
  if (Error error = evaluate(function.workspaceBytes, workspace.bytes))
    return error;
  if (Error error = workspace.allocate(BQUANT_WORKSPACE_ALIGNMENT))
    return error;

  for (const Launch &launch : function.launches) {
    int64_t blocks = 0;
    if (Error error = evaluate(launch.blocks, blocks))
      return error;
    if (blocks <= 0)
      continue;
    std::vector<uint64_t> arguments;
    for (const auto &[kind, size] : launch.arguments) {
      int64_t value = 0;
      if (Error error = evaluate(size, value))
        return error;
      if (kind == LaunchArgument::Kind::Buffer)
        value = reinterpret_cast<intptr_t>(operands.buffers[value].data.get());
      else if (kind == LaunchArgument::Kind::Workspace)
        value += reinterpret_cast<intptr_t>(workspace.data.get());
      arguments.push_back(value);
    }
    if (Error error = handle(launch, blocks, arguments, workspace))
      return error;
  }
  return Error::success();
}

/// One of the items in stretch `index` of `count` equal ones. The ends are
/// always taken, since kernels go wrong at their edges.
static int64_t pickItem(int64_t items, int64_t count, int64_t index) {
  auto getStart = [&](int64_t stretch) {
    return stretch * (items / count) + std::min(stretch, items % count);
  };
  if (index == 0 || index == count - 1)
    return index ? items - 1 : 0;
  int64_t length = getStart(index + 1) - getStart(index);
  return getStart(index) +
         static_cast<int64_t>(stable_hash_combine(items, index) % length);
}

Expected<Operands> runOnHost(const HostProgram &host, const Operands &operands,
                             int64_t samples, uint8_t fill) {
  const Function &function = host.program.functions.front();
  Operands call = operands;
  if (function.buffers.size() > operands.buffers.size())
    for (Operand given : operands.buffers)
      if (std::exchange(given.buffer.isResult, false) && !given.quantized)
        call.buffers.push_back(given);
  for (auto [operand, buffer] : zip_equal(call.buffers, function.buffers)) {
    if (!buffer.isResult)
      continue;
    operand.buffer = buffer;
    if (Error error = setSizes(operand, call.sizes))
      return error;
    if (Error error = operand.allocate(buffer.alignment))
      return error;
    if (fill != kPoison && !isFloat(operand.type))
      std::memset(operand.data.get(), fill, operand.bytes);
  }

  auto run = [&](const Launch &launch, int64_t items,
                 ArrayRef<uint64_t> arguments, const Array &) {
    HostKernel kernel = host.kernels.lookup(launch.kernel);
    auto written = host.items.find(launch.kernel);
    bool isSampled = samples && samples < items &&
                     written != host.items.end() &&
                     isFloat(call.buffers[written->second.buffer].type);
    int64_t count = isSampled ? samples : items;
    forEachPiece(count, count / 256 + 1, [&](int64_t begin, int64_t end) {
      if (!isSampled)
        return kernel(arguments.data(), begin, end);
      for (int64_t index = begin; index < end; ++index) {
        int64_t item = pickItem(items, count, index);
        kernel(arguments.data(), item, item + 1);
      }
    });
    return Error::success();
  };
  if (Error error = forEachLaunch(function, call, /*smCount=*/1, run))
    return error;
  return call;
}

Expected<Operands> runInSimulator(sim::Module &module, const Function &function,
                                  const Operands &operands, int64_t smCount) {
  Expected<Operands> call = withFreshResults(operands);
  if (!call)
    return call;
  auto run = [&](const Launch &launch, int64_t blocks,
                 ArrayRef<uint64_t> arguments,
                 const Array &workspace) -> Error {
    if (blocks > INT32_MAX)
      return createStringError("the sizes are too large");
    sim::LaunchConfig config{launch.kernel, static_cast<uint32_t>(blocks),
                             static_cast<uint32_t>(launch.threads),
                             static_cast<uint32_t>(launch.sharedBytes),
                             arguments};
    bool overlaps = launch.waitsForPredecessor;
    for (auto [operand, buffer] : zip_equal(call->buffers, function.buffers))
      config.ranges.push_back(
          {buffer.name, operand.data.get(),
           static_cast<uint64_t>(operand.bytes), !buffer.isResult,
           overlaps && (buffer.isResult || !buffer.isWeight)});
    config.ranges.push_back({"workspace", workspace.data.get(),
                             static_cast<uint64_t>(workspace.bytes),
                             /*readOnly=*/false, overlaps});
    if (std::optional<std::string> fault = module.launch(config))
      return createStringError(*fault);
    return Error::success();
  };
  if (Error error = forEachLaunch(function, *call, smCount, run))
    return error;
  return call;
}

} // namespace bquant
