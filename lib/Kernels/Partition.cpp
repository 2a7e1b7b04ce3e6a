//===- Partition.cpp - From a function to a list of kernels ---------------===//
//
// Works back from the results. A value goes to memory if it is a result, a
// quantized tensor, an operand or output of a product, a reduction whose
// elements would otherwise be computed several times, or too much code.
//
//===----------------------------------------------------------------------===//

#include "Partition.h"

#include "FusedProduct.h"
#include "Signature.h"
#include "bquant/IR/Ops.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace bquant {

MemoryRef KernelList::reserve(const Size &bytes) {
  constexpr int64_t kAlignment = 256;
  MemoryRef memory{MemoryRef::Kind::Workspace, function.workspaceBytes};
  function.workspaceBytes =
      function.workspaceBytes + ceilDiv(bytes, kAlignment) * kAlignment;
  return memory;
}

namespace {

/// Puts values into memory, computing them in one mode.
class Partitioner {
public:
  /// `plain` computes the quantized tensors, unless this is the plain mode.
  Partitioner(Shapes &shapes, const Fusion &fusion,
              const PartitionOptions &options, KernelList &kernels,
              Partitioner *plain)
      : shapes(shapes), fusion(fusion), options(options), kernels(kernels),
        plain(plain), mode(plain ? options.mode : HostMode::Plain) {}

  void addArgument(Value value, ArrayRef<GlobalArray> arrays);
  /// Asks for `value` to go straight to `arrays` when it is computed.
  void planResult(Value value, ArrayRef<GlobalArray> arrays);
  void writeResult(Value value, ArrayRef<GlobalArray> arrays);
  /// Computes a result anew, though other values read it from memory.
  void recomputeResult(Value value, ArrayRef<GlobalArray> arrays);

  bool isValid = true;

private:
  bool isHost() const { return !options.addProduct; }
  GlobalArray place(Value value);
  QuantizedArray placeQuantized(Value value);

  bool isInProduct(Value value) const {
    return !isHost() && fusion.getGroup(value);
  }

  /// Stores whatever a kernel needs to compute `value` on the spot. Returns how
  /// many ops it may then take for one element.
  int64_t prepare(Value value, bool isReadOnce);
  int64_t prepareOperands(Operation *op, bool isReadOnce);
  void store(Value value);
  /// Stores `value`, or the tensor that it is a view of.
  void storeViewed(Value value);
  void storeQuantized(Value value);
  void storeProduct(const ProductGroup &group);

  Shapes &shapes;
  const Fusion &fusion;
  const PartitionOptions &options;
  KernelList &kernels;
  Partitioner *plain;
  HostMode mode;
  Storage storage;
  DenseMap<Value, ArrayRef<GlobalArray>> destinations;
  DenseMap<std::pair<Value, unsigned>, int64_t> prepared;
};

} // namespace

void Partitioner::addArgument(Value value, ArrayRef<GlobalArray> arrays) {
  if (auto type = dyn_cast<QuantizedTensorType>(value.getType()))
    storage.quantized[value] = {type, SmallVector<GlobalArray, 2>(arrays)};
  else
    storage.dense[value] = arrays.front();
}

void Partitioner::planResult(Value value, ArrayRef<GlobalArray> arrays) {
  // The host may compute just some elements of a dense result.
  if (!isHost() || isa<QuantizedTensorType>(value.getType()))
    destinations.try_emplace(value, arrays);
}

GlobalArray Partitioner::place(Value value) {
  if (destinations.contains(value))
    return destinations[value].front();
  Builder builder(value.getContext());
  Type element = getElementTypeOrSelf(value);
  if (isa<FloatType>(element) && mode != HostMode::Plain)
    element = builder.getF64Type();
  else if (element.isIndex())
    element = builder.getI64Type();
  else if (element.isInteger(1))
    element = builder.getI8Type();
  GlobalArray array =
      GlobalArray::getPacked(element, shapes.get(value), shapes);
  array.memory = kernels.reserve(array.getBytes());
  return array;
}

QuantizedArray Partitioner::placeQuantized(Value value) {
  QuantizedArray array{.type = cast<QuantizedTensorType>(value.getType()),
                       .isComputed = true};
  llvm::append_range(array.planes, destinations.lookup(value));
  while (array.planes.size() < array.type.getNumPlanes()) {
    GlobalArray plane = getPackedPlane(array.type, array.planes.size(),
                                       shapes.get(value), shapes);
    plane.memory = kernels.reserve(plane.getBytes());
    array.planes.push_back(plane);
  }
  return array;
}

