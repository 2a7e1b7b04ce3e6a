//===- Variant.cpp - One schedule's share of the work ---------------------===//

#include "bquant/Schedule/Variant.h"

#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

Size Variant::isChosen() const {
  const Size &columns = getScheduledColumns(geometry.product);
  int64_t most = geometry.schedule.maxColumns;
  return atMost(firstColumn, columns) * (most ? atMost(columns, most) : 1);
}

Launch Variant::getLaunch(StringRef role, const Size &blocks,
                          int64_t threads) const {
  return {.kernel = role.str(),
          .blocks = blocks * isChosen(),
          .threads = threads,
          .waitsForPredecessor = geometry.target.hasDependentLaunch,
          .firstColumn = firstColumn,
          .lastColumn = geometry.schedule.maxColumns};
}

Size Variant::getColumnTiles() const {
  const Schedule &schedule = geometry.schedule;
  if (schedule.maxColumns != 0 && schedule.maxColumns <= schedule.tileColumns)
    return 1;
  return ceilDiv(geometry.product.columns, schedule.tileColumns);
}

Size Variant::getJobs() const {
  const Product &product = geometry.product;
  if (!geometry.groupsByExpert())
    return divideVolume(product.batches, geometry.tileSlots).value_or(0) *
           getColumnTiles();
  return min(product.batches, product.batches / geometry.schedule.tileColumns +
                                  *product.experts + 1);
}

Size Variant::getPaddedRows() const {
  int64_t permuted = int64_t{1} << geometry.rowOrder.size();
  return ceilDiv(geometry.product.rows, permuted) * permuted;
}

Size Variant::getGranules() const {
  return ceilDiv(getPaddedRows(), geometry.getGranuleRows());
}

Size Variant::getWork() const {
  return getJobs() * geometry.schedule.splitDepth * getGranules();
}

Size Variant::getSlots() const {
  Size sms = Size::smCount();
  // One each, and the rest in proportion, never make more than the card has.
  if (share != 0) {
    auto mates = static_cast<int64_t>(getTeam(geometry.product.op).size());
    sms = max(sms - mates, 0) * (share - 1) /
              (geometry.target.typicalSmCount - mates) +
          1;
  }
  return sms * geometry.schedule.blocksPerSm;
}

Size Variant::getBlocks() const {
  return geometry.dividesTail() ? getWaves().getBlocks()
                                : min(getWork(), getSlots());
}

Size Variant::getPartCount() const {
  return geometry.dividesTail()
             ? getWaves().getPlaces() * getTileSums()
             : getResultCount() *
                   (geometry.schedule.splitDepth * geometry.getStreams());
}

Size Variant::getResultCount() const {
  const Product &product = geometry.product;
  return product.batches * product.columns * product.rows;
}

SmallVector<StringRef> getKernelOps(const Variant &variant) {
  SmallVector<StringRef> names;
  if (variant.geometry.groupsByExpert())
    names = {tile::GroupSlotsOp::getOperationName()};
  if (variant.hasPackingKernel())
    names.push_back(tile::PackOp::getOperationName());
  names.push_back(tile::MultiplyOp::getOperationName());
  if (variant.hasAddingKernel())
    names.push_back(tile::AddPartsOp::getOperationName());
  return names;
}

/// Each kernel is still its op, or has become a launch.
static LogicalResult checkKernels(tile::VariantOp op, const Variant &variant) {
  SmallVector<StringRef> needed = getKernelOps(variant);
  auto kernels = llvm::make_filter_range(*op.getBody(), [](Operation &inner) {
    return isa<gpu::LaunchOp>(inner) ||
           isa<tile::TileDialect>(inner.getDialect());
  });
  if (llvm::equal(kernels, needed, [](Operation &kernel, StringRef name) {
        return isa<gpu::LaunchOp>(kernel) ||
               kernel.getName().getStringRef() == name;
      }))
    return success();
  return op.emitOpError("must hold the kernels that its schedule needs: ")
         << llvm::join(needed, ", ");
}

static LogicalResult readWorkspace(tile::VariantOp op, Variant &variant,
                                   const LauncherReader &launcher) {
  for (auto [name, isNeeded, value, memory] :
       {std::tuple("groups", variant.geometry.groupsByExpert(), op.getGroups(),
                   &variant.expertGroups),
        {"packed", variant.hasPackingKernel(), op.getPacked(),
         &variant.packedActivations},
        {"parts", variant.hasAddingKernel(), op.getParts(),
         &variant.partialSums}}) {
    std::optional<MemoryRef> found =
        value ? launcher.readArgument(value) : std::nullopt;
    if (isNeeded && !found)
      return op.emitOpError("needs workspace for its '") << name << "'";
    *memory = found.value_or(MemoryRef());
  }
  return success();
}

FailureOr<Variant> Variant::get(tile::VariantOp op, GeometryCache &cache) {
  llvm::Expected<Geometry> geometry = Geometry::get(cache, op.getSchedule());
  if (!geometry)
    return emitError(op.getLoc())
           << "the schedule cannot run: " << toString(geometry.takeError());
  Variant variant{*geometry, static_cast<int64_t>(op.getFirstColumn()),
                  op.getShare().value_or(0)};
  const auto &launcher = cache.product.placement.launcher;
  if (failed(checkKernels(op, variant)) ||
      (launcher && failed(readWorkspace(op, variant, *launcher))))
    return failure();
  return variant;
}

LogicalResult forEachVariant(func::FuncOp function, const Placement &placement,
                             VariantVisitor visit) {
  FailureOr<const Target *> target = findTarget(function);
  if (failed(target))
    return failure();
  for (ProductOp op : function.getOps<ProductOp>()) {
    if (op.getKernels().getOps<tile::VariantOp>().empty())
      return op.emitOpError("must first go through bquant-expand-variants");
    Product product(op, placement);
    GeometryCache cache(product, **target);
    for (auto own : op.getKernels().getOps<tile::VariantOp>()) {
      FailureOr<Variant> variant = Variant::get(own, cache);
      if (failed(variant) || failed(visit(own, *variant)))
        return failure();
    }
  }
  return success();
}

LogicalResult forEachLaunchedVariant(func::FuncOp function,
                                     VariantVisitor visit) {
  if (function.getOps<ProductOp>().empty())
    return success();
  FailureOr<Placement> placement = Placement::getInLauncher(function);
  return succeeded(placement) ? forEachVariant(function, *placement, visit)
                              : failure();
}

} // namespace bquant
