//===- Operands.cpp - The data of one call --------------------------------===//

#include "bquant/Runner/Operands.h"

#include "Draw.h"
#include "Sizes.h"
#include "bquant/Checkpoint/Checkpoint.h"
#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Runner/Npy.h"
#include "bquant/Runtime/Elements.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/FormatVariadic.h"
#include <cmath>

using namespace llvm;

namespace bquant {

namespace {
/// The data for a buffer, and what to call it in a message.
struct Given {
  Array array;
  std::string origin;
};
} // namespace

Extents Operand::getTensorShape() const {
  if (!quantized)
    return shape;
  const Format &format = quantized.getFormat();
  const Layout &layout = quantized.getLayout(buffer.plane);
  const Plane &plane = format.planes[buffer.plane];
  int64_t down = shape.end()[-2],
          across = 8 * shape.back() / (plane.bits * layout.tileCells);
  if (layout.isKMajor)
    std::swap(down, across);
  Extents sizes = shape;
  sizes.back() = across * layout.tileColumns * format.getCellElements(plane);
  sizes[sizes.size() - 2] = down * layout.tileRows;
  for (auto [size, stated] : zip(sizes, quantized.getShape()))
    if (mlir::ShapedType::isStatic(stated))
      size = stated;
  return sizes;
}

static bool isScatteredBy(mlir::Value places) {
  return any_of(places.getUsers(), [&](mlir::Operation *user) {
    auto scatter = dyn_cast<mlir::tensor::ScatterOp>(user);
    return scatter ? scatter.getIndices() == places
                   : isReshape(user) && isScatteredBy(user->getResult(0));
  });
}

/// Adds what only the IR says about a buffer.
static Operand describeOperand(const Buffer &buffer,
                               mlir::FunctionOpInterface source) {
  Operand operand;
  operand.buffer = buffer;
  if (!source || source.isExternal())
    return operand;
  ArrayRef<mlir::Type> types =
      buffer.isResult ? source.getResultTypes() : source.getArgumentTypes();
  if (buffer.operand >= types.size())
    return operand;
  operand.quantized = dyn_cast<QuantizedTensorType>(types[buffer.operand]);
  operand.holdsIds =
      is_contained({ElementType::I32, ElementType::I64}, buffer.type) &&
      !buffer.isResult &&
      any_of(source.getArgument(buffer.operand).getUsers(),
             [](mlir::Operation *user) {
               return isa_and_present<BQuantDialect>(user->getDialect());
             });
  operand.holdsPlaces =
      !buffer.isResult && isScatteredBy(source.getArgument(buffer.operand));
  return operand;
}

static Expected<Given> takeFromCheckpoint(const Checkpoint &checkpoint,
                                          const Operand &operand) {
  Expected<const StoredTensor &> tensor = checkpoint.get(operand.buffer.tensor);
  if (!tensor)
    return tensor.takeError();
  Given given{{},
              "tensor " + quoteName(tensor->name) + " of " +
                  quoteName(tensor->file)};
  auto refuse = [&](StringRef wanted) {
    return createStringError(formatv("{0} is {1}, but '{2}' is {3}",
                                     given.origin, tensor->type,
                                     operand.buffer.name, wanted));
  };
  if (operand.buffer.type == ElementType::U8) {
    // Formats of one size, such as q4_0 and iq4_nl, would pass every other
    // test.
    if (operand.quantized && operand.quantized.getNumPlanes() == 1) {
      const std::string &name = operand.quantized.getFormat().name;
      SmallVector<StringRef> builtins = getBuiltinFormatNames();
      if (name != tensor->type && is_contained(builtins, name) &&
          is_contained(builtins, tensor->type))
        return refuse(name);
    }
    Extents shape = tensor->shape.empty() ? Extents{1} : tensor->shape;
    int64_t rows = product_of(ArrayRef(shape).drop_back());
    auto bytes = static_cast<int64_t>(tensor->getBytes());
    // A list or a single column may hold any rows, one after the other.
    ArrayRef<int64_t> matrix = ArrayRef(shape).drop_front(
        std::min(std::max<size_t>(operand.buffer.shape.size(), 2) - 2,
                 shape.size() - 1));
    if (matrix.size() == 1 || (matrix.size() == 2 && matrix.back() == 1))
      shape = {bytes};
    else
      shape.back() = rows ? bytes / rows : 0;
    given.array = Array::describe(ElementType::U8, shape);
  } else {
    std::optional<ElementType> type = lookupElementType(tensor->type);
    if (!type)
      return refuse(getElementName(operand.buffer.type));
    given.array = Array::describe(*type, tensor->shape);
  }
  if (!tensor->experts.empty()) {
    if (Error error = given.array.allocate())
      return error;
    uint8_t *end = given.array.data.get();
    for (ArrayRef<uint8_t> piece : tensor->getPieces())
      end = copy(piece, end);
    return given;
  }
  // The checkpoint owns the bytes, and they are only read.
  given.array.data = {std::shared_ptr<void>(),
                      const_cast<uint8_t *>(tensor->data.data())};
  return given;
}

static bool isTiled(const Operand &operand) {
  return operand.quantized &&
         operand.quantized.getLayout(operand.buffer.plane).hasTiles();
}

/// The shape of given data at the buffer's rank, if it can be told. Tiled and
/// flat planes are just bytes, and a plane's blocks may have dimensions.
static std::optional<Extents> alignShape(const Array &array,
                                         const Operand &operand) {
  size_t rank = operand.buffer.shape.size();
  Extents shape = array.shape;
  if (operand.quantized) {
    if (shape.size() < 2 || (isTiled(operand) && shape.size() != rank))
      return std::nullopt;
    if (shape.size() > rank) {
      shape[rank - 1] = product_of(ArrayRef(shape).drop_front(rank - 1));
      shape.truncate(rank);
    }
  }
  while (shape.size() > rank && is_contained(shape, 1))
    shape.erase(find(shape, 1));
  if (shape.size() < rank)
    shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

static bool fitsInteger(const Array &array, ElementType type) {
  double limit = std::ldexp(1, static_cast<int>(8 * getElementBytes(type) - 1));
  std::vector<double> values(array.getElementCount());
  array.read(0, values);
  return all_of(values, [&](double it) { return -limit <= it && it < limit; });
}

Error Operand::checkData(const Array &array, const std::string &origin) const {
  bool isPlane = type == ElementType::U8;
  if (isPlane ? array.type != type : isFloat(array.type) != isFloat(type))
    return createStringError(
        formatv("{0} holds {1}, but '{2}' holds {3}", origin,
                getElementName(array.type), buffer.name,
                isPlane ? "a plane's bytes as uint8" : getElementName(type)));
  std::optional<Extents> aligned = alignShape(array, *this);
  if (aligned && !isTiled(*this) ? *aligned != shape
                                 : array.getElementCount() != getElementCount())
    return createStringError(formatv("{0} has shape {1}, but '{2}' has {3}",
                                     origin, listSizes(array.shape),
                                     buffer.name, listSizes(shape)));
  if (!isFloat(type) && array.type != type && !fitsInteger(array, type))
    return createStringError(formatv("{0} holds a value that does not fit {1}",
                                     origin, getElementName(type)));
  return Error::success();
}

static Error fill(Operand &operand, const Given &given) {
  if (Error error = operand.checkData(given.array, given.origin))
    return error;
  if (operand.data)
    return Error::success();
  if (Error error = operand.allocate(operand.buffer.alignment))
    return error;
  operand.assign(given.array);
  return Error::success();
}

/// What the checkpoint and the inputs give, by buffer.
static Expected<std::map<size_t, Given>>
collectGiven(const Operands &operands, const OperandSources &sources) {
  std::map<size_t, Given> given;
  ArrayRef<std::string> inputs = sources.inputs;
  bool usesCheckpoint = false;
  for (auto [position, operand] : enumerate(operands.buffers)) {
    if (operand.buffer.isResult)
      continue;
    if (sources.checkpoint && !operand.buffer.tensor.empty()) {
      usesCheckpoint = true;
      if (Error error = takeFromCheckpoint(*sources.checkpoint, operand)
                            .moveInto(given[position]))
        return error;
    } else if (!inputs.empty()) {
      const std::string &path = inputs.consume_front();
      given[position].origin = "'" + path + "'";
      if (Error error = readNpy(path).moveInto(given[position].array))
        return error;
    }
  }
  if (sources.checkpoint && !usesCheckpoint)
    return createStringError(
        "no argument has a bquant.tensor attribute, so nothing is read from '" +
        sources.checkpoint->getPath() + "'");
  if (!inputs.empty())
    return createStringError("no argument is left for input '" +
                             inputs.front() + "'");
  return given;
}

/// Takes over the quantized arguments all of whose planes keep their shapes.
static void sharePlanes(Operands &operands, const Operands &previous) {
  SmallDenseSet<unsigned> changed;
  for (auto [now, before] : zip_equal(operands.buffers, previous.buffers))
    if (!now.buffer.isResult &&
        (now.shape != before.shape || now.strides != before.strides))
      changed.insert(now.buffer.operand);
  for (auto [now, before] : zip_equal(operands.buffers, previous.buffers))
    if (now.quantized && !now.buffer.isResult &&
        !changed.contains(now.buffer.operand))
      now.data = before.data;
}

Expected<Operands> bindOperands(mlir::ModuleOp module, const Function &function,
                                const OperandSources &sources,
                                const Operands *previous) {
  auto source = module.lookupSymbol<mlir::FunctionOpInterface>(function.name);
  Operands operands;
  for (Buffer buffer : function.buffers) {
    if (sources.renames.contains(buffer.tensor))
      buffer.tensor = sources.renames.at(buffer.tensor);
    operands.buffers.push_back(describeOperand(buffer, source));
  }
  Expected<std::map<size_t, Given>> given = collectGiven(operands, sources);
  if (!given)
    return given.takeError();

  // Tiled planes come last, since they say the least.
  std::vector<ObservedSize> observed;
  for (bool tiled : {false, true})
    for (const auto &[position, data] : *given) {
      const Operand &operand = operands.buffers[position];
      std::optional<Extents> shape = alignShape(data.array, operand);
      if (shape && isTiled(operand) == tiled)
        for (auto [size, value] : zip(operand.buffer.shape, *shape))
          observed.push_back({size, value});
    }
  operands.sizes = solveSizes(function, sources.sizes, observed);
  if (Error error = checkRequirements(function, operands.sizes))
    return error;
  for (Operand &operand : operands.buffers)
    if (Error error = setSizes(operand, operands.sizes))
      return error;

  if (previous)
    sharePlanes(operands, *previous);
  for (const auto &[position, data] : *given)
    if (Error error = fill(operands.buffers[position], data))
      return error;
  if (Error error = drawArguments(operands, sources.distribution, sources.seed))
    return error;
  return operands;
}

Expected<Operands> withFreshResults(Operands operands) {
  for (Operand &operand : operands.buffers)
    if (operand.buffer.isResult)
      if (Error error = operand.allocate(operand.buffer.alignment))
        return error;
  return operands;
}

} // namespace bquant
