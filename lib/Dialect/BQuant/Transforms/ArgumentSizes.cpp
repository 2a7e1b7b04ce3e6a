//===- ArgumentSizes.cpp - Sizes in terms of the arguments ----------------===//

#include "ArgumentSizes.h"

#include "ContractionBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace bquant {

ArgumentSizes::ArgumentSizes(func::FuncOp function, const Shapes &shapes)
    : function(function), shapes(shapes),
      builder(OpBuilder::atBlockBegin(&function.front())),
      dimensions(shapes.getNames().size()), symbols(writeSymbols()),
      writer(builder, function.getLoc(), symbols, /*smCount=*/{}) {}

Value ArgumentSizes::getDim(Dimension dimension) {
  Location loc = dimension.argument.getLoc();
  return tensor::DimOp::create(builder, loc,
                               decode(builder, loc, dimension.argument),
                               dimension.position);
}

SmallVector<Value> ArgumentSizes::writeSymbols() {
  for (BlockArgument argument : function.getArguments())
    for (auto [position, size] : llvm::enumerate(shapes.get(argument))) {
      if (size.getConstant())
        continue;
      // A dense tensor can be asked directly.
      Dimension &known = dimensions[size.getValue()];
      if (!known.argument || (!isa<TensorType>(known.argument.getType()) &&
                              isa<TensorType>(argument.getType())))
        known = {argument, static_cast<unsigned>(position)};
    }
  return llvm::map_to_vector(dimensions,
                             [&](Dimension own) { return getDim(own); });
}

void ArgumentSizes::resolveDims() {

  SmallVector<std::pair<tensor::DimOp, Size>> found;
  for (Operation &op :
       llvm::make_range(builder.getInsertionPoint(), function.front().end()))
    op.walk([&](tensor::DimOp dim) {
      if (dim.getSource().getDefiningOp())
        found.emplace_back(dim, *shapes.getIndex(dim.getResult()));
    });
  for (auto &[dim, size] : found)
    dim.replaceAllUsesWith(writer.write(size));
}

Value ArgumentSizes::createEmpty(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<Value> sizes;
  for (auto [dim, size] : llvm::enumerate(shapes.get(tensor)))
    if (type.isDynamicDim(dim))
      sizes.push_back(writer.write(size));
  return tensor::EmptyOp::create(builder, tensor.getLoc(), type, sizes);
}

LogicalResult ArgumentSizes::restoreChecks() {
  Location loc = function.getLoc();
  FailureOr<Shapes> now = Shapes::infer(function);
  if (failed(now))
    return failure();
  bool hasTied = false;
  for (BlockArgument argument : function.getArguments())
    for (auto [position, size] : llvm::enumerate(shapes.get(argument))) {
      Size wanted = size;
      if (!size.getConstant()) {
        Dimension source = dimensions[size.getValue()];
        wanted = now->get(source.argument)[source.position];
      }
      if (wanted.isSameAs(now->get(argument)[position]))
        continue;
      Value own = getDim({argument, static_cast<unsigned>(position)});
      cf::AssertOp::create(
          builder, loc,
          arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, own,
                                writer.write(size)),
          "size " + now->describe(now->get(argument)[position]) +
              " must equal " + shapes.describe(size));
      hasTied = true;
    }
  if (hasTied && failed(now = Shapes::infer(function)))
    return failure();

  for (const Requirement &lost : shapes.getRequirements())
    if (llvm::none_of(now->getRequirements(), [&](const Requirement &kept) {
          return kept.holds.isSameAs(lost.holds);
        }))
      cf::AssertOp::create(builder, loc, writer.writeCondition(lost.holds),
                           lost.message);
  return success();
}

} // namespace bquant
