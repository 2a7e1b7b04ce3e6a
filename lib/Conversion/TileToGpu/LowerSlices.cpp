//===- LowerSlices.cpp - From sums to an engine's instructions ------------===//

#include "Engines/GpuEngine.h"
#include "SliceLowering.h"
#include "TileLowering.h"
#include "TileSums.h"
#include "bquant/Passes.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_LOWERSLICESPASS
#include "bquant/Passes.h.inc"

/// Has loops and branches carry each f32 of the sums on its own, as registers
/// do. Casts stand between those and the tile ops.
static LogicalResult splitSums(tile::RolesOp roles) {
  TypeConverter converter;
  converter.addConversion([](Type type) { return type; });
  converter.addConversion(
      [](tile::SumsType sums, SmallVectorImpl<Type> &types) {
        types.append(sums.getCount(), Float32Type::get(sums.getContext()));
        return success();
      });
  ConversionTarget target(*roles.getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  RewritePatternSet patterns(roles.getContext());
  scf::populateSCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                       target);
  ConversionConfig config;
  config.buildMaterializations = false;
  return applyPartialConversion(roles, target, std::move(patterns), config);
}

/// Empty unless a cast, or an op that is lowered already, gives them.
static Vals getSums(Emitter &e, Value sums) {
  auto cast = sums.getDefiningOp<UnrealizedConversionCastOp>();
  return cast ? e.wrapAll(cast.getInputs()) : Vals();
}

static void replaceSums(Emitter &e, Value old, ArrayRef<Val> sums) {
  SmallVector<Value> values = e.unwrapAll(sums);
  for (Operation *user : llvm::make_early_inc_range(old.getUsers()))
    if (isa<UnrealizedConversionCastOp>(user)) {
      user->replaceAllUsesWith(values);
      user->erase();
    }
  old.replaceAllUsesWith(
      e.create<UnrealizedConversionCastOp>(old.getType(), values).getResult(0));
}

static bool takesActivationsAsScheduled(tile::SliceOp op,
                                        const Geometry &geometry) {
  if (geometry.activationStages == 0)
    return !op.getActivations() && !op.getPieces();
  return geometry.streamsPieces() ? !!op.getPieces() : !!op.getActivations();
}

static LogicalResult lowerSumsOp(Jobs &jobs, Operation *op) {
  Emitter &e = jobs.e;
  size_t count = jobs.geometry.getSumCount();
  if (auto zero = dyn_cast<tile::ZeroOp>(op)) {
    if (zero.getType().getCount() != count)
      return refuseForSchedule(op);
    replaceSums(e, zero, Vals(count, e.f32(0)));
    return success();
  }

  auto slice = dyn_cast<tile::SliceOp>(op);
  auto finish = dyn_cast<tile::FinishOp>(op);
  Vals sums = getSums(e, slice ? slice.getSums() : finish.getSums());
  if (sums.size() != count ||
      (slice && !takesActivationsAsScheduled(slice, jobs.geometry)))
    return refuseForSchedule(op);
  if (slice) {
    lowerSlice(jobs, slice, sums);
    replaceSums(e, slice, sums);
  } else {
    finishTile(jobs, Multiplier(jobs, op), jobs.read(finish.getJob()),
               e.wrap(finish.getRow()), sums,
               finish.getCopy() ? e.wrap(finish.getCopy()) : 0);
  }
  return success();
}

static bool isOnSums(Operation *op) {
  return isa<tile::ZeroOp, tile::SliceOp, tile::FinishOp>(op);
}

static bool isTaken(Operation *op) {
  return isOnSums(op) ||
         isa<tile::FinishMissingOp, tile::AccumulatorsOp, tile::IssueOp,
             tile::CommitOp, tile::DrainOp, tile::FreeOp>(op);
}

static LogicalResult lower(Jobs &jobs, Operation *op) {
  if (auto missing = dyn_cast<tile::FinishMissingOp>(op)) {
    finishMissing(jobs, Multiplier(jobs, op), jobs.read(missing.getJob()));
    return success();
  }
  if (isOnSums(op) == jobs.geometry.traits.isAsynchronous)
    return refuseForSchedule(op);
  if (isOnSums(op))
    return lowerSumsOp(jobs, op);
  static_cast<const AsynchronousEngine &>(jobs.geometry.engine).lower(jobs, op);
  return success();
}

namespace {
struct LowerSlices : impl::LowerSlicesPassBase<LowerSlices> {
  void runOnOperation() override {
    SmallVector<tile::RolesOp> all = findRoles(getOperation());
    if (llvm::any_of(all,
                     [](auto roles) { return failed(splitSums(roles)); }) ||
        failed(lowerTileOps(getOperation(), isTaken, lower)))
      return signalPassFailure();

    SmallVector<UnrealizedConversionCastOp> casts;
    for (tile::RolesOp roles : all)
      roles.walk(
          [&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
    reconcileUnrealizedCasts(casts);
  }
};
} // namespace

} // namespace bquant
