//===- MergeLaunches.cpp - One kernel for a team of products --------------===//

#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Dialect/Tile/IR/Ops.h"
#include "bquant/Emit/KernelSymbols.h"
#include "bquant/Emit/LaunchBuilder.h"
#include "bquant/Passes.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_MERGELAUNCHESPASS
#include "bquant/Passes.h.inc"

using Variants = SmallVector<tile::VariantOp>;

static LogicalResult checkLowered(tile::VariantOp variant) {
  return failure(
      variant.getKernels()
          .walk([](Operation *op) {
            return isa<tile::TileDialect>(op->getDialect())
                       ? WalkResult(op->emitOpError(
                             "must be lowered before launches are merged"))
                       : WalkResult::advance();
          })
          .wasInterrupted());
}

/// Moves the launches before `end`, kind by kind, and merges those of a kind.
static LogicalResult mergeVariants(ArrayRef<tile::VariantOp> variants,
                                   Operation *end) {
  for (StringRef role : {"group", "pack", "product", "reduce"}) {
    SmallVector<gpu::LaunchOp> launches;
    for (tile::VariantOp variant : variants)
      for (auto launch : variant.getOps<gpu::LaunchOp>())
        if (launch.getFunction() == role)
          launches.push_back(launch);
    for (gpu::LaunchOp launch : launches)
      launch->moveBefore(end);
    if (llvm::all_equal(llvm::map_range(launches, [](gpu::LaunchOp launch) {
          return std::pair(getConstantIntValue(launch.getBlockSizeX()),
                           launch->getAttr(kResidentBlocksAttrName));
        })))
      mergeLaunches(launches);
  }
  for (tile::VariantOp variant : variants)
    if (!variant.getBody()->empty())
      return refuseInLauncher(&variant.getBody()->front());
  return success();
}

static LogicalResult mergeTeam(ArrayRef<Operation *> team) {
  Variants all;
  for (Operation *product : team)
    llvm::append_range(
        all, cast<ProductOp>(product).getKernels().getOps<tile::VariantOp>());
  if (llvm::none_of(
          all, [](tile::VariantOp it) { return it.getShare().has_value(); }))
    return success();
  Operation *end = team.back();
  SmallVector<Variants> merged;
  for (tile::VariantOp variant : all) {
    if (failed(checkLowered(variant)))
      return failure();
    for (Operation &op : llvm::make_early_inc_range(*variant.getBody()))
      if (!isa<gpu::LaunchOp>(op))
        op.moveBefore(end);
    auto *mates = llvm::find_if(merged, [&](Variants &others) {
      return variant.getShare() && others.front().getShare() &&
             variant.servesSameColumns(others.front());
    });
    (mates == merged.end() ? merged.emplace_back() : *mates).push_back(variant);
  }
  for (const Variants &variants : merged)
    if (failed(mergeVariants(variants, end)))
      return failure();
  for (Operation *product : team)
    product->erase();
  return success();
}

namespace {
struct MergeLaunches : impl::MergeLaunchesPassBase<MergeLaunches> {
  void runOnOperation() override {
    SmallVector<SmallVector<Operation *>> teams;
    for (ProductOp product : getOperation().getOps<ProductOp>())
      if (!product.getBeside())
        teams.push_back(getTeam(product));
    if (llvm::any_of(teams, [](ArrayRef<Operation *> team) {
          return failed(mergeTeam(team));
        }))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
