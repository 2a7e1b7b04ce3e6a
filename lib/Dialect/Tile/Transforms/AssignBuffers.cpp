//===- AssignBuffers.cpp - From tensors to a launcher ---------------------===//

#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Passes.h"
#include "bquant/Schedule/Variant.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_ASSIGNBUFFERSPASS
#include "bquant/Passes.h.inc"

namespace {
class BufferAssignment {
public:
  BufferAssignment(func::FuncOp op, const Placement &placement)
      : op(op), placement(placement), function(placement.function),
        builder(op.getContext()) {}

  /// Adds the workspace and the requirements of a variant.
  void plan(tile::VariantOp op, const Variant &variant);
  void rewrite();

private:
  void require(const Size &condition, const Twine &message);
  SmallVector<Value> writeBuffers(ArrayRef<GlobalArray> arrays);
  /// Has the users of `tensor` read it from `buffers`.
  void view(Value tensor, mlir::ValueRange buffers);
  void rewriteArgument(Value argument);
  void rewriteDispatch(Operation *dispatch);

  func::FuncOp op;
  const Placement &placement;
  Function function;
  OpBuilder builder;
  std::optional<LauncherWriter> writer;
  using Scratch = MutableOperandRange (tile::VariantOp::*)();
  DenseMap<Operation *, SmallVector<std::pair<Scratch, MemoryRef>>> scratch;
};
} // namespace

void BufferAssignment::require(const Size &condition, const Twine &message) {
  if (condition.getConstant().value_or(0) == 0 &&
      llvm::none_of(function.requirements, [&](const Requirement &other) {
        return other.holds.isSameAs(condition);
      }))
    function.requirements.push_back({condition, message.str()});
}

void BufferAssignment::plan(tile::VariantOp op, const Variant &variant) {
  // Leaves room for the padding of tiles in 32-bit indices.
  constexpr int64_t kLongestSide = int64_t{1} << 30;
  const Geometry &geometry = variant.geometry;
  const Schedule &schedule = geometry.schedule;
  const Product &product = geometry.product;
  require(atMost(max(product.rows, product.depth), kLongestSide),
          "a product's M and K must be at most 2^30");
  if (!op->getNextNode() && schedule.maxColumns != 0)
    require(atMost(getScheduledColumns(product), schedule.maxColumns),
            "a product must have at most " + Twine(schedule.maxColumns) +
                " columns, which it was compiled for");
  require(atMost(variant.getJobs() * schedule.splitDepth * variant.isChosen(),
                 INT32_MAX),
          "a product must have at most 2^31 - 1 tiles of columns");

  auto add = [&](Scratch operand, const Size &bytes) {
    scratch[op].emplace_back(
        operand, reserve(function.workspaceBytes, bytes * variant.isChosen()));
  };
  if (geometry.groupsByExpert())
    add(&tile::VariantOp::getGroupsMutable, variant.getGroupTableBytes());
  if (variant.hasPackingKernel())
    add(&tile::VariantOp::getPackedMutable,
        variant.getJobs() * variant.getJobBytes());
  if (variant.hasAddingKernel())
    add(&tile::VariantOp::getPartsMutable, variant.getPartCount() * 4);
}

SmallVector<Value>
BufferAssignment::writeBuffers(ArrayRef<GlobalArray> arrays) {
  return llvm::map_to_vector(arrays, [&](const GlobalArray &array) {
    return writer->write(array.memory);
  });
}

void BufferAssignment::view(Value tensor, mlir::ValueRange buffers) {
  SmallVector<Value> sizes;
  for (auto [stated, size] : llvm::zip(getTensorShape(tensor.getType()),
                                       placement.shapes.get(tensor)))
    if (ShapedType::isDynamic(stated))
      sizes.push_back(writer->write(size));
  tensor.replaceAllUsesWith(ViewOp::create(builder, tensor.getLoc(),
                                           tensor.getType(), buffers, sizes));
}

void BufferAssignment::rewriteArgument(Value argument) {
  const Storage &storage = placement.storage;
  view(argument, writeBuffers(storage.dense.contains(argument)
                                  ? GlobalArrays{storage.dense.at(argument)}
                                  : storage.quantized.at(argument).planes));
}

void BufferAssignment::rewriteDispatch(Operation *dispatch) {
  builder.setInsertionPoint(dispatch);
  SmallVector<Value> buffers =
      writeBuffers(placement.getDestinations(dispatch));
  Operation *writing = nullptr;
  if (auto product = dyn_cast<ProductOp>(dispatch)) {
    for (auto variant : product.getKernels().getOps<tile::VariantOp>())
      for (auto &[operand, memory] : scratch[variant])
        (variant.*operand)().assign(writer->write(memory));
    writing =
        ProductOp::create(builder, dispatch->getLoc(), TypeRange(),
                          product.getWeights(), buffers, product.getBeside());
  } else {
    writing = MapOp::create(builder, dispatch->getLoc(), TypeRange(), buffers,
                            cast<MapOp>(dispatch).getBeside());
  }
  writing->setDiscardableAttrs(dispatch->getDiscardableAttrDictionary());
  for (auto [to, from] :
       llvm::zip(writing->getRegions(), dispatch->getRegions()))
    to.takeBody(from);

  ArrayRef<Value> rest = buffers;
  for (Value result : dispatch->getResults()) {
    view(result, rest.take_front(countBuffers(result.getType())));
    rest = rest.drop_front(countBuffers(result.getType()));
  }
}

void BufferAssignment::rewrite() {
  Block &body = op.front();
  SmallVector<Value> arguments(body.getArguments());
  SmallVector<Operation *> old;
  SmallVector<std::pair<tensor::DimOp, Size>> dims;
  for (Operation &inner : body)
    if (isDispatch(&inner) || isa<cf::AssertOp, func::ReturnOp>(inner))
      old.push_back(&inner);
  op.walk([&](tensor::DimOp dim) {
    dims.emplace_back(dim, *placement.shapes.getIndex(dim.getResult()));
  });

  declareLauncher(op, function);
  builder.setInsertionPointToStart(&body);
  writer.emplace(builder, op, function);
  writer->writeRequirements();
  for (auto &[dim, size] : dims)
    dim.replaceAllUsesWith(writer->write(size));
  for (Value argument : arguments)
    rewriteArgument(argument);
  for (Operation *inner : llvm::make_filter_range(old, isDispatch))
    rewriteDispatch(inner);
  builder.setInsertionPointToEnd(&body);
  func::ReturnOp::create(builder, op.getLoc(),
                         writer->write(function.workspaceBytes));

  for (Operation *inner : llvm::reverse(old))
    inner->erase();
  body.eraseArguments(body.getNumArguments() - arguments.size(),
                      arguments.size());
  eraseUnusedOps(op);
}

namespace {
struct AssignBuffers : impl::AssignBuffersPassBase<AssignBuffers> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!isSourceFunction(function))
      return markAllAnalysesPreserved();
    FailureOr<Placement> placement = Placement::get(function);
    if (failed(placement))
      return signalPassFailure();
    BufferAssignment assignment(function, *placement);
    auto plan = [&](tile::VariantOp op, const Variant &variant) {
      assignment.plan(op, variant);
      return success();
    };
    if (failed(forEachVariant(function, *placement, plan)))
      return signalPassFailure();
    assignment.rewrite();
  }
};
} // namespace

} // namespace bquant
