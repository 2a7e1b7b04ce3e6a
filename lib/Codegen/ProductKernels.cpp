//===- ProductKernels.cpp - From a product to its kernels -----------------===//

#include "bquant/Codegen/ProductKernels.h"

#include "ActivationPacker.h"
#include "ExpertGroups.h"
#include "Pipeline.h"
#include "TileSums.h"

#include "mlir/IR/Operation.h"

using namespace llvm;

namespace bquant {

static void addKernels(ProductPlan plan, LaunchSequence &launches) {
  const Geometry &geometry = plan.geometry;
  Size passes = plan.getJobs() * geometry.schedule.splitDepth * plan.isChosen;
  launches.require(atMost(passes, INT32_MAX),
                   "a product must have at most 2^31 - 1 tiles of columns");
  if (geometry.groupsByExpert())
    addGroupingKernels(plan, launches);
  if (geometry.schedule.packing != Packing::Fused)
    addPackingKernel(plan, launches);
  bool isSplit = geometry.schedule.splitDepth > 1;
  if (isSplit)
    plan.partialSums =
        launches.allocate(getPartialSumBytes(geometry) * plan.isChosen);
  addMainKernel(plan, launches);
  if (isSplit)
    addReductionKernel(plan, launches);
}

mlir::LogicalResult emitProduct(const Product &product,
                                const Schedules &schedules,
                                const Target &target,
                                LaunchSequence &launches) {
  // Leaves room for the padding of tiles in 32-bit indices.
  constexpr int64_t kLongestSide = int64_t{1} << 30;
  launches.require(atMost(max(product.rows, product.depth), kLongestSide),
                   "a product's M and K must be at most 2^30");
  const Size &columns = getScheduledColumns(product);
  if (int64_t most = schedules.back().maxColumns)
    launches.require(atMost(columns, most),
                     "a product must have at most " + Twine(most) +
                         " columns, which it was compiled for");

  GeometryCache cache(product, target);
  int64_t served = 0;
  std::string fallbackReason;
  for (const Schedule &schedule : schedules) {
    Expected<Geometry> geometry = Geometry::get(cache, schedule);
    if (!geometry)
      return mlir::emitError(product.contraction->getLoc())
             << "the schedule cannot run: " << toString(geometry.takeError());
    Size isChosen = atMost(served + 1, columns);
    if (schedule.maxColumns != 0)
      isChosen = isChosen * atMost(columns, schedule.maxColumns);
    if (isChosen.getConstant() != 0)
      addKernels({*geometry, isChosen}, launches);
    served = schedule.maxColumns;
    if (fallbackReason.empty())
      fallbackReason = geometry->plan->fallbackReason;
  }
  if (!fallbackReason.empty())
    mlir::emitWarning(product.contraction->getLoc())
        << "the weights are decoded one element at a time: " << fallbackReason;
  return mlir::success();
}

} // namespace bquant
