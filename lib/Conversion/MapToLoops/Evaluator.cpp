//===- Evaluator.cpp - One element of any tensor, inside a kernel ---------===//

#include "bquant/Conversion/MapToLoops/Evaluator.h"

#include "TotalOps.h"
#include "bquant/Dialect/BQuant/Analysis/Contraction.h"
#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"
#include <numeric>

using namespace mlir;

namespace bquant {

Type Evaluator::getScalarType(Type type) const {
  type = getElementTypeOrSelf(type);
  return mode != HostMode::Plain && isa<FloatType>(type)
             ? e.builder.getF64Type()
             : type;
}

Vals Evaluator::inScope(function_ref<Vals()> body) {
  size_t outer = known.size(), outerRuns = runs.size();
  Vals values = body();
  known.resize(outer);
  runs.resize(outerRuns);
  return values;
}

Vals Evaluator::guard(Val condition, Value value, int64_t count,
                      function_ref<Vals()> body) {
  return e.choose(
      condition, [&] { return inScope(body); },
      [&] { return Vals(count, getZero(value)); });
}

Val Evaluator::getEither(Val condition, Value first, ArrayRef<Val> firstIndices,
                         Value second, ArrayRef<Val> secondIndices) {
  auto read = [&](Value value, ArrayRef<Val> indices) {
    return inScope([&] { return Vals{get(value, indices)}; });
  };
  return e
      .choose(
          condition, [&] { return read(first, firstIndices); },
          [&] { return read(second, secondIndices); })
      .front();
}

Val Evaluator::getOrZero(Value value, ArrayRef<Val> indices) {
  Val isInside = e.boolean(true);
  for (auto [index, size] : llvm::zip(indices, shapes.get(value)))
    isInside = isInside & addressing.isWithin(index, size);
  return guard(isInside, value, 1, [&] { return Vals{get(value, indices)}; })
      .front();
}

static bool isSameIndex(Val lhs, Val rhs) {
  return lhs.getConstant() ? lhs.getConstant() == rhs.getConstant()
                           : lhs.get() == rhs.get();
}

Val Evaluator::get(Value value, ArrayRef<Val> indices) {
  if (bound.contains(value))
    return bound[value](indices);
  // One of a launcher's sizes.
  if (isa<BlockArgument>(value) && value.getType().isIndex())
    return e.convert(
        kernel.getSize(shapes.getIndex(value).value_or(Size::smCount())),
        value.getType());
  for (const Known &entry : known)
    if (entry.value == value &&
        llvm::equal(entry.indices, indices, isSameIndex))
      return entry.element;
  for (size_t i = 0; i < runs.size() && !indices.empty(); ++i) {
    Vals run = runs[i], at(indices);
    auto *own = llvm::find_if(
        run, [&](Val index) { return isSameIndex(index, indices.back()); });
    if (own == run.end() || !loadsRuns(value, std::ssize(run)))
      continue;
    at.back() = run.front();
    Vals elements = getRun(value, at, std::ssize(run));
    for (auto [index, element] : llvm::zip(run, elements)) {
      at.back() = index;
      known.push_back({value, at, element});
    }
    return elements[own - run.begin()];
  }
  Val element = storage.dense.contains(value)
                    ? getRun(value, indices, 1).front()
                    : compute(cast<OpResult>(value), indices);
  known.push_back({value, Vals(indices), element});
  return element;
}

Vals Evaluator::declareRun(Val first, int64_t count) {
  for (const Vals &run : runs)
    if (std::ssize(run) == count && isSameIndex(run.front(), first))
      return run;
  Vals run = {first};
  for (int64_t i : llvm::seq<int64_t>(1, count))
    run.push_back(first + i);
  if (count > 1)
    runs.push_back(run);
  return run;
}

bool Evaluator::loadsRuns(Value value, int64_t count) const {
  if (single.contains(value))
    return false;
  // Only then is all of a run in range if one of its elements is.
  if (shapes.exposeBlocks(shapes.get(value).back()).getKnownDivisor() % count !=
      0)
    return false;
  Operation *op = value.getDefiningOp();
  return storage.dense.contains(value) || isa<DequantizeOp>(op) ||
         (isView(op) && keepsRuns(op, count));
}

Vals Evaluator::getRun(Value value, ArrayRef<Val> indices, int64_t count) {
  Vals elements;
  if (storage.dense.contains(value)) {
    for (Val stored : addressing.load(storage.dense.at(value), indices, count))
      elements.push_back(e.convert(stored, getScalarType(value.getType())));
    return elements;
  }
  if (auto op = value.getDefiningOp<DequantizeOp>())
    return computeDequantize(op, indices, count);
  if (Operation *op = value.getDefiningOp();
      count > 1 && isView(op) && keepsRuns(op, count))
    return getRun(op->getOperand(0), locateInSource(op, indices), count);
  if (count == 1)
    return {get(value, indices)};
  Vals at(indices);
  for (Val index : declareRun(indices.back(), count)) {
    at.back() = index;
    elements.push_back(get(value, at));
  }
  return elements;
}

Val Evaluator::getOffset(OpFoldResult offset) {
  std::optional<Size> size = shapes.getIndex(offset);
  return size ? kernel.getSize(*size) : e.toI64(get(cast<Value>(offset), {}));
}

bool Evaluator::hasKnownOffsets(Operation *view) const {
  auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(view);
  return !slice || llvm::all_of(slice.getOffsets(), [&](Value offset) {
    return shapes.getIndex(offset).has_value();
  });
}

Vals Evaluator::locateInSource(Operation *view, ArrayRef<Val> indices) {
  if (isa<tensor::CastOp>(view))
    return Vals(indices);
  auto slice = dyn_cast<tensor::ExtractSliceOp>(view);
  if (!slice)
    return addressing.reshape(indices, shapes.get(view->getResult(0)),
                              shapes.get(view->getOperand(0)));
  llvm::SmallBitVector dropped = slice.getDroppedDims();
  Vals at;
  for (auto [offset, step] :
       llvm::zip(slice.getMixedOffsets(), slice.getMixedStrides())) {
    Val index = getOffset(offset);
    if (!dropped[at.size()])
      index = index +
              kernel.getSize(*shapes.getIndex(step)) * indices.consume_front();
    at.push_back(index);
  }
  return at;
}

bool Evaluator::keepsRuns(Operation *view, int64_t count) const {
  auto isWholeRuns = [&](const Size &size) {
    return shapes.exposeBlocks(size).getKnownDivisor() % count == 0;
  };
  const Shape &source = shapes.get(view->getOperand(0));
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(view))
    return hasKnownOffsets(view) &&
           !slice.getDroppedDims()[source.size() - 1] &&
           slice.getStaticStrides().back() == 1 &&
           isWholeRuns(*shapes.getIndex(slice.getMixedOffsets().back()));
  return isa<tensor::CastOp>(view) ||
         (!source.empty() && isWholeRuns(source.back()));
}

