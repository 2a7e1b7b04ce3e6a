//===- DeferredCopies.cpp - Asynchronous copies, through registers --------===//

#include "Steps.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace bquant {

/// Beyond these, the registers are worth more than the overlap.
static constexpr int64_t kMostWordsInFlight = 96;

static Vals loadSource(Emitter &e, nvgpu::DeviceAsyncCopyOp copy) {
  return e.loadWords({copy.getSrc(), e.wrap(copy.getSrcIndices().front())},
                     copy.getDstElements().getSExtValue() / 4);
}

/// Makes `values`, which lie in the first region of `branch`, results of it
/// that are `otherwise` if it is not taken.
static scf::IfOp addResults(scf::IfOp branch, SmallVectorImpl<Value> &values,
                            ValueRange otherwise, bool isInThen) {
  OpBuilder builder(branch);
  auto types = llvm::to_vector(branch.getResultTypes());
  llvm::append_range(types, otherwise.getTypes());
  auto wider =
      scf::IfOp::create(builder, branch.getLoc(), types, branch.getCondition(),
                        /*addThenBlock=*/false, /*addElseBlock=*/false);
  for (auto [to, from] : llvm::zip(wider->getRegions(), branch->getRegions())) {
    to.takeBody(from);
    if (to.empty())
      scf::IfOp::ensureTerminator(to, builder, branch.getLoc());
    Operation &yield = to.front().back();
    bool holdsValues = isInThen == (to.getRegionNumber() == 0);
    yield.insertOperands(yield.getNumOperands(),
                         holdsValues ? ValueRange(values) : otherwise);
  }
  branch.replaceAllUsesWith(wider.getResults().drop_back(values.size()));
  branch.erase();
  values =
      llvm::to_vector_of<Value>(wider.getResults().take_back(values.size()));
  return wider;
}

/// `wait` is in a block around `copy`, with only branches between.
static void defer(nvgpu::DeviceAsyncCopyOp copy, Operation *wait) {
  OpBuilder builder(wait->getBlock()->findAncestorOpInBlock(*copy));
  Emitter e(builder, copy.getLoc());
  // The words, and then their place, which is negative if there are none.
  SmallVector<Value> absent(copy.getDstElements().getSExtValue() / 4,
                            e.i32(0).get());
  absent.push_back(e.i32(-1).get());

  builder.setInsertionPoint(copy);
  SmallVector<Value> values = e.unwrapAll(loadSource(e, copy));
  values.push_back(e.toI32(e.wrap(copy.getDstIndices().front())).get());
  for (Operation *inner = copy; inner->getBlock() != wait->getBlock();)
    inner = addResults(cast<scf::IfOp>(inner->getParentOp()), values, absent,
                       inner->getParentRegion()->getRegionNumber() == 0);

  builder.setInsertionPoint(wait);
  Val place = e.wrap(values.pop_back_val());
  bool isCertain = copy->getBlock() == wait->getBlock();
  e.when(isCertain ? Val(1) : place >= 0,
         [&] { e.storeWords(e.wrapAll(values), {copy.getDst(), place}); });
}

static Operation *findWait(Operation *op) {
  for (Operation *next = op; next; next = next->getNextNode())
    if (isa<nvgpu::DeviceAsyncWaitOp>(next))
      return next;
  return isa<scf::IfOp>(op->getParentOp()) ? findWait(op->getParentOp())
                                           : nullptr;
}

void deferCopies(Operation *kernel) {
  SmallVector<nvgpu::DeviceAsyncCopyOp> copies;
  kernel->walk([&](nvgpu::DeviceAsyncCopyOp copy) {
    if (!copy.getSrcElements() && copy->use_empty())
      copies.push_back(copy);
  });
  DenseMap<Operation *, int64_t> inFlight;
  for (nvgpu::DeviceAsyncCopyOp copy : copies) {
    Operation *wait = findWait(copy);
    if (wait && (inFlight[wait] += copy.getDstElements().getSExtValue() / 4) <=
                    kMostWordsInFlight) {
      defer(copy, wait);
    } else {
      OpBuilder builder(copy);
      Emitter e(builder, copy.getLoc());
      e.storeWords(loadSource(e, copy),
                   {copy.getDst(), e.wrap(copy.getDstIndices().front())});
    }
    copy.erase();
  }
  kernel->walk([](nvgpu::DeviceAsyncWaitOp wait) { wait.erase(); });
  kernel->walk([](nvgpu::DeviceAsyncCreateGroupOp group) { group.erase(); });
}

} // namespace bquant
