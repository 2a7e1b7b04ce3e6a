//===- ShapeInference.cpp - From arguments to every shape -----------------===//

#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/Shapes.h"
#include "bquant/Dialect/BQuant/Analysis/Supported.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/TypeSwitch.h"
#include <numeric>

using namespace mlir;

namespace bquant {

/// Walks a function twice. The first walk finds the unnamed dimensions that
/// equal another size; the second numbers the rest and states the requirements.
/// A launcher names all its sizes, and needs only the second.
class ShapeInference {
public:
  explicit ShapeInference(func::FuncOp function)
      : function(function), loc(function.getLoc()) {}

  FailureOr<Shapes> run() {
    if (isLauncher(function)) {
      for (const std::string &name : getSizeNames(function))
        result.addSymbol(name);
    } else {
      createDimensions();
      walk();
      renumberDimensions();
    }
    if (isValid)
      walk();
    if (!isValid)
      return failure();
    return std::move(result);
  }

private:
  void createDimensions();
  void renumberDimensions();
  void walk();
  void visitBlock(Block &block);

  Size resolve(Size size) const;
  void require(const Size &condition, const Twine &message) {
    isValid = isValid && succeeded(result.require(loc, condition, message));
  }
  void requireMultiple(const Size &size, const Size &divisor, const Twine &why);
  void requireIndexable(const Shape &shape);
  /// `message` takes the place of ours, if it is given.
  Size agree(const Size &first, const Size &second, StringRef message = "");
  Shape getIndices(ArrayRef<OpFoldResult> indices);
  void define(Value value, Shape shape);

  void visit(Operation *op);
  void visitLinalg(linalg::LinalgOp op);
  Shape inferMatmul(MatmulOp op);
  Shape inferDequantize(DequantizeOp op);
  /// The shape of a slice of `whole`, without the dimensions that `op` drops.
  template <typename Op>
  Shape inferSlice(Op op, Value whole);
  Shape inferInsertion(tensor::InsertSliceOp op);
  Shape inferScatter(tensor::ScatterOp op);
  Shape inferPad(tensor::PadOp op);
  Shape inferConcat(tensor::ConcatOp op);
  void visitAssert(cf::AssertOp op);
  Shape inferSums(ProductOp op);
  void visitDispatch(Operation *op);
  void visitReturn(func::ReturnOp op);

