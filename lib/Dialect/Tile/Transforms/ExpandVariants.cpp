//===- ExpandVariants.cpp - The kernels of each schedule ------------------===//

#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Passes.h"
#include "bquant/Schedule/ScheduleChoice.h"
#include "bquant/Schedule/Variant.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_EXPANDVARIANTSPASS
#include "bquant/Passes.h.inc"

static void addVariant(OpBuilder &builder, Location loc,
                       const Variant &variant) {
  auto op = tile::VariantOp::create(
      builder, loc, variant.firstColumn,
      ScheduleAttr::get(builder.getContext(), variant.geometry.schedule),
      /*groups=*/{}, /*counts=*/{}, /*packed=*/{}, /*parts=*/{});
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
  if (!fallbackReason.empty())
    emitWarning(op.getLoc())
        << "the weights are decoded one element at a time: " << fallbackReason;
  return success();
}

namespace {
struct ExpandVariants : impl::ExpandVariantsPassBase<ExpandVariants> {
  void runOnOperation() override {
    if (!isSourceFunction(getOperation()))
      return markAllAnalysesPreserved();
    FailureOr<const Target *> target = findTarget(getOperation());
    if (failed(target) ||
        failed(forEachProduct(getOperation(), [&](const Product &product) {
          return expandVariants(product, **target);
        })))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