int64_t Partitioner::prepare(Value value, bool isReadOnce) {
  constexpr int64_t kMostOps = 256;
  if (isa<QuantizedTensorType>(value.getType())) {
    storeQuantized(value);
    return 0;
  }
  if (storage.dense.contains(value))
    return 0;
  if (prepared.contains({value, isReadOnce}))
    return prepared[{value, isReadOnce}];
  Operation *op = value.getDefiningOp();
  if (!isInProduct(value) && (isReadOnce || !isReduction(op))) {
    int64_t ops = prepareOperands(op, isReadOnce);
    // A scalar is the same for all indices, so it is computed once.
    if (!isa<RankedTensorType>(value.getType()))
      ops = std::min<int64_t>(ops, 1);
    if (ops <= kMostOps)
      return prepared[{value, isReadOnce}] = ops;
  }
  store(value);
  return 0;
}

int64_t Partitioner::prepareOperands(Operation *op, bool isReadOnce) {
  if (std::optional<Contraction> contraction = matchContraction(op)) {
    storeQuantized(contraction->weights);
    store(contraction->input);
    return 1 + (contraction->ids ? prepare(contraction->ids, false) : 0);
  }
  int64_t ops = 1;
  for (const Read &read : getReads(op))
    ops += prepare(read.value, isReadOnce && read.isOnce);
  return ops;
}

