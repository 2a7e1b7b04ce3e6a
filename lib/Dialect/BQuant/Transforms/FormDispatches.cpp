//===- FormDispatches.cpp - Groups the ops that share a kernel ------------===//

#include "ArgumentSizes.h"
#include "bquant/Dialect/BQuant/Analysis/Factors.h"
#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/Partitioner.h"
#include "bquant/Dialect/BQuant/Analysis/Supported.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "bquant/Dialect/BQuant/Transforms/Dispatches.h"
#include "bquant/Passes.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_FORMDISPATCHESPASS
#include "bquant/Passes.h.inc"

namespace {
/// Adds dispatches at the end of a function, with copies of its ops in them.
class DispatchFormer : public Partitioner {
public:
  DispatchFormer(func::FuncOp function, const Shapes &shapes,
                 const Fusion &fusion, ArgumentSizes &sizes)
      : Partitioner(function, shapes, &fusion), fusion(fusion), sizes(sizes),
        exit(function.front().getTerminator()), builder(exit) {
    for (Value argument : function.getArguments())
      inMemory.map(argument, argument);
  }

  void run();

private:
  void addMap(ArrayRef<Value> values) override {
    inMemory.map(values, createMap(values).getResults());
  }
  void addDestination(Operation *update) override;
  void addProduct(const ProductGroup &group) override;
  void addView(Operation *op) override { builder.clone(*op, inMemory); }

  MapOp createMap(ArrayRef<Value> values);
  /// `value` inside the region that is being filled.
  Value copyValue(Value value);
  void copyOp(Operation *op);
  Block &startRegion(Region &region, TypeRange arguments = {});

  const Fusion &fusion;
  ArgumentSizes &sizes;
  Operation *exit;
  OpBuilder builder;
  IRMapping inMemory, inRegion;
  /// By update.
  DenseMap<Operation *, Value> destinations;
  DenseSet<Operation *> warned;
};
} // namespace

static void warnOfPlainKernel(Operation *contraction) {
  llvm::Expected<Factors> factors =
      findFactors(cast<linalg::LinalgOp>(contraction));
  emitWarning(contraction->getLoc())
      << "this contraction gets a plain kernel, far slower than a product's: "
      << (factors ? "it has not been through convert-bquant-to-linalg"
                  : toString(factors.takeError()));
}

Value DispatchFormer::copyValue(Value value) {
  if (Value known = inMemory.lookupOrNull(value))
    return known;
  Operation *op = value.getDefiningOp();
  if (isa<arith::ConstantOp, tensor::EmptyOp, tensor::DimOp>(op))
    return value;
  if (!inRegion.contains(value))
    copyOp(op);
  return inRegion.lookup(value);
}

void DispatchFormer::copyOp(Operation *op) {
  if (isContraction(op) && warned.insert(op).second)
    warnOfPlainKernel(op);
  IRMapping operands;
  for (const Read &read : getReads(op))
    operands.map(read.value, copyValue(read.value));
  // Of the other tensors, only the shape matters.
  for (Value operand : op->getOperands())
    if (isa<RankedTensorType>(operand.getType()) &&
        !operands.contains(operand) &&
        !operand.getDefiningOp<tensor::EmptyOp>())
      operands.map(operand, sizes.createEmpty(operand));
  Operation *copy = builder.clone(*op, operands);
  if (Value destination = destinations.lookup(op))
    copy->setOperand(1, destination);
  inRegion.map(op->getResults(), copy->getResults());
}

Block &DispatchFormer::startRegion(Region &region, TypeRange arguments) {
  inRegion.clear();
  SmallVector<Location> places(arguments.size(), region.getLoc());
  return *builder.createBlock(&region, {}, arguments, places);
}

MapOp DispatchFormer::createMap(ArrayRef<Value> values) {
  auto map = MapOp::create(builder, values.front().getLoc(),
                           TypeRange(mlir::ValueRange(values)),
                           mlir::ValueRange(), /*beside=*/false);
  OpBuilder::InsertionGuard guard(builder);
  startRegion(map.getBody());
  YieldOp::create(builder, map.getLoc(),
                  llvm::map_to_vector(
                      values, [&](Value value) { return copyValue(value); }));
  return map;
}

