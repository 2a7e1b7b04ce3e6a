//===- LowerMaps.cpp - From bquant.map to a GPU kernel --------------------===//

#include "ItemKernels.h"
#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Dialect/BQuant/Analysis/Placement.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Emit/LaunchBuilder.h"
#include "bquant/Passes.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_LOWERMAPSPASS
#include "bquant/Passes.h.inc"

static void lowerMap(MapOp map, const Placement &placement,
                     const Target &target) {
  constexpr int64_t kThreads = 128;
  ItemKernel items = getItemKernel(
      map.getOutput(), placement.getDestinations(map), placement.shapes,
      placement.storage, HostMode::Plain, /*allowsRuns=*/true);
  Launch launch{.kernel = items.role.str(),
                .blocks = ceilDiv(items.items, kThreads),
                .threads = kThreads,
                .waitsForPredecessor = target.hasDependentLaunch};
  LaunchBuilder kernel(createLaunch(map, placement.function, launch),
                       *placement.launcher);
  Emitter &e = kernel.getEmitter();
  if (target.hasDependentLaunch) {
    releaseSuccessor(e);
    waitForPredecessor(e);
  }
  Val first = e.toI64(getBlockIndex(e)) * kThreads;
  Val item = first + getThreadIndex(e);
  e.when(item < kernel.getSize(items.items), [&] { items.body(kernel, item); });
}

namespace {
struct LowerMaps : impl::LowerMapsPassBase<LowerMaps> {
  void runOnOperation() override {
    auto maps = llvm::to_vector(getOperation().getOps<MapOp>());
    if (maps.empty())
      return markAllAnalysesPreserved();
    FailureOr<const Target *> target = findTarget(getOperation());
    FailureOr<Placement> placement = Placement::getInLauncher(getOperation());
    if (failed(target) || failed(placement))
      return signalPassFailure();
    for (MapOp map : maps)
      lowerMap(map, *placement, **target);
    for (MapOp map : maps)
      map.erase();
  }
};
} // namespace

} // namespace bquant
