//===- EarlyLoads.cpp - An epilogue that loads ahead of its sums ----------===//

#include "EarlyLoads.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

namespace bquant {

/// Of `op` and of all within it.
static SmallVector<Operation *> getProducers(Operation *op) {
  SmallVector<Operation *> producers;
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      producers.push_back(operand.getDefiningOp());
  });
  return producers;
}

template <typename Op>
static bool holds(Operation *op) {
  return op->walk([](Op) { return WalkResult::interrupt(); }).wasInterrupted();
}

EarlyLoads::EarlyLoads(Emitter &e, int64_t count,
                       function_ref<void(ArrayRef<Val>)> write)
    : e(e) {
  // Each holds a register all through the tile.
  constexpr int64_t kMostLoads = 24;
  placeholders = e.create<UnrealizedConversionCastOp>(
      SmallVector<Type>(count, e.builder.getF32Type()), mlir::ValueRange());
  write(e.wrapAll(placeholders->getResults()));
  for (Operation &op : llvm::make_range(std::next(placeholders->getIterator()),
                                        e.builder.getInsertionPoint()))
    rest.push_back(&op);

  DenseSet<Operation *> late = {placeholders}, early;
  for (Operation *op : rest)
    if (holds<vector::StoreOp>(op) ||
        llvm::any_of(getProducers(op),
                     [&](Operation *it) { return late.contains(it); }))
      late.insert(op);
    else if (holds<vector::LoadOp>(op) && std::ssize(early) < kMostLoads)
      early.insert(op);
  for (Operation *op : llvm::reverse(rest))
    if (early.contains(op))
      early.insert_range(getProducers(op));
  llvm::erase_if(rest, [&](Operation *op) { return early.contains(op); });
}

void EarlyLoads::finish(ArrayRef<Val> sums) {
  for (Operation *op : rest)
    op->moveBefore(e.builder.getBlock(), e.builder.getInsertionPoint());
  placeholders->replaceAllUsesWith(e.unwrapAll(sums));
  placeholders->erase();
}

} // namespace bquant