void DispatchFormer::addDestination(Operation *update) {
  Value value = update->getOperand(1);
  if (value.getDefiningOp() && fusion.getReaders(value).size() == 1) {
    destinations[update] = inMemory.lookup(value);
    return;
  }
  MapOp copy = createMap(value);
  // There it parts no maps that could run beside each other.
  if (!value.getDefiningOp())
    copy->moveBefore(&exit->getBlock()->front());
  destinations[update] = copy.getResult(0);
}

void DispatchFormer::addProduct(const ProductGroup &group) {
  const Contraction &first = group.streams.front();
  Location loc = first.op->getLoc();
  SmallVector<Value> weights, sums, outputs = fusion.getOutputs(group);
  for (const Contraction &stream : group.streams) {
    weights.push_back(inMemory.lookup(stream.weights));
    sums.push_back(stream.getResult());
  }
  auto product =
      ProductOp::create(builder, loc, TypeRange(mlir::ValueRange(outputs)),
                        weights, mlir::ValueRange());
  copyProductAttrs(first.op, product);
  product.setBeside(&group != group.team.front());
  auto yield = [&](ArrayRef<Value> values) {
    YieldOp::create(builder, loc, llvm::map_to_vector(values, [&](Value value) {
                      return copyValue(value);
                    }));
  };

  OpBuilder::InsertionGuard guard(builder);
  startRegion(product.getPrologue());
  SmallVector<Value> inputs = {first.quantizedInput ? first.quantizedInput
                                                    : first.input};
  if (first.ids)
    inputs.push_back(first.ids);
  yield(inputs);

  Block &epilogue = startRegion(product.getEpilogue(), mlir::ValueRange(sums));
  inRegion.map(sums, epilogue.getArguments());
  for (Operation *member : group.members)
    if (!matchContraction(member))
      copyOp(member);
  yield(outputs);
  inMemory.map(outputs, product.getResults());
}

void DispatchFormer::run() {
  DenseSet<Value> returned;
  for (OpOperand &result : exit->getOpOperands()) {
    store(result.get());
    // Each result has a buffer of its own, which only a dispatch can write.
    Value value = inMemory.lookup(result.get());
    bool isWritten = value.getDefiningOp() && isDispatch(value.getDefiningOp());
    result.set(isWritten && returned.insert(value).second
                   ? value
                   : createMap(result.get()).getResult(0));
  }
}

/// Joins the maps that follow each other but need nothing of each other. A copy
/// stays alone, so that a call in place can skip it.
static void formMapTeams(func::FuncOp function) {
  constexpr size_t kLargestTeam = 8;
  SmallVector<Operation *> team;
  for (Operation &op : llvm::make_filter_range(
           function.front(), [](Operation &it) { return isDispatch(&it); })) {
    auto map = dyn_cast<MapOp>(op);
    bool isFit = map && map.getBody().front().getOperations().size() > 1 &&
                 isa<RankedTensorType>(map.getType(0));
    if (!isFit || team.size() == kLargestTeam ||
        llvm::any_of(team,
                     [&](Operation *mate) { return readsResultOf(map, mate); }))
      team.clear();
    if (isFit) {
      map.setBeside(!team.empty());
      team.push_back(map);
    }
  }
}

static LogicalResult formDispatches(func::FuncOp function) {
  FailureOr<Shapes> shapes = Shapes::infer(function);
  if (failed(shapes) || failed(checkDivisible(function)))
    return failure();
  {
    ArgumentSizes sizes(function, *shapes);
    sizes.resolveDims();
    Fusion fusion(function, *shapes);
    DispatchFormer(function, *shapes, fusion, sizes).run();
  }
  eraseUnusedOps(function);
  if (failed(ArgumentSizes(function, *shapes).restoreChecks()))
    return failure();
  eraseUnusedOps(function);
  formMapTeams(function);
  return success();
}

namespace {
struct FormDispatches : impl::FormDispatchesPassBase<FormDispatches> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!isSourceFunction(function) ||
        (hasDispatches(function) && isFormed(function)))
      return;
    inlineDispatches(function);
    if (failed(formDispatches(function)))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