  func::FuncOp function;
  Location loc;
  Shapes result;
  SmallVector<Shape> arguments;
  llvm::StringMap<Size> named;
  /// During the first walk, what each unnamed size has been found to equal.
  DenseMap<int64_t, std::optional<Size>> unnamed;
  bool isValid = true;
};

static StringRef getDimensionName(Attribute names, unsigned dim) {
  return names ? cast<StringAttr>(cast<ArrayAttr>(names)[dim]).getValue() : "";
}

void ShapeInference::createDimensions() {
  auto forEachDimension = [&](auto callback) {
    for (auto [i, type] : llvm::enumerate(function.getArgumentTypes()))
      for (auto [dim, size] : llvm::enumerate(getTensorShape(type)))
        callback(i, dim, size,
                 getDimensionName(function.getArgAttr(i, kDimsAttrName), dim));
  };
  forEachDimension([&](unsigned, unsigned, int64_t size, StringRef name) {
    if (!name.empty() && ShapedType::isStatic(size))
      named.try_emplace(name, size);
  });
  forEachDimension([&](unsigned, unsigned, int64_t, StringRef name) {
    if (!name.empty() && !named.contains(name))
      named[name] = result.addSymbol(name);
  });
  arguments.resize(function.getNumArguments());
  forEachDimension([&](unsigned i, unsigned dim, int64_t size, StringRef name) {
    if (!name.empty() || ShapedType::isStatic(size)) {
      arguments[i].push_back(name.empty() ? size : named[name]);
      return;
    }
    Size symbol =
        result.addSymbol(getArgumentName(function, i) + "_" + Twine(dim));
    unnamed[symbol.getValue()] = std::nullopt;
    arguments[i].push_back(symbol);
  });
}

void ShapeInference::renumberDimensions() {
  Shapes renumbered;
  DenseMap<int64_t, Size> symbols;
  auto renumber = [&](Size &size) {
    size = resolve(size);
    if (size.getConstant())
      return;
    auto [entry, isNew] = symbols.try_emplace(size.getValue());
    if (isNew)
      entry->second = renumbered.addSymbol(result.names[size.getValue()]);
    size = entry->second;
  };
  for (Shape &shape : arguments)
    llvm::for_each(shape, renumber);
  // Names that only results use are found again.
  named.clear();
  for (auto [i, shape] : llvm::enumerate(arguments))
    for (auto [dim, size] : llvm::enumerate(shape))
      named[getDimensionName(function.getArgAttr(i, kDimsAttrName), dim)] =
          size;
  unnamed.clear();
  result = std::move(renumbered);
}

void ShapeInference::walk() {
  for (auto [argument, shape] : llvm::zip(function.getArguments(), arguments)) {
    loc = argument.getLoc();
    define(argument, shape);
    requireIndexable(shape);
  }
  // Outside dispatches, each `tensor.dim` has been written out.
  if (isLauncher(function) || hasDispatches(function))
    result.mostTerms = 2 * kMaxSizeTerms * kMaxSizeTerms;
  visitBlock(function.front());
}

void ShapeInference::visitBlock(Block &block) {
  for (Operation &op : block) {
    if (!isValid)
      return;
    loc = op.getLoc();
    visit(&op);
  }
}

Size ShapeInference::resolve(Size size) const {
  while (size.getKind() == Size::Kind::Symbol &&
         unnamed.lookup(size.getValue()))
    size = *unnamed.lookup(size.getValue());
  return size;
}

void ShapeInference::requireMultiple(const Size &size, const Size &divisor,
                                     const Twine &why) {
  require(equal(size % divisor, 0), "size " + result.describe(size) +
                                        " must be a multiple of " +
                                        result.describe(divisor) + why);
}

void ShapeInference::requireIndexable(const Shape &shape) {
  for (const Size &size : shape)
    require(atMost(size, kMaxDimension), "size " + result.describe(size) +
                                             " must be at most " +
                                             Twine(kMaxDimension));
}

/// The simpler of two sizes that must be equal.
Size ShapeInference::agree(const Size &first, const Size &second,
                           StringRef message) {
  Size kept = resolve(first), other = resolve(second);
  auto rank = [&](const Size &size) -> std::pair<int, int64_t> {
    if (size.getKind() == Size::Kind::Symbol)
      return {1, size.getValue()};
    return {size.getConstant() ? 0 : 2, 0};
  };
  if (rank(other) < rank(kept))
    std::swap(kept, other);
  if (kept.isSameAs(other))
    return kept;
  if (other.getKind() == Size::Kind::Symbol &&
      unnamed.contains(other.getValue()))
    unnamed[other.getValue()] = kept;
  else if (!message.empty())
    require(equal(other, kept), message);
  else
    require(equal(other, kept), "size " + result.describe(other) +
                                    " must equal " + result.describe(kept));
  return kept;
}

Shape ShapeInference::getIndices(ArrayRef<OpFoldResult> indices) {
  Shape sizes;
  for (OpFoldResult index : indices) {
    std::optional<Size> size = result.getIndex(index);
    require(size.has_value(),
            "sizes, paddings and steps must follow from the arguments' shapes "
            "by at most " +
                Twine(kMaxSizeTerms) + " terms of integer arithmetic");
    sizes.push_back(size.value_or(0));
    if (sizes.back().getKind() != Size::Kind::Symbol)
      require(atMost(0, sizes.back()),
              result.describe(sizes.back()) + " must not be negative");
  }
  return sizes;
}

static int64_t countTerms(const Size &size) {
  return size.getKind() <= Size::Kind::SmCount
             ? 1
             : countTerms(size.getLhs()) + countTerms(size.getRhs());
}

void ShapeInference::define(Value value, Shape shape) {
  for (const Size &size : shape)
    require(countTerms(size) <= kMaxSizeTerms,
            "a size must have at most " + Twine(kMaxSizeTerms) + " terms");
  for (auto [size, declared] :
       llvm::zip_equal(shape, getTensorShape(value.getType())))
    if (ShapedType::isStatic(declared))
      size = agree(size, declared);
  if (auto type = dyn_cast<QuantizedTensorType>(value.getType())) {
    int64_t block = type.getFormat().getDepthMultiple();
    const Size &depth = shape.back();
    requireIndexable(shape);
    requireMultiple(depth, block, ", the format's block");
    if (depth.getKind() == Size::Kind::Symbol) {
      int64_t &divisor = result.divisors[depth.getValue()];
      divisor = std::lcm(divisor, block);
    }
  }
  result.shapes[value] = std::move(shape);
}

void ShapeInference::visitLinalg(linalg::LinalgOp op) {
  SmallVector<std::optional<Size>> loops(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<RankedTensorType>(operand.get().getType()))
      continue;
    for (auto [expr, size] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                   result.get(operand.get())))
      if (auto dim = dyn_cast<AffineDimExpr>(expr)) {
        std::optional<Size> &loop = loops[dim.getPosition()];
        loop = loop ? agree(*loop, size) : size;
      }
  }
  // The verifier has made sure that every loop spans some dimension.
  Shape trips;
  for (const std::optional<Size> &loop : loops)
    trips.push_back(*loop);
  for (OpResult value : op->getResults()) {
    Shape shape;
    AffineMap map = op.getIndexingMapMatchingResult(value);
    for (unsigned dim : llvm::seq(map.getNumResults()))
      shape.push_back(trips[map.getDimPosition(dim)]);
    define(value, shape);
  }
  result.loops[op] = trips;
}

