//===- Migration.cpp - Kernels that release 0.1 built ---------------------===//

#include "Migration.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace bquant {

static void migrateKernel(Operation *kernel) {
  OpBuilder builder(kernel->getContext());
  // It refilled a stage by bulk copies straight after the wait.
  kernel->walk([&](NVVM::MBarrierTryWaitOp wait) {
    builder.setInsertionPointAfter(wait);
    NVVM::FenceProxyOp::create(
        builder, wait.getLoc(), NVVM::ProxyKind::async_shared,
        builder.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
  });
  // It took tensor memory that the preceding kernel might still ask for.
  kernel->walk([&](NVVM::Tcgen05AllocOp allocation) {
    builder.setInsertionPoint(allocation);
    NVVM::GriddepcontrolOp::create(builder, allocation.getLoc(),
                                   NVVM::GridDepActionKind::wait);
  });
}

void migrateKernels(ModuleOp module, const Function &function) {
  // Every later release gives the launch of a product its columns.
  for (const Launch &launch : function.launches)
    if (!launch.schedule.empty() && launch.firstColumn == 0)
      for (auto kernels : module.getOps<gpu::GPUModuleOp>())
        if (Operation *kernel = kernels.lookupSymbol(launch.kernel))
          migrateKernel(kernel);
}

} // namespace bquant
