//===- BoxOperands.cpp - Passes scalars and masks as buffers --------------===//

#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/Supported.h"
#include "bquant/Dialect/BQuant/Transforms/Boxes.h"
#include "bquant/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_BOXOPERANDSPASS
#include "bquant/Passes.h.inc"

/// `type` with the element that memory holds for its own.
static Type getStoredType(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (element.isIndex() || element.isInteger(1))
    element = IntegerType::get(type.getContext(), element.isIndex() ? 64 : 8);
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.clone(element) : element;
}

static Type getBoxType(Type type) {
  type = getStoredType(type);
  return isa<RankedTensorType>(type) ? type : RankedTensorType::get({}, type);
}

static Value unbox(OpBuilder &builder, Value value, Type type) {
  Location loc = value.getLoc();
  if (!isa<RankedTensorType>(type))
    value = tensor::ExtractOp::create(builder, loc, value, mlir::ValueRange());
  if (getElementTypeOrSelf(type).isIndex())
    return arith::IndexCastOp::create(builder, loc, type, value);
  if (value.getType() == type)
    return value;
  // Any byte but zero is true.
  Value zero = arith::XOrIOp::create(builder, loc, value, value);
  return arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ne, value,
                               zero);
}

static Value box(OpBuilder &builder, Value value) {
  Location loc = value.getLoc();
  Type type = value.getType(), stored = getStoredType(type);
  if (getElementTypeOrSelf(type).isIndex())
    value = arith::IndexCastOp::create(builder, loc, stored, value);
  else if (stored != type)
    value = arith::ExtUIOp::create(builder, loc, stored, value);
  if (isa<RankedTensorType>(type))
    return value;
  return tensor::SplatOp::create(builder, loc, value, getBoxType(type));
}

void boxOperands(func::FuncOp function) {
  if (!isSourceFunction(function) || !function.getBody().hasOneBlock())
    return;
  Block &body = function.front();
  OpBuilder builder = OpBuilder::atBlockBegin(&body);
  for (BlockArgument argument : body.getArguments()) {
    Type type = argument.getType();
    if (!needsBox(type))
      continue;
    auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
    argument.setType(getBoxType(type));
    Value value = unbox(builder, argument, type);
    for (OpOperand *use : uses)
      use->set(value);
  }
  builder.setInsertionPoint(body.getTerminator());
  for (OpOperand &result : body.getTerminator()->getOpOperands())
    if (needsBox(result.get().getType()))
      result.set(box(builder, result.get()));
  function.setType(builder.getFunctionType(
      body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
}

namespace {
struct BoxOperands : impl::BoxOperandsPassBase<BoxOperands> {
  void runOnOperation() override { boxOperands(getOperation()); }
};
} // namespace

} // namespace bquant