Shape ShapeInference::inferMatmul(MatmulOp op) {
  Shape shape = result.get(op.getIds() ? op.getIds() : op.getInput());
  if (!op.getIds() || op.getMix())
    shape.pop_back();
  shape.push_back(result.get(op.getWeights()).end()[-2]);
  return shape;
}

Shape ShapeInference::inferDequantize(DequantizeOp op) {
  Shape shape = result.get(op.getSource());
  if (op.getScale())
    for (auto [size, other] : llvm::zip(shape, result.get(op.getScale())))
      size = agree(size, other);
  if (!op.getRows())
    return shape;
  Shape picked = result.get(op.getRows());
  picked.push_back(shape.back());
  return picked;
}

template <typename Op>
Shape ShapeInference::inferSlice(Op op, Value whole) {
  // An offset that is read from memory is checked for each element.
  SmallVector<OpFoldResult> known = op.getMixedOffsets();
  for (OpFoldResult &offset : known)
    if (!result.getIndex(offset))
      offset = Builder(op).getIndexAttr(0);
  Shape shape, offsets = getIndices(known),
               sizes = getIndices(op.getMixedSizes()),
               steps = getIndices(op.getMixedStrides());
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [dim, size] : llvm::enumerate(result.get(whole))) {
    Size end = offsets[dim] + (sizes[dim] - 1) * steps[dim] + 1;
    require(atMost(min(sizes[dim], 1) * end, size),
            "a slice must lie within size " + result.describe(size));
    if (!dropped[dim])
      shape.push_back(sizes[dim]);
  }
  return shape;
}

Shape ShapeInference::inferInsertion(tensor::InsertSliceOp op) {
  for (const Size &step : getIndices(op.getMixedStrides()))
    require(atMost(1, step), "an inserted slice must have steps of at least 1");
  Shape slice = inferSlice(op, op.getDest());
  for (auto [size, given] : llvm::zip(slice, result.get(op.getSource())))
    agree(size, given);
  return result.get(op.getDest());
}

Shape ShapeInference::inferScatter(tensor::ScatterOp op) {
  ArrayRef<Size> source = result.get(op.getSource()),
                 whole = result.get(op.getDest());
  for (auto [size, same] :
       llvm::zip(ArrayRef(result.get(op.getIndices())).drop_back(), source))
    agree(size, same);
  for (auto [size, same] :
       llvm::zip(whole.drop_front(), source.take_back(whole.size() - 1)))
    agree(size, same);
  return Shape(whole);
}