Val Evaluator::compute(OpResult value, ArrayRef<Val> indices) {
  if (Operation *op = value.getOwner(); isView(op)) {
    Vals at = locateInSource(op, indices);
    return hasKnownOffsets(op) ? get(op->getOperand(0), at)
                               : getOrZero(op->getOperand(0), at);
  }
  return TypeSwitch<Operation *, Val>(value.getOwner())
      .Case([&](linalg::LinalgOp) { return computeLinalg(value, indices); })
      .Case([&](arith::ConstantOp) { return computeConstant(value, indices); })
      .Case([&](tensor::EmptyOp) { return getZero(value); })
      .Case([&](tensor::SplatOp op) { return get(op.getInput(), {}); })
      .Case([&](tensor::ConcatOp op) {
        return computeConcat(op.getInputs(), op.getDim(), Vals(indices));
      })
      .Case([&](tensor::PadOp op) { return computePad(op, indices); })
      .Case([&](tensor::InsertSliceOp op) {
        return computeInsertion(op, indices);
      })
      .Case([&](tensor::ScatterOp op) { return computeScatter(op, indices); })
      .Case([&](DequantizeOp op) {
        return computeDequantize(op, indices, 1).front();
      })
      .Case([&](RepeatOp op) {
        return get(op.getSource(),
                   addressing.unrepeat(indices, shapes.get(value),
                                       shapes.get(op.getSource())));
      })
      .Case([&](GatherOp op) {
        size_t rank = op.getIds().getType().getRank();
        Vals at = {get(op.getIds(), indices.take_front(rank))};
        llvm::append_range(at, indices.drop_front(rank));
        Val isGood =
            addressing.isWithin(at.front(), shapes.get(op.getSource()).front());
        return guard(isGood, value, 1,
                     [&] { return Vals{get(op.getSource(), at)}; })
            .front();
      })
      .Default([&](Operation *) {
        return computeScalar(value, [&](Value operand) {
          return get(operand, isa<ShapedType>(operand.getType())
                                  ? indices
                                  : ArrayRef<Val>());
        });
      });
}

