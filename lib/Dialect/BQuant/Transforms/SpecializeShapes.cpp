//===- SpecializeShapes.cpp - Fixing named sizes --------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/Shapes.h"
#include "bquant/Dialect/BQuant/IR/Ops.h"
#include "bquant/Dialect/BQuant/Transforms/Dispatches.h"
#include "bquant/Passes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_SPECIALIZESHAPESPASS
#include "bquant/Passes.h.inc"

using NamedSizes = llvm::MapVector<StringRef, int64_t>;

/// Only bquant ops, casts and returns take a more static type as it is.
static void refine(Value value, ArrayRef<int64_t> shape) {
  Type old = value.getType();
  if (shape == getTensorShape(old))
    return;
  if (auto type = dyn_cast<QuantizedTensorType>(old)) {
    value.setType(type.withShape(shape));
    return;
  }
  value.setType(cast<RankedTensorType>(old).clone(shape));
  auto needsOldType = [](OpOperand &use) {
    return !isa<BQuantDialect>(use.getOwner()->getDialect()) &&
           !isa<func::ReturnOp>(use.getOwner());
  };
  if (llvm::none_of(value.getUses(), needsOldType))
    return;
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  auto cast = tensor::CastOp::create(builder, value.getLoc(), old, value);
  value.replaceUsesWithIf(cast, [&](OpOperand &use) {
    return use.getOwner() != cast && needsOldType(use);
  });
}

static SmallVector<int64_t> getStaticSizes(ArrayRef<Size> shape) {
  return llvm::map_to_vector(shape, [](const Size &size) {
    return size.getConstant().value_or(ShapedType::kDynamic);
  });
}

static LogicalResult specializeArgument(BlockArgument argument, ArrayAttr names,
                                        const NamedSizes &sizes) {
  SmallVector<int64_t> shape(getTensorShape(argument.getType()));
  for (auto [size, name] :
       llvm::zip(shape, names.getAsValueRange<StringAttr>())) {
    const auto *given = sizes.find(name);
    if (given == sizes.end())
      continue;
    if (ShapedType::isStatic(size) && size != given->second)
      return emitError(argument.getLoc())
             << "size " << name << " is " << size << ", and cannot become "
             << given->second;
    size = given->second;
    auto type = dyn_cast<QuantizedTensorType>(argument.getType());
    if (type && &size == &shape.back() &&
        (size == 0 || size % type.getFormat().getDepthMultiple()))
      return emitError(argument.getLoc())
             << "size " << name << " must be a positive multiple of "
             << type.getFormat().getDepthMultiple()
             << ", the format's block, but is " << size;
  }
  refine(argument, shape);
  return success();
}

static LogicalResult specialize(func::FuncOp function,
                                const NamedSizes &sizes) {
  // What shares a kernel may depend on the sizes.
  inlineDispatches(function);
  for (BlockArgument argument : function.getArguments())
    if (auto names = function.getArgAttrOfType<ArrayAttr>(
            argument.getArgNumber(), kDimsAttrName))
      if (failed(specializeArgument(argument, names, sizes)))
        return failure();
  Block &body = function.front();
  Builder builder(function.getContext());
  function.setType(builder.getFunctionType(body.getArgumentTypes(),
                                           function.getResultTypes()));

  FailureOr<Shapes> shapes = Shapes::infer(function);
  if (failed(shapes))
    return failure();
  for (Value argument : body.getArguments())
    refine(argument, getStaticSizes(shapes->get(argument)));
  for (Operation &op : llvm::make_early_inc_range(body)) {
    // An update must stay one of the argument itself.
    auto cast = isInsertion(&op)
                    ? op.getOperand(1).getDefiningOp<tensor::CastOp>()
                    : nullptr;
    bool updates = cast && tensor::canFoldIntoConsumerOp(cast) &&
                   getTensorShape(cast.getSource().getType()).drop_front() ==
                       cast.getType().getShape().drop_front();
    if (updates) {
      op.setOperand(1, cast.getSource());
      refine(op.getResult(0), getTensorShape(cast.getSource().getType()));
    } else if (isa_and_present<BQuantDialect>(op.getDialect()))
      for (Value result : op.getResults())
        refine(result, getStaticSizes(shapes->get(result)));
  }
  for (OpOperand &result : body.getTerminator()->getOpOperands()) {
    auto type = dyn_cast<RankedTensorType>(result.get().getType());
    if (!type)
      continue;
    OpBuilder before(result.getOwner());
    result.set(before.createOrFold<tensor::CastOp>(
        result.getOwner()->getLoc(),
        type.clone(getStaticSizes(shapes->get(result.get()))), result.get()));
  }
  function.setType(builder.getFunctionType(
      body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
  return success();
}

static SetVector<StringRef>
getDimensionNames(ArrayRef<func::FuncOp> functions) {
  SetVector<StringRef> all;
  for (func::FuncOp function : functions)
    for (unsigned i : llvm::seq(function.getNumArguments()))
      if (auto names = function.getArgAttrOfType<ArrayAttr>(i, kDimsAttrName))
        all.insert_range(names.getAsValueRange<StringAttr>());
  all.remove("");
  return all;
}

static FailureOr<NamedSizes> parseSizes(ArrayRef<std::string> entries,
                                        const SetVector<StringRef> &known,
                                        Location loc) {
  NamedSizes sizes;
  for (StringRef entry : entries) {
    auto [name, text] = entry.rsplit('=');
    int64_t size = 0;
    if (text.getAsInteger(10, size) || size < 0 || size > kMaxDimension)
      return emitError(loc) << "a size must be NAME=VALUE, with a value from 0 "
                               "to "
                            << kMaxDimension << ", not '" << entry << "'";
    if (!known.contains(name))
      return emitError(loc)
             << "no argument has a size called '" << name
             << "'; bquant.dims names "
             << (known.empty() ? "none" : llvm::join(known, ", "));
    if (sizes.try_emplace(name, size).first->second != size)
      return emitError(loc) << "size " << name << " is given two values";
  }
  return sizes;
}

namespace {

struct SpecializeShapes : impl::SpecializeShapesPassBase<SpecializeShapes> {
  using Base::Base;

  void runOnOperation() override {
    if (shape.empty())
      return markAllAnalysesPreserved();
    SmallVector<func::FuncOp> functions = getSourceFunctions(getOperation());
    FailureOr<NamedSizes> sizes = parseSizes(
        *shape, getDimensionNames(functions), getOperation().getLoc());
    if (failed(sizes) || llvm::any_of(functions, [&](func::FuncOp function) {
          return failed(specialize(function, *sizes));
        }))
      signalPassFailure();
  }
};

} // namespace

} // namespace bquant
