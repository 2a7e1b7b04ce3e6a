//===- Distribute.cpp - A product's rings and roles -----------------------===//

#include "Roles.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Passes.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_DISTRIBUTEPASS
#include "bquant/Passes.h.inc"

static Rings createRings(Emitter &e, const Geometry &geometry) {
  const SharedMap &map = geometry.shared;
  int64_t multipliers = geometry.schedule.warps * kWarpSize;
  int64_t readers = geometry.traits.isAsynchronous ? 1 : multipliers;
  bool hasBulkCopy = geometry.target.hasBulkCopy && !geometry.runsInLockstep();

  Rings rings;
  rings.weights = e.create<tile::RingOp>(
      geometry.schedule.stages, geometry.stageBytes, map.weights,
      map.weightBarriers, geometry.getFillArrivals(), readers,
      geometry.usesBulkCopies(), geometry.runsInLockstep());
  if (geometry.activationStages > 0)
    rings.activations = e.create<tile::RingOp>(
        geometry.activationStages, geometry.activationBytes, map.activations,
        map.activationBarriers, hasBulkCopy ? 1 : kWarpSize, readers,
        hasBulkCopy, geometry.runsInLockstep());
  if (geometry.traits.isAsynchronous)
    rings.sums = e.create<tile::RingOp>(
        TensorMap::kSumStages, /*stage_bytes=*/0, /*offset=*/0, map.sumBarriers,
        /*fillers=*/1, multipliers, /*bulk=*/false, /*lockstep=*/false);
  return rings;
}

static void createRoles(TileBuilder &kernel, const Rings &rings) {
  Emitter &e = kernel.e;
  const Geometry &geometry = kernel.geometry;
  SmallVector<Value> all = {rings.weights, rings.activations, rings.sums};
  llvm::erase(all, Value());
  DenseI32ArrayAttr registers;
  if (geometry.raisesRegisters)
    registers = e.builder.getDenseI32ArrayAttr(
        {static_cast<int32_t>(geometry.registers), Geometry::kCopierRegisters});
  e.builder.createBlock(&e.create<tile::RolesOp>(all, registers).getRoles());

  // No warps stands for all that remain.
  auto addRole = [&](StringRef label, int64_t warps,
                     void (RoleWriter::*write)()) {
    auto role = e.create<tile::RoleOp>(
        label, warps ? e.builder.getI32IntegerAttr(warps) : IntegerAttr());
    OpBuilder::InsertionGuard guard(e.builder);
    Type word = e.builder.getI32Type();
    e.builder.createBlock(&role.getRegion(), {}, {word, word}, {e.loc, e.loc});
    (RoleWriter(kernel, rings, role).*write)();
  };
  if (geometry.runsInLockstep())
    return addRole("copy and multiply", geometry.schedule.warps,
                   &RoleWriter::copyAndMultiply);
  if (rings.sums)
    addRole("drain", geometry.schedule.warps, &RoleWriter::drain);
  else
    addRole("multiply", geometry.schedule.warps, &RoleWriter::multiply);
  addRole("copy weights", geometry.schedule.copyWarps,
          &RoleWriter::copyWeights);
  if (rings.activations)
    addRole("copy activations", 1, &RoleWriter::copyActivations);
  if (rings.sums)
    addRole("issue", 0, &RoleWriter::issue);
}

/// Each literal is written where it is used, and folding leaves many unused.
static void tidy(gpu::LaunchOp launch) {
  SmallVector<Operation *> ops;
  launch.getBody().walk([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : llvm::reverse(ops))
    if (op->getNumRegions() == 0 && isOpTriviallyDead(op))
      op->erase();

  Block &entry = launch.getBody().front();
  llvm::MapVector<Attribute, Operation *> constants;
  launch.getBody().walk([&](arith::ConstantOp op) {
    Operation *&first = constants[op.getValue()];
    if (first) {
      op->replaceAllUsesWith(first);
      op.erase();
    } else {
      first = op;
    }
  });
  for (Operation *op : llvm::make_second_range(llvm::reverse(constants)))
    op->moveBefore(&entry, entry.begin());
}

static void distribute(tile::MultiplyOp op, const Variant &variant) {
  const Geometry &geometry = variant.geometry;
  Launch launch =
      variant.getLaunch("product", variant.getBlocks(), geometry.threads);
  launch.sharedBytes = geometry.shared.bytes;
  launch.schedule = formatSchedule(geometry.schedule);
  gpu::LaunchOp created = createLaunch(op, geometry.product.placement.function,
                                       launch, geometry.residentBlocks);
  op.erase();
  TileBuilder kernel(created, variant);
  createRoles(kernel, createRings(kernel.e, geometry));
  tidy(created);
}

namespace {
struct Distribute : impl::DistributePassBase<Distribute> {
  void runOnOperation() override {
    auto visit = [](tile::VariantOp op, const Variant &variant) {
      for (auto kernel :
           llvm::make_early_inc_range(op.getOps<tile::MultiplyOp>()))
        distribute(kernel, variant);
      return success();
    };
    if (failed(forEachLaunchedVariant(getOperation(), visit)))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
