//===- ExpandVariants.cpp - The kernels of each schedule ------------------===//

#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Passes.h"
#include "bquant/Schedule/ScheduleChoice.h"
#include "bquant/Schedule/Shares.h"
#include "bquant/Schedule/Variant.h"
#include <list>

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_EXPANDVARIANTSPASS
#include "bquant/Passes.h.inc"

static void addVariant(OpBuilder &builder, Location loc,
                       const Variant &variant) {
  auto op = tile::VariantOp::create(
      builder, loc, variant.firstColumn, /*share=*/IntegerAttr(),
      ScheduleAttr::get(builder.getContext(), variant.geometry.schedule),
      /*groups=*/{}, /*packed=*/{}, /*parts=*/{});
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&op.getKernels());
  for (StringRef name : getKernelOps(variant))
    builder.create(OperationState(loc, name));
}

static LogicalResult expandVariants(const Product &product,
                                    const Target &target) {
  ProductOp op = product.op;
  if (!op.getKernels().empty())
    return success();
  Schedules given = getSchedules(op);
  if (given.empty())
    return emitError(op.getLoc(), "the product has no schedule; run "
                                  "bquant-select-schedule first");
  // The text may have been edited since, so the schedule is checked again.
  FailureOr<Schedules> schedules =
      chooseSchedules(product, target, given, getScheduleOptions(op));
  if (failed(schedules))
    return failure();

  OpBuilder builder(op.getContext());
  builder.createBlock(&op.getKernels());
  op->removeAttr(kScheduleAttrName);
  GeometryCache cache(product, target);
  int64_t served = 0;
  std::string fallbackReason;
  for (const Schedule &schedule : *schedules) {
    Variant variant{llvm::cantFail(Geometry::get(cache, schedule)), served + 1};
    addVariant(builder, op.getLoc(), variant);
    served = schedule.maxColumns;
    if (fallbackReason.empty())
      fallbackReason = variant.geometry.plan->fallbackReason;
  }
  // Then the search could look up pairs, and did wherever that is faster.
  bool hadChoice = hasPairTable(*product.weights.front().format) &&
                   !product.activationFormat && product.activationType.isBF16();
  if (!fallbackReason.empty() && !hadChoice)
    emitWarning(op.getLoc())
        << "the weights are decoded one element at a time: " << fallbackReason;
  return success();
}

/// Gives a share to the variants of each range of columns that all have.
static void shareCard(ArrayRef<Product> team, const Target &target) {
  std::list<GeometryCache> caches;
  for (const Product &product : team)
    caches.emplace_back(product, target);
  for (auto first : team.front().op.getKernels().getOps<tile::VariantOp>()) {
    SmallVector<tile::VariantOp> variants;
    std::vector<Geometry> geometries;
    for (GeometryCache &cache : caches)
      for (auto op : cache.product.op.getKernels().getOps<tile::VariantOp>())
        if (op.servesSameColumns(first)) {
          variants.push_back(op);
          geometries.push_back(
              llvm::cantFail(Geometry::get(cache, op.getSchedule())));
        }
    if (variants.size() != team.size())
      continue;
    int64_t columns = getTypicalColumns(
        first.getSchedule(), static_cast<int64_t>(first.getFirstColumn()) - 1);
    for (auto [op, share] :
         llvm::zip(variants, divideCard(geometries, columns)))
      op.setShare(share);
  }
}

static LogicalResult expandTeam(ArrayRef<Product> team, const Target &target) {
  bool isFresh = llvm::all_of(
      team, [](const Product &it) { return it.op.getKernels().empty(); });
  for (const Product &product : team)
    if (failed(expandVariants(product, target)))
      return failure();
  if (isFresh && team.size() > 1)
    shareCard(team, target);
  return success();
}

namespace {
struct ExpandVariants : impl::ExpandVariantsPassBase<ExpandVariants> {
  void runOnOperation() override {
    if (!isSourceFunction(getOperation()))
      return markAllAnalysesPreserved();
    FailureOr<const Target *> target = findTarget(getOperation());
    if (failed(target) ||
        failed(forEachTeam(getOperation(), [&](ArrayRef<Product> team) {
          return expandTeam(team, **target);
        })))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
