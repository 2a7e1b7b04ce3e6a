//===- Vectors.cpp - Vectors, as the integers that hold their bits --------===//
//
// SPIR-V's vectors have at most four elements, and a kernel's are only a way to
// move many bits at once.
//
//===----------------------------------------------------------------------===//

#include "Shader.h"
#include "Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace bquant {

static int64_t getWidth(Type type) {
  return getElementTypeOrSelf(type).getIntOrFloatBitWidth();
}

static int64_t getLength(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

namespace {
class VectorSplitter {
public:
  VectorSplitter(Operation *kernel, Shader &shader)
      : builder(kernel), e(builder, kernel->getLoc()), shader(shader) {}

  /// Fails for an op that it does not know. The caller erases the op.
  LogicalResult split(Operation *op);

private:
  /// Number `index` of the runs of `width` bits that `vector` consists of.
  Val getBits(Value vector, int64_t index, int64_t width);
  Val getElement(Value vector, int64_t index) {
    return e.bitcast(getBits(vector, index, getWidth(vector.getType())),
                     getElementTypeOrSelf(vector));
  }
  void setElements(Value vector, function_ref<Val(int64_t index)> get);
  void store(vector::StoreOp op);
  void unroll(Operation *op);

  OpBuilder builder;
  Emitter e;
  Shader &shader;
  /// Integers of one width, the lowest first.
  DenseMap<Value, Vals> pieces;
};
} // namespace

Val VectorSplitter::getBits(Value vector, int64_t index, int64_t width) {
  ArrayRef<Val> own = pieces.at(vector);
  int64_t each = getWidth(own.front().getType()), first = index * width;
  Type type = builder.getIntegerType(width);
  if (width <= each)
    return e.convert(own[first / each] >> (first % each), type);
  Val bits = 0;
  for (int64_t bit = 0; bit < width; bit += each)
    bits = bits | (e.zeroExtend(own[(first + bit) / each], type) << bit);
  return bits;
}

void VectorSplitter::setElements(Value vector, function_ref<Val(int64_t)> get) {
  Vals own;
  for (int64_t index : llvm::seq(getLength(vector)))
    own.push_back(e.bitcast(
        get(index), builder.getIntegerType(getWidth(vector.getType()))));
  pieces[vector] = own;
}

void VectorSplitter::store(vector::StoreOp op) {
  Value vector = op.getValueToStore();
  int64_t alignment = static_cast<int64_t>(op.getAlignment().value_or(1)),
          bytes = getLength(vector),
          each = Shader::getPieceBytes(bytes, alignment);
  Vals own;
  for (int64_t index : llvm::seq(bytes / each))
    own.push_back(getBits(vector, index, 8 * each));
  shader.store(e, own, op.getBase(), op.getIndices().front(), alignment);
}

void VectorSplitter::unroll(Operation *op) {
  setElements(op->getResult(0), [&](int64_t index) {
    SmallVector<Value> operands;
    for (Value operand : op->getOperands())
      operands.push_back(pieces.contains(operand)
                             ? getElement(operand, index).get()
                             : operand);
    return e.wrap(builder
                      .create(op->getLoc(), op->getName().getIdentifier(),
                              operands, getElementTypeOrSelf(op->getResult(0)),
                              op->getAttrs())
                      ->getResult(0));
  });
}

LogicalResult VectorSplitter::split(Operation *operation) {
  builder.setInsertionPoint(operation);
  e.loc = operation->getLoc();
  for (Value operand : operation->getOperands())
    if (isa<VectorType>(operand.getType()) && !pieces.contains(operand))
      return failure();
  bool isKnown = true;
  TypeSwitch<Operation *>(operation)
      .Case([&](vector::LoadOp op) {
        pieces[op] =
            shader.load(e, op.getBase(), op.getIndices().front(), getLength(op),
                        static_cast<int64_t>(op.getAlignment().value_or(1)));
      })
      .Case([&](vector::StoreOp op) { store(op); })
      .Case([&](vector::BitCastOp op) {
        Vals same = pieces.at(op.getSource());
        pieces[op] = same;
      })
      .Case([&](vector::FromElementsOp op) {
        setElements(op, [&](int64_t i) { return e.wrap(op.getElements()[i]); });
      })
      .Case([&](vector::BroadcastOp op) {
        setElements(op, [&](int64_t) {
          return pieces.contains(op.getSource()) ? getElement(op.getSource(), 0)
                                                 : e.wrap(op.getSource());
        });
      })
      .Case([&](arith::ConstantOp op) {
        auto values =
            cast<DenseElementsAttr>(op.getValue()).getValues<TypedAttr>();
        setElements(op, [&](int64_t i) {
          return e.wrap(e.create<arith::ConstantOp>(values[i]));
        });
      })
      .Case([&](vector::ExtractOp op) {
        if ((isKnown = !op.hasDynamicPosition() &&
                       op.getStaticPosition().size() == 1 &&
                       op.getSourceVectorType().getRank() == 1))
          op.replaceAllUsesWith(
              getElement(op.getSource(), op.getStaticPosition().front()).get());
      })
      .Default([&](Operation *op) {
        if ((isKnown = op->hasTrait<OpTrait::Elementwise>()))
          unroll(op);
      });
  return success(isKnown);
}

LogicalResult splitVectors(Operation *kernel, Shader &shader) {
  SmallVector<Operation *> ops;
  kernel->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<VectorType>) ||
        llvm::any_of(op->getResultTypes(), llvm::IsaPred<VectorType>))
      ops.push_back(op);
  });
  VectorSplitter splitter(kernel, shader);
  for (Operation *op : ops)
    if (failed(splitter.split(op)))
      return refuseForVulkan(op);
  for (Operation *op : llvm::reverse(ops))
    op->erase();
  return success();
}

} // namespace bquant
