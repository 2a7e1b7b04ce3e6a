//===- HelperKernel.h - Small kernels around a product's own ----*- C++ -*-===//

#ifndef BQUANT_LIB_CODEGEN_HELPERKERNEL_H
#define BQUANT_LIB_CODEGEN_HELPERKERNEL_H

#include "Jobs.h"
#include "bquant/Emit/Gpu.h"

namespace bquant {

/// Adds a kernel that runs if the plan is chosen. It lets its successor start
/// at once, so that weights can be fetched while it waits and works. If
/// `waitsLate`, the body waits for the predecessor itself, before it touches
/// memory.
inline void
addHelperKernel(const ProductPlan &plan, LaunchSequence &launches,
                llvm::StringRef role, const Size &blocks, int64_t threads,
                llvm::function_ref<void(Jobs &, Val block, Val thread)> body,
                bool waitsLate = false) {
  bool overlaps = plan.geometry.target.hasDependentLaunch;
  KernelConfig config{.role = role.str(),
                      .blocks = blocks * plan.isChosen,
                      .threads = threads,
                      .waitsForPredecessor = overlaps};
  launches.addKernel(config, [&](KernelBuilder &kernel) {
    Jobs jobs(kernel, plan);
    if (overlaps)
      releaseSuccessor(jobs.e);
    if (overlaps && !waitsLate)
      waitForPredecessor(jobs.e);
    Val block = getBlockIndex(jobs.e);
    body(jobs, block, getThreadIndex(jobs.e));
    // Even without work, or the successor could pass the predecessor.
    if (overlaps && waitsLate)
      waitForPredecessor(jobs.e);
  });
}

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_HELPERKERNEL_H