Val Evaluator::computeScalar(OpResult value, Operands getOperand) {
  Operation *op = value.getOwner();
  Type type = getScalarType(value.getType());
  if (isa<arith::ConstantOp>(op))
    return computeConstant(value, {});
  if (isa<tensor::DimOp>(op))
    return e.convert(kernel.getSize(*shapes.getIndex(Value(value))), type);
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    Vals indices;
    for (Value index : extract.getIndices())
      indices.push_back(e.toI64(getOperand(index)));
    return getOrZero(extract.getTensor(), indices);
  }
  if (auto bitcast = dyn_cast<arith::BitcastOp>(op)) {
    Val source = e.convert(getOperand(bitcast.getIn()),
                           getElementTypeOrSelf(bitcast.getIn()));
    return e.convert(e.bitcast(source, getElementTypeOrSelf(value)), type);
  }
  if (mode != HostMode::Plain && isa<arith::ExtFOp, arith::TruncFOp>(op))
    return getOperand(op->getOperand(0));

  Vals operands = llvm::map_to_vector(op->getOperands(), getOperand);
  SmallVector<Type, 2> types;
  for (Type result : op->getResultTypes())
    types.push_back(getScalarType(result));
  return emitTotalOp(e, op, operands, types)[value.getResultNumber()];
}

Val Evaluator::computeConstant(OpResult value, ArrayRef<Val> indices) {
  Attribute constant = cast<arith::ConstantOp>(value.getOwner()).getValue();
  Type type = getScalarType(value.getType());
  if (auto elements = dyn_cast<DenseElementsAttr>(constant)) {
    if (!elements.isSplat()) {
      ArrayRef<char> raw = elements.getRawData();
      int64_t size = elements.getElementType().getIntOrFloatBitWidth() / 8;
      Ptr data = kernel.getConstantData(
          ArrayRef(reinterpret_cast<const uint8_t *>(raw.data()), raw.size()));
      Val position = addressing.flatten(indices, shapes.get(value));
      return e.convert(
          e.load(elements.getElementType(), data + position * size, size),
          type);
    }
    constant = elements.getSplatValue<Attribute>();
  }
  return e.convert(e.wrap(arith::ConstantOp::create(e.builder, e.loc,
                                                    cast<TypedAttr>(constant))),
                   type);
}

Val Evaluator::computeConcat(mlir::ValueRange inputs, unsigned dim,
                             Vals indices) {
  if (inputs.size() == 1)
    return get(inputs.front(), indices);
  // Halving keeps the branches shallow, however many inputs there are.
  mlir::ValueRange front = inputs.take_front(inputs.size() / 2);
  Size length = 0;
  for (Value input : front)
    length = length + shapes.get(input)[dim];
  Val size = kernel.getSize(length);
  auto readFront = [&] { return Vals{computeConcat(front, dim, indices)}; };
  auto readBack = [&] {
    indices[dim] = indices[dim] - size;
    return Vals{computeConcat(inputs.drop_front(front.size()), dim, indices)};
  };
  return e
      .choose(
          indices[dim] < size, [&] { return inScope(readFront); },
          [&] { return inScope(readBack); })
      .front();
}

Val Evaluator::computePad(tensor::PadOp op, ArrayRef<Val> indices) {
  Vals at;
  Val isInside = e.boolean(true);
  for (auto [index, low, size] :
       llvm::zip(indices, op.getMixedLowPad(), shapes.get(op.getSource()))) {
    at.push_back(e.toI64(index) - kernel.getSize(*shapes.getIndex(low)));
    isInside = isInside & addressing.isWithin(at.back(), size);
  }
  return getEither(isInside, op.getSource(), at, op.getConstantPaddingValue(),
                   {});
}

Val Evaluator::computeInsertion(tensor::InsertSliceOp op,
                                ArrayRef<Val> indices) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  Vals at;
  Val isInside = e.boolean(true);
  for (auto [dim, index, offset, size, stride] :
       llvm::enumerate(indices, op.getMixedOffsets(), op.getMixedSizes(),
                       op.getMixedStrides())) {
    Val past = e.toI64(index) - getOffset(offset);
    Val step = kernel.getSize(*shapes.getIndex(stride));
    Val own = max(past, 0) / step;
    isInside = isInside & eq(own * step, past) &
               addressing.isWithin(own, *shapes.getIndex(size));
    if (!dropped[dim])
      at.push_back(own);
  }
  return getEither(isInside, op.getSource(), at, op.getDest(), indices);
}