Shape ShapeInference::inferPad(tensor::PadOp op) {
  Shape shape = result.get(op.getSource());
  for (auto [size, low, high] :
       llvm::zip(shape, getIndices(op.getMixedLowPad()),
                 getIndices(op.getMixedHighPad())))
    size = low + size + high;
  return shape;
}

Shape ShapeInference::inferConcat(tensor::ConcatOp op) {
  Shape shape = result.get(op.getInputs().front());
  for (Value input : op.getInputs().drop_front())
    for (auto [dim, size] : llvm::enumerate(result.get(input)))
      shape[dim] =
          dim == op.getDim() ? shape[dim] + size : agree(shape[dim], size);
  return shape;
}

void ShapeInference::visitAssert(cf::AssertOp op) {
  std::optional<Size> holds = result.getIndex(op.getArg());
  require(holds.has_value(), "an assertion is checked before the launch, so it "
                             "may compare only sizes, as signed integers");
  if (holds && holds->getKind() == Size::Kind::Equal)
    agree(holds->getLhs(), holds->getRhs(), op.getMsg());
  else if (holds)
    require(*holds, op.getMsg());
}

Shape ShapeInference::inferSums(ProductOp op) {
  Shape weights = result.get(op.getWeights().front());
  for (Value other : op.getWeights().drop_front())
    for (auto [size, same] : llvm::zip(weights, result.get(other)))
      size = agree(size, same);
  Shape input = result.get(op.getInput());
  agree(input.pop_back_val(), weights.pop_back_val());
  Size rows = weights.pop_back_val();

  Shape shape = op.getIds() ? result.get(op.getIds()) : input;
  if (op.getIds())
    shape.front() = input.front() = agree(input.front(), shape.front());
  for (auto [size, repeated] : llvm::zip(op.getIds() ? input : weights, shape))
    requireMultiple(repeated, size, ", which is broadcast over it");
  shape.push_back(rows);
  return shape;
}

void ShapeInference::visitDispatch(Operation *op) {
  visitBlock(op->getRegion(0).front());
  if (auto product = dyn_cast<ProductOp>(op); product && isValid) {
    loc = op->getLoc();
    Shape shape = inferSums(product);
    for (Value sums : product.getSums())
      define(sums, shape);
    visitBlock(product.getEpilogue().front());
  }
  if (isValid)
    for (auto [value, output] : llvm::zip(op->getResults(), getOutputs(op)))
      define(value, result.get(output));
}

void ShapeInference::visitReturn(func::ReturnOp op) {
  if (isLauncher(function))
    return;
  for (auto [i, value] : llvm::enumerate(op.getOperands()))
    for (auto [dim, size] : llvm::enumerate(result.get(value))) {
      StringRef name =
          getDimensionName(function.getResultAttr(i, kDimsAttrName), dim);
      if (!name.empty())
        agree(named.try_emplace(name, size).first->second, size);
    }
}