void Partitioner::storeViewed(Value value) {
  while (!storage.dense.contains(value) && !isInProduct(value) &&
         isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  store(value);
}

void Partitioner::store(Value value) {
  if (storage.dense.contains(value))
    return;
  if (isInProduct(value))
    return storeProduct(*fusion.getGroup(value));
  prepareOperands(value.getDefiningOp(), true);
  GlobalArray array = place(value);
  kernels.addItems(getElementKernel(value, array, shapes, storage, mode, true),
                   std::nullopt);
  storage.dense[value] = array;
}

void Partitioner::storeQuantized(Value value) {
  if (storage.quantized.contains(value))
    return;
  if (plain) {
    plain->storeQuantized(value);
    storage.quantized[value] = plain->storage.quantized.at(value);
    return;
  }
  Operation *op = value.getDefiningOp();
  QuantizedArray array;
  if (auto quantize = dyn_cast<QuantizeOp>(op)) {
    prepare(quantize.getInput(), true);
    if (quantize.getScale())
      prepare(quantize.getScale(), false);
    array = placeQuantized(value);
    kernels.addItems(getQuantizeKernel(quantize, array, shapes, storage),
                     std::nullopt);
  } else if (auto slice = dyn_cast<SliceOp>(op)) {
    storeQuantized(slice.getSource());
    array = storage.quantized.at(slice.getSource());
    array.firstRow += static_cast<int64_t>(slice.getFrom()) * array.rowStep;
    if (slice.getType().getRows() > 1)
      array.rowStep *= static_cast<int64_t>(slice.getStep());
  } else {
    Value source = cast<RelayoutOp>(op).getSource();
    storeQuantized(source);
    array = placeQuantized(value);
    kernels.addItems(getRelayoutKernel(storage.quantized.at(source), array,
                                       shapes.get(value)),
                     std::nullopt);
  }
  storage.quantized[value] = array;
}

void Partitioner::storeProduct(const ProductGroup &group) {
  const Contraction &first = group.streams.front();
  for (const Contraction &stream : group.streams)
    storeQuantized(stream.weights);
  if (first.ids)
    storeViewed(first.ids);
  if (fusion.ownsQuantize(group)) {
    auto quantize = first.quantizedInput.getDefiningOp<QuantizeOp>();
    storeViewed(quantize.getInput());
    if (quantize.getScale())
      prepare(quantize.getScale(), false);
  } else if (first.quantizedInput) {
    storeQuantized(first.quantizedInput);
  } else if (fusion.ownsRounding(group)) {
    storeViewed(first.input.getDefiningOp()->getOperand(0));
  } else {
    storeViewed(first.input);
  }
  for (Operation *member : group.members)
    if (!isReduction(member))
      for (const Read &read : getReads(member))
        if (fusion.getGroup(read.value) != &group)
          prepare(read.value, false);

  std::vector<std::pair<Value, GlobalArray>> outputs;
  for (Value value : fusion.getOutputs(group))
    outputs.emplace_back(value, place(value));
  Product product = describeProduct(group, shapes, storage, outputs);
  isValid = isValid && succeeded(options.addProduct(product));
  storage.dense.insert_range(outputs);
}

static bool isSameMemory(const GlobalArray &lhs, const GlobalArray &rhs) {
  return lhs.memory.kind == rhs.memory.kind &&
         lhs.memory.value.isSameAs(rhs.memory.value);
}

void Partitioner::writeResult(Value value, ArrayRef<GlobalArray> arrays) {
  const GlobalArray &first = arrays.front();
  if (auto type = dyn_cast<QuantizedTensorType>(value.getType())) {
    storeQuantized(value);
    const QuantizedArray &stored = storage.quantized.at(value);
    if (!isSameMemory(stored.planes.front(), first))
      kernels.addItems(
          getRelayoutKernel(stored, {type, SmallVector<GlobalArray, 2>(arrays)},
                            shapes.get(value)),
          std::nullopt);
    return;
  }
  if (isHost()) {
    prepare(value, true);
  } else {
    store(value);
    if (isSameMemory(storage.dense.at(value), first))
      return;
  }
  kernels.addItems(getElementKernel(value, first, shapes, storage, mode, false),
                   first.memory.value.getValue());
}

void Partitioner::recomputeResult(Value value, ArrayRef<GlobalArray> arrays) {
  if (!value.getDefiningOp() || !storage.dense.contains(value))
    return writeResult(value, arrays);
  GlobalArray given = storage.dense.at(value);
  storage.dense.erase(value);
  writeResult(value, arrays);
  storage.dense[value] = given;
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

/// Marks the weights, and states the limit on batches.
static LogicalResult noteProduct(const ProductGroup &group, Shapes &shapes,
                                 Signature &signature) {
  for (const Contraction &stream : group.streams) {
    Value weights = stream.weights;
    while (auto slice = weights.getDefiningOp<SliceOp>())
      weights = slice.getSource();
    if (auto argument = dyn_cast<BlockArgument>(weights))
      for (const GlobalArray &plane :
           signature.arguments[argument.getArgNumber()])
        signature.buffers[plane.memory.value.getValue()].isWeight = true;
  }
  const Contraction &first = group.streams.front();
  Size columns = getVolume(ArrayRef(shapes.get(first.getResult())).drop_back());
  return shapes.require(first.op->getLoc(), atMost(columns, kMaxDimension),
                        "the " + shapes.describe(columns) +
                            " columns of all batches must be at most " +
                            Twine(kMaxDimension));
}

static LogicalResult checkLowered(func::FuncOp function) {
  for (Operation &op : function.front())
    if (isa<MatmulOp, linalg::SoftmaxOp>(op))
      return op.emitOpError("must first go through convert-bquant-to-linalg");
  for (Type result : function.getResultTypes())
    if (auto type = dyn_cast<QuantizedTensorType>(result))
      for (auto [i, plane] : llvm::enumerate(type.getFormat().planes))
        if (const Layout &layout = type.getLayout(i);
            layout.tileCells < layout.tileRows * layout.tileColumns)
          return function.emitOpError() << "cannot return plane '" << plane.name
                                        << "', whose blocks share their bytes";
  return success();
}

LogicalResult partition(func::FuncOp function, const PartitionOptions &options,
                        KernelList &kernels) {
  FailureOr<Shapes> shapes = Shapes::infer(function);
  if (failed(shapes) || failed(checkLowered(function)))
    return failure();
  bool isWide = options.mode != HostMode::Plain;
  FailureOr<Signature> signature = getSignature(function, *shapes, isWide);
  if (failed(signature))
    return failure();
  Fusion fusion(function, *shapes);
  for (const ProductGroup &group : fusion.getGroups())
    if (failed(noteProduct(group, *shapes, *signature)))
      return failure();
  kernels.function = {function.getName().str(), shapes->getNames(),
                      shapes->getRequirements(), signature->buffers};

  Partitioner plain(*shapes, fusion, options, kernels, nullptr);
  Partitioner wide(*shapes, fusion, options, kernels, &plain);
  for (auto [value, arrays] :
       llvm::zip(function.getArguments(), signature->arguments)) {
    plain.addArgument(value, arrays);
    wide.addArgument(value, arrays);
  }
  auto results = llvm::zip(function.front().getTerminator()->getOperands(),
                           signature->results);
  for (auto [value, arrays] : results)
    plain.planResult(value, arrays);
  if (options.mode != HostMode::Stepwise) {
    for (auto [value, arrays] : results)
      (isWide ? wide : plain).writeResult(value, arrays);
    return success(plain.isValid);
  }
  addGivenResults(function, *Shapes::infer(function), kernels.function.buffers,
                  [&](Value value, const GlobalArray &array) {
                    plain.addArgument(value, array);
                    wide.addArgument(value, array);
                  });
  for (auto [value, arrays] : results)
    wide.recomputeResult(value, arrays);
  return success(plain.isValid);
}

} // namespace bquant