/// Only the host gets here, so a search for the last id that matches will do.
Val Evaluator::computeScatter(tensor::ScatterOp op, ArrayRef<Val> indices) {
  const Shape &ids = shapes.get(op.getIndices());
  Val found =
      e.loop(0, kernel.getSize(getVolume(ids)), 1, e.i64(-1),
             [&](Val position, ArrayRef<Val> last) {
               return inScope([&] {
                 Val id = e.toI64(
                     get(op.getIndices(), addressing.unflatten(position, ids)));
                 return Vals{
                     e.select(eq(id, indices.front()), position, last.front())};
               });
             })
          .front();
  Vals at = addressing.unflatten(max(found, 0), ArrayRef(ids).drop_back());
  at.resize(shapes.get(op.getSource()).size() + 1 - indices.size(), 0);
  llvm::append_range(at, indices.drop_front());
  return getEither(found >= 0, op.getSource(), at, op.getDest(), indices);
}

auto Evaluator::locateInserted(Operation *insertion, ArrayRef<Val> indices)
    -> Place {
  const Shape &whole = shapes.get(insertion->getOperand(1));
  Place place;
  if (auto scatter = dyn_cast<tensor::ScatterOp>(insertion)) {
    Vals at(indices.take_front(scatter.getIndices().getType().getRank() - 1));
    at.push_back(0);
    place.indices = {e.toI64(get(scatter.getIndices(), at))};
    llvm::append_range(place.indices, indices.take_back(whole.size() - 1));
    place.exists = addressing.isWithin(place.indices.front(), whole.front());
    return place;
  }
  auto slice = cast<tensor::InsertSliceOp>(insertion);
  llvm::SmallBitVector dropped = slice.getDroppedDims();
  for (auto [dim, offset, step] :
       llvm::enumerate(slice.getMixedOffsets(), slice.getMixedStrides())) {
    Val index = getOffset(offset);
    if (!dropped[dim])
      index = index +
              kernel.getSize(*shapes.getIndex(step)) * indices.consume_front();
    place.indices.push_back(index);
    if (!shapes.getIndex(offset))
      place.exists = addressing.isWithin(index, whole[dim]) & place.exists;
  }
  return place;
}

Vals Evaluator::computeDequantize(DequantizeOp op, ArrayRef<Val> indices,
                                  int64_t count) {
  Vals row(indices.drop_back());
  Val isGood = e.boolean(true);
  if (op.getRows()) {
    row = {get(op.getRows(), row)};
    isGood = addressing.isWithin(row[0], shapes.get(op.getSource()).front());
  }
  return guard(isGood, op, count, [&] {
    Type exact = getScalarType(e.builder.getF32Type());
    Vals values = addressing.decode(storage.quantized.at(op.getSource()), row,
                                    indices.back(), count, exact);
    for (Val &value : values) {
      if (Value scale = op.getScale()) {
        size_t rank = shapes.get(scale).size();
        value = value *
                e.convert(get(scale, ArrayRef(row).take_front(rank)), exact);
      }
      value = e.convert(value, getScalarType(op.getType()));
    }
    return values;
  });
}

Val Evaluator::getLinalgOperand(OpOperand &operand, ArrayRef<Val> loops) {
  AffineMap map = cast<linalg::LinalgOp>(operand.getOwner())
                      .getMatchingIndexingMap(&operand);
  Vals indices;
  for (AffineExpr expr : map.getResults())
    indices.push_back(e.affine(expr, loops));
  auto isInRange = [&](size_t dim) {
    auto constant = dyn_cast<AffineConstantExpr>(map.getResult(dim));
    return constant ? constant.getValue() >= 0 &&
                          constant.getValue() <
                              shapes.get(operand.get())[dim].getConstant()
                    : isa<AffineDimExpr>(map.getResult(dim));
  };
  return llvm::all_of(llvm::seq(indices.size()), isInRange)
             ? get(operand.get(), indices)
             : getOrZero(operand.get(), indices);
}

Vals Evaluator::getInits(linalg::LinalgOp op, ArrayRef<Val> loops) {
  Vals inits;
  for (OpOperand &init : op.getDpsInitsMutable())
    inits.push_back(getLinalgOperand(init, loops));
  return inits;
}

Vals Evaluator::runBody(linalg::LinalgOp op, ArrayRef<Val> loops,
                        ArrayRef<Val> accumulators, Value extra) {
  DenseMap<Value, Val> values;
  for (auto [argument, operand] : llvm::zip(op.getBlock()->getArguments(),
                                            op.getOpOperandsMatchingBBargs())) {
    if (!accumulators.empty() && op.isDpsInit(operand))
      values[argument] =
          accumulators[op.getTiedOpResult(operand).getResultNumber()];
    else if (!argument.use_empty())
      values[argument] = getLinalgOperand(*operand, loops);
  }
  auto getOperand = [&](Value value) {
    return values.contains(value) ? values[value] : get(value, {});
  };
  for (Operation &inner : op.getBlock()->without_terminator())
    for (OpResult result : inner.getResults()) {
      auto index = dyn_cast<linalg::IndexOp>(inner);
      Val element = index ? e.convert(loops[index.getDim()], result.getType())
                          : computeScalar(result, getOperand);
      values[result] = element;
    }
  Vals results = llvm::map_to_vector(
      op.getBlock()->getTerminator()->getOperands(), getOperand);
  if (extra)
    results.push_back(getOperand(extra));
  return results;
}

