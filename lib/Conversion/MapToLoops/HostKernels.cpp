//===- HostKernels.cpp - From linalg to loops -----------------------------===//

#include "bquant/Conversion/MapToLoops/HostKernels.h"

#include "HostKernelList.h"
#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/Partitioner.h"
#include "bquant/Dialect/BQuant/Analysis/Signature.h"
#include "bquant/Dialect/BQuant/Analysis/Supported.h"

using namespace mlir;

namespace bquant {

namespace {
/// Puts values into memory, computing them in one mode.
class HostPartitioner : public Partitioner {
public:
  /// `plain` computes the quantized tensors, unless this is the plain mode.
  HostPartitioner(func::FuncOp function, const Shapes &shapes,
                  HostKernelList &kernels, HostMode mode,
                  HostPartitioner *plain)
      : Partitioner(function, shapes, /*fusion=*/nullptr), kernels(kernels),
        mode(mode), plain(plain) {}

  void addArgument(Value value, const GlobalArrays &arrays) {
    storage.add(value, arrays, shapes, /*isComputed=*/false);
    stored.insert(value);
  }
  void writeResult(Value value, const GlobalArrays &arrays);
  /// Computes a result anew, though other values read it from memory.
  void recomputeResult(Value value, const GlobalArrays &arrays);

private:
  void addMap(ArrayRef<Value> values) override;
  void addView(Operation *op) override { storage.addView(op, shapes); }
  void storeQuantized(Value value) override;

  HostKernelList &kernels;
  HostMode mode;
  HostPartitioner *plain;
  Storage storage;
};
} // namespace

void HostPartitioner::addMap(ArrayRef<Value> values) {
  Value value = llvm::getSingleElement(values);
  GlobalArrays arrays = getPackedArrays(value, shapes);
  for (GlobalArray &array : arrays) {
    if (isa<FloatType>(array.element) && mode != HostMode::Plain)
      array = GlobalArray::getPacked(Float64Type::get(value.getContext()),
                                     array.shape, shapes);
    array.memory = reserve(kernels.function.workspaceBytes, array.getBytes());
  }
  kernels.add(getItemKernel(value, arrays, shapes, storage,
                            {mode, getUsualRun(value)}));
  storage.add(value, arrays, shapes, /*isComputed=*/true);
}

void HostPartitioner::storeQuantized(Value value) {
  if (!plain)
    return Partitioner::storeQuantized(value);
  plain->storeQuantized(value);
  storage.quantized[value] = plain->storage.quantized.at(value);
}

void HostPartitioner::writeResult(Value value, const GlobalArrays &arrays) {
  // No other kernel reads a dense result, so some elements may be left out.
  std::optional<unsigned> buffer;
  if (isa<RankedTensorType>(value.getType()))
    buffer = arrays.front().memory.value.getValue();
  Kernel kernel;
  prepare(kernel, value, /*isReadOnce=*/true);
  kernels.add(getItemKernel(value, arrays, shapes, storage, {mode}), buffer);
}

void HostPartitioner::recomputeResult(Value value, const GlobalArrays &arrays) {
  if (!value.getDefiningOp() || !storage.dense.contains(value))
    return writeResult(value, arrays);
  GlobalArray given = storage.dense.at(value);
  storage.dense.erase(value);
  stored.erase(value);
  writeResult(value, arrays);
  addArgument(value, {given});
}

/// Adds a buffer for each dense result, laid out as a device writes it.
static void
addGivenResults(func::FuncOp function, Shapes shapes,
                std::vector<Buffer> &buffers,
                function_ref<void(Value, const GlobalArray &)> add) {
  Signature narrow = *getSignature(function, shapes, /*widensResults=*/false);
  for (auto [value, arrays] : llvm::zip(
           function.front().getTerminator()->getOperands(), narrow.results)) {
    if (isa<QuantizedTensorType>(value.getType()))
      continue;
    GlobalArray array = arrays.front();
    buffers.push_back(narrow.buffers[array.memory.value.getValue()]);
    buffers.back().isResult = false;
    array.memory.value = std::ssize(buffers) - 1;
    if (value.getDefiningOp())
      add(value, array);
  }
}

static LogicalResult addKernels(func::FuncOp function, HostMode mode,
                                HostKernelList &kernels) {
  FailureOr<Shapes> shapes = Shapes::infer(function);
  if (failed(shapes) || failed(checkDivisible(function)))
    return failure();
  bool isWide = mode != HostMode::Plain;
  FailureOr<Signature> signature = getSignature(function, *shapes, isWide);
  if (failed(signature))
    return failure();
  Fusion fusion(function, *shapes);
  for (const ProductGroup &group : fusion.getGroups())
    for (const Contraction &stream : group.streams)
      if (failed(signature->addProduct(stream.weights, stream.getResult(),
                                       *shapes)))
        return failure();
  kernels.function = {function.getName().str(), shapes->getNames(),
                      shapes->getRequirements(), signature->buffers};

  HostPartitioner plain(function, *shapes, kernels, HostMode::Plain, nullptr);
  HostPartitioner wide(function, *shapes, kernels, mode, &plain);
  auto addArgument = [&](Value value, const GlobalArrays &arrays) {
    plain.addArgument(value, arrays);
    wide.addArgument(value, arrays);
  };
  for (auto [value, arrays] :
       llvm::zip(function.getArguments(), signature->arguments))
    addArgument(value, arrays);
  if (mode == HostMode::Stepwise)
    addGivenResults(function, *Shapes::infer(function),
                    kernels.function.buffers,
                    [&](Value value, const GlobalArray &array) {
                      addArgument(value, {array});
                    });

  for (auto [value, arrays] : llvm::zip(
           function.front().getTerminator()->getOperands(), signature->results))
    if (mode == HostMode::Stepwise)
      wide.recomputeResult(value, arrays);
    else
      (isWide ? wide : plain).writeResult(value, arrays);
  return success();
}

FailureOr<HostKernels> buildHostKernels(ModuleOp module, HostMode mode) {
  SmallVector<func::FuncOp> sources = getSourceFunctions(module);
  HostKernels all{ModuleOp::create(module.getLoc())};
  for (auto [source, prefix] : llvm::zip(sources, getSymbolPrefixes(sources))) {
    HostKernelList kernels(all, prefix, source.getLoc());
    if (failed(addKernels(source, mode, kernels)))
      return failure();
    all.functions.push_back(kernels.function);
  }
  return all;
}

} // namespace bquant
