//===- TopK.cpp - From bquant.top_k to linalg -----------------------------===//
//
// An element's rank is the count of those that come before it, and slot s takes
// the element of rank s. Both are reductions, which a block's threads share.
//
//===----------------------------------------------------------------------===//

#include "TopK.h"

#include "ContractionBuilder.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace bquant {

/// An i32 that orders floats as the op does, and is never the largest i32.
static Val getKey(Emitter &e, Val number) {
  number = e.toF32(number);
  Val bits = e.asI32(number), magnitude = bits & INT32_MAX;
  return e.select(eq(number, number),
                  e.select(bits < 0, 0 - magnitude, magnitude), INT32_MAX - 1);
}

static Val getLoop(Emitter &e, unsigned loop) {
  return e.toI32(e.wrap(e.create<linalg::IndexOp>(loop)));
}

LogicalResult expandTopK(TopKOp op, PatternRewriter &rewriter) {
  Emitter e(rewriter, op.getLoc());
  Type i32 = rewriter.getI32Type();
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(rewriter, e.loc, op.getInput());
  SmallVector<unsigned> own = getFirstLoops(sizes.size()), other = own;
  ++other.back();

  Value keys = createGeneric(
      e, {{op.getInput(), own}}, createEmpty(e, sizes, i32), /*reduces=*/false,
      [&](ArrayRef<Val> in) { return getKey(e, in[0]); });
  Value ranks =
      createGeneric(e, {{keys, own}, {keys, other}}, createZeros(e, sizes, i32),
                    /*reduces=*/true, [&](ArrayRef<Val> in) {
                      Val place = getLoop(e, other.back());
                      Val winsTies = e.toI32(place < getLoop(e, own.back()));
                      return in[2] + e.toI32(in[1] + winsTies > in[0]);
                    });

  sizes.back() = rewriter.getIndexAttr(op.getIds().getType().getShape().back());
  SmallVector<Value> inits, results;
  for (Type type : op->getResultTypes())
    inits.push_back(createZeros(e, sizes, getElementTypeOrSelf(type)));
  auto getMap = [&](ArrayRef<unsigned> loops) {
    return AffineMap::getMultiDimMapWithTargets(own.size() + 1, loops,
                                                op.getContext());
  };
  SmallVector<utils::IteratorType> iterators(own.size(),
                                             utils::IteratorType::parallel);
  iterators.push_back(utils::IteratorType::reduction);
  auto pick = [&](OpBuilder &, Location, mlir::ValueRange arguments) {
    Vals in = e.wrapAll(arguments);
    Val hits = eq(in[0], getLoop(e, own.back()));
    Val id = e.convert(getLoop(e, other.back()), in[3].getType());
    e.create<linalg::YieldOp>(
        e.unwrapAll({e.select(hits, in[1], in[2]), e.select(hits, id, in[3])}));
  };
  auto picked = e.create<linalg::GenericOp>(
      TypeRange(mlir::ValueRange(inits)),
      mlir::ValueRange{ranks, op.getInput()}, inits,
      ArrayRef{getMap(other), getMap(other), getMap(own), getMap(own)},
      iterators, pick);
  for (auto [value, type] :
       llvm::zip(picked.getResults(), op->getResultTypes()))
    results.push_back(
        rewriter.createOrFold<tensor::CastOp>(e.loc, type, value));
  rewriter.replaceOp(op, results);
  return success();
}

} // namespace bquant