Vals Evaluator::reduce(linalg::LinalgOp op, ArrayRef<unsigned> dims, Vals loops,
                       ArrayRef<Val> accumulators) {
  if (dims.empty())
    return runBody(op, loops, accumulators);
  Val end = kernel.getSize(shapes.getLoops(op)[dims.front()]);
  // A few terms that are in registers can be picked only by constants.
  constexpr int64_t kMostUnrolled = 16;
  if (dims.size() == 1 &&
      end.getConstant().value_or(INT64_MAX) <= kMostUnrolled &&
      llvm::any_of(op->getOperands(),
                   [&](Value it) { return bound.contains(it); })) {
    Vals state(accumulators);
    for (int64_t index : llvm::seq(*end.getConstant())) {
      loops[dims.front()] = index;
      state = runBody(op, loops, state);
    }
    return state;
  }
  return e.loop(0, end, 1, accumulators, [&](Val index, ArrayRef<Val> state) {
    loops[dims.front()] = index;
    return inScope([&] { return reduce(op, dims.drop_front(), loops, state); });
  });
}

Val Evaluator::computeLinalg(OpResult value, ArrayRef<Val> indices) {
  auto op = cast<linalg::LinalgOp>(value.getOwner());
  std::optional<Contraction> contraction = matchContraction(op);
  if (contraction && storage.quantized.contains(contraction->weights))
    return computeContraction(*contraction, indices);
  Vals loops(op.getNumLoops(), 0);
  AffineMap map = op.getIndexingMapMatchingResult(value);
  for (auto [i, index] : llvm::enumerate(indices))
    loops[map.getDimPosition(i)] = index;
  SmallVector<unsigned> dims;
  op.getReductionDims(dims);
  return reduce(op, dims, loops,
                dims.empty() ? Vals()
                             : getInits(op, loops))[value.getResultNumber()];
}

/// Only the host gets here. It goes by runs of elements, which share the work
/// of decoding their scale.
Val Evaluator::computeContraction(const Contraction &contraction,
                                  ArrayRef<Val> indices) {
  constexpr int64_t kLongestRun = 16;
  Value result = contraction.getResult();
  ArrayRef<Size> shape = shapes.get(result);
  ArrayRef<Size> weightShape = shapes.get(contraction.weights);
  const QuantizedArray &weights = storage.quantized.at(contraction.weights);
  int64_t run = std::gcd(
      kLongestRun, shapes.exposeBlocks(weightShape.back()).getKnownDivisor());
  Type type = getScalarType(result.getType());

  Vals row;
  Val isGood = e.boolean(true);
  if (contraction.ids) {
    row = {get(contraction.ids, indices.drop_back())};
    isGood = addressing.isWithin(row.front(), weightShape.front());
  } else {
    row = addressing.unrepeat(indices, shape, weightShape.drop_back(2));
  }
  row.push_back(indices.back());
  Vals column = addressing.unrepeat(
      indices, shape, ArrayRef(shapes.get(contraction.input)).drop_back());

  auto addRun = [&](Val k, ArrayRef<Val> sum) {
    Vals at = column;
    at.push_back(k);
    Vals terms = addressing.decode(weights, row, k, run, type);
    Vals factors = inScope([&] { return getRun(contraction.input, at, run); });
    for (auto [term, factor] : llvm::zip(terms, factors)) {
      term = term * e.convert(factor, type);
      if (mode == HostMode::TermNorm)
        term = term * term;
    }
    for (int64_t half = run / 2; half > 0; half /= 2)
      for (int64_t i = 0; i < half; ++i)
        terms[i] = terms[i] + terms[i + half];
    return Vals{sum.front() + terms.front()};
  };
  Val sum = guard(isGood, result, 1, [&] {
              return e.loop(0, kernel.getSize(weightShape.back()), run,
                            getZero(result), addRun);
            }).front();
  if (mode == HostMode::TermNorm)
    return e.wrap(math::SqrtOp::create(e.builder, e.loc, sum.get()));
  return sum;
}

} // namespace bquant