void ShapeInference::visit(Operation *operation) {
  auto yield = [&](const Shape &shape) {
    for (Value value : operation->getResults())
      define(value, shape);
  };
  TypeSwitch<Operation *>(operation)
      .Case([&](linalg::LinalgOp op) { visitLinalg(op); })
      .Case([&](func::ReturnOp op) { visitReturn(op); })
      .Case([&](cf::AssertOp op) { visitAssert(op); })
      .Case<ProductOp, MapOp>([&](auto op) { visitDispatch(op); })
      .Case([&](ViewOp op) {
        yield(getIndices(getMixedValues(getTensorShape(op.getType()),
                                        op.getSizes(), op.getContext())));
      })
      .Case([&](MatmulOp op) { yield(inferMatmul(op)); })
      .Case([&](DequantizeOp op) { yield(inferDequantize(op)); })
      .Case([&](tensor::ExtractSliceOp op) {
        yield(inferSlice(op, op.getSource()));
      })
      .Case([&](tensor::InsertSliceOp op) { yield(inferInsertion(op)); })
      .Case([&](tensor::ScatterOp op) { yield(inferScatter(op)); })
      .Case([&](TopKOp op) {
        Shape shape = result.get(op.getInput());
        int64_t count = op.getIds().getType().getShape().back();
        require(atMost(count, shape.back()),
                "size " + result.describe(shape.back()) + " must be at least " +
                    Twine(count) + ", the k of top_k");
        shape.back() = count;
        yield(shape);
      })
      .Case([&](tensor::PadOp op) { yield(inferPad(op)); })
      .Case([&](tensor::ConcatOp op) { yield(inferConcat(op)); })
      .Case([&](RelayoutOp op) {
        Shape shape = result.get(op.getSource());
        if (op.getColumns())
          for (auto [dim, size] :
               llvm::enumerate(result.get(op.getColumns()))) {
            Size &own = dim + 2 == shape.size() ? shape.back() : shape[dim];
            own = agree(own, size);
          }
        yield(shape);
      })
      .Case<QuantizeOp, BitcastOp, tensor::CastOp>(
          [&](auto op) { yield(result.get(op->getOperand(0))); })
      .Case([&](SliceOp op) {
        Shape shape = result.get(op.getSource());
        int64_t rows = op.getType().getRows();
        Size end = Size(static_cast<int64_t>(op.getFrom())) + 1 +
                   Size(rows - 1) * static_cast<int64_t>(op.getStep());
        require(atMost(rows ? end : 0, shape.end()[-2]),
                "size " + result.describe(shape.end()[-2]) +
                    " must be at least " + result.describe(end) +
                    " to hold a slice");
        shape.end()[-2] = rows;
        yield(shape);
      })
      .Case([&](GatherOp op) {
        Shape shape = result.get(op.getIds());
        llvm::append_range(shape, llvm::drop_begin(result.get(op.getSource())));
        yield(shape);
      })
      .Case([&](RepeatOp op) {
        Shape shape = result.get(op.getSource());
        Shape sizes = getIndices(getAsOpFoldResult(op.getSizes()));
        for (auto [size, repeated] : llvm::zip(shape, sizes)) {
          requireMultiple(repeated, size, ", which is broadcast over it");
          size = repeated;
        }
        yield(shape);
      })
      .Case([&](tensor::EmptyOp op) { yield(getIndices(op.getMixedSizes())); })
      .Case([&](tensor::SplatOp op) {
        yield(getIndices(getMixedValues(
            op.getType().getShape(), op.getDynamicSizes(), op.getContext())));
      })
      .Case([&](tensor::ExpandShapeOp op) {
        Shape shape = getIndices(op.getMixedOutputShape());
        for (auto [group, size] :
             llvm::zip(op.getReassociationIndices(), result.get(op.getSrc())))
          agree(getVolume(ArrayRef(shape).slice(group.front(), group.size())),
                size);
        yield(shape);
      })
      .Case([&](tensor::CollapseShapeOp op) {
        Shape shape;
        ArrayRef<Size> source = result.get(op.getSrc());
        for (const ReassociationIndices &group : op.getReassociationIndices())
          shape.push_back(getVolume(source.slice(group.front(), group.size())));
        yield(shape);
      })
      .Default([&](Operation *op) {
        // Constants, and ops that apply to each element.
        if (op->getNumResults() == 0 ||
            !isa<RankedTensorType>(op->getResultTypes().front()))
          return;
        Shape shape(getTensorShape(op->getResultTypes().front()));
        bool isFirst = true;
        for (Value operand : op->getOperands())
          if (isa<RankedTensorType>(operand.getType())) {
            for (auto [size, other] : llvm::zip(shape, result.get(operand)))
              size = isFirst ? other : agree(size, other);
            isFirst = false;
          }
        yield(shape);
      });
}

FailureOr<Shapes> Shapes::infer(func::FuncOp function) {
  if (failed(checkSupported(function)))
    return failure();
  return ShapeInference(function).run();
}

} // namespace bquant
