//===- plant-fault.cpp - Breaks right kernels, for the simulator to catch -===//
//
// plant-fault NAME < kernels.mlir > broken.mlir
//
// It fails if the kernels have no op that the fault applies to.
//
//===----------------------------------------------------------------------===//

#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "bquant/Pipeline/ToolContext.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace bquant;
using namespace mlir;

/// Says whether it changed anything.
using Fault = std::function<bool(ModuleOp)>;

/// `plant` says whether it changed its op.
template <typename Op>
static Fault onEach(std::function<bool(Op)> plant) {
  return [=](ModuleOp module) {
    bool isPlanted = false;
    module.walk([&](Op op) { isPlanted |= plant(op); });
    return isPlanted;
  };
}

template <typename Op>
static Fault erase(bool (*isChosen)(Op) = nullptr) {
  return onEach<Op>([=](Op op) {
    if (isChosen && !isChosen(op))
      return false;
    op.erase();
    return true;
  });
}

static bool readFurtherOn(CopyBulkOp op) {
  OpBuilder builder(op);
  Value piece = arith::ConstantIndexOp::create(builder, op.getLoc(), 16);
  op.getSourceIndexMutable().assign(
      arith::AddIOp::create(builder, op.getLoc(), op.getSourceIndex(), piece));
  return true;
}

static bool followsWait(FenceProxyOp op) {
  return isa_and_present<WaitPhaseOp>(op->getPrevNode());
}

static bool precedesAllocation(WaitForPredecessorOp op) {
  return op->getBlock()
      ->walk([](TensorAllocateOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

static llvm::StringMap<Fault> getFaults() {
  return {
      {"stray-read", onEach<CopyBulkOp>(readFurtherOn)},
      {"no-phase-wait", erase<WaitPhaseOp>()},
      {"no-predecessor-wait", erase<WaitForPredecessorOp>()},
      {"early-allocation", erase(precedesAllocation)},
      {"no-proxy-fence", erase<FenceProxyOp>()},
      {"no-refill-fence", erase(followsWait)},
      {"no-tensor-wait", erase<TensorWaitOp>()},
      {"no-tensor-commit", erase<TensorCommitOp>()},
      {"no-tensor-free", erase<TensorFreeOp>()},
      {"no-fence-after",
       erase(+[](TensorFenceOp op) { return op.getAfter(); })},
      {"no-fence-before",
       erase(+[](TensorFenceOp op) { return !op.getAfter(); })},
      {"other-a-thread", onEach<ScaledMmaOp>([](ScaledMmaOp op) {
         op.setAThread(op.getAThread() ^ 1);
         return true;
       })},
      {"other-b-thread", onEach<ScaledMmaOp>([](ScaledMmaOp op) {
         op.setBThread(op.getBThread() ^ 1);
         return true;
       })},
  };
}

int main(int argc, char **argv) {
  ToolContext tool;
  OwningOpRef<ModuleOp> module = tool.parse("-");
  Fault fault = getFaults().lookup(argc == 2 ? argv[1] : "");
  if (!module || !fault || !fault(*module)) {
    llvm::errs() << "plant-fault: error: no such fault fits the module\n";
    return 1;
  }
  module->print(llvm::outs());
}
