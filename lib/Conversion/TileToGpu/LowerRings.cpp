//===- LowerRings.cpp - From roles and rings to barriers ------------------===//

#include "Ring.h"
#include "TileLowering.h"
#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Passes.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_LOWERRINGSPASS
#include "bquant/Passes.h.inc"

/// Its stage has no users any more.
static LogicalResult lowerAcquire(tile::AcquireOp op,
                                  PatternRewriter &rewriter) {
  Emitter e(rewriter, op.getLoc());
  Ring ring(e, op.getRing());
  if (op.getEmpty())
    ring.waitUntilEmpty(e.wrap(op.getPosition()));
  else
    ring.waitUntilFull(e.wrap(op.getPosition()));
  rewriter.eraseOp(op);
  return success();
}

static LogicalResult lowerRelease(tile::ReleaseOp op,
                                  PatternRewriter &rewriter) {
  Emitter e(rewriter, op.getLoc());
  Ring(e, op.getRing()).release(e.wrap(op.getPosition()));
  rewriter.eraseOp(op);
  return success();
}

static LogicalResult lowerAdvance(tile::AdvanceOp op,
                                  PatternRewriter &rewriter) {
  Emitter e(rewriter, op.getLoc());
  Val next =
      Ring(e, op.getRing()).advance(e.wrap(op.getPosition()), op.getSteps());
  rewriter.replaceOp(op, next.get());
  return success();
}

static LogicalResult lowerPace(tile::PaceOp op, PatternRewriter &rewriter) {
  Emitter e(rewriter, op.getLoc());
  Val still = Ring(e, op.getRing())
                  .pace(e.wrap(op.getPosition()), op.getLookahead(),
                        op.getStartLookahead(), e.wrap(op.getStarting()));
  rewriter.replaceOp(op, still.get());
  return success();
}

namespace {
class RoleBranches {
public:
  RoleBranches(tile::RolesOp op, const Target &target)
      : op(op), target(target), rewriter(op), e(rewriter, op.getLoc()) {}

  void run();

private:
  void initializeRings();
  void setRegisters(bool isFirstRole);
  void inlineRole(tile::RoleOp role, Val ownWarp);
  /// `own` counts from the first warp after the first role.
  void addLaterRoles(Val own);

  tile::RolesOp op;
  const Target &target;
  IRRewriter rewriter;
  Emitter e;
  Val warp, lane;
};
} // namespace

void RoleBranches::initializeRings() {
  auto launch = cast<gpu::LaunchOp>(op->getParentOp());
  int64_t warps = *getConstantIntValue(launch.getBlockSizeX()) / kWarpSize;
  SmallVector<Value> withMemory;
  for (Value ring : op.getRings())
    if (ring.getDefiningOp<tile::RingOp>().getStageBytes() != 0)
      withMemory.push_back(ring);
    else
      e.when(eq(lane, 0), [&] { Ring(e, ring).initialize(warp, warps); });
  // The first ring starts at the first warp, and the others at the last.
  e.when(target.hasBulkCopy ? electLane(e) : eq(lane, 0), [&] {
    for (auto [index, ring] : llvm::enumerate(withMemory))
      Ring(e, ring).initialize(index ? warps - 1 - warp : warp, warps);
  });
  if (target.hasBulkCopy)
    fenceAsyncProxy(e);
  syncBlock(e);
}

void RoleBranches::setRegisters(bool isFirstRole) {
  if (std::optional<ArrayRef<int32_t>> registers = op.getRegisters())
    setRegisterLimit(e, (*registers)[!isFirstRole], /*raises=*/isFirstRole);
}

void RoleBranches::inlineRole(tile::RoleOp role, Val ownWarp) {
  rewriter.inlineBlockBefore(role.getBody(), rewriter.getBlock(),
                             rewriter.getInsertionPoint(),
                             {ownWarp.get(), lane.get()});
}

void RoleBranches::addLaterRoles(Val own) {
  int64_t first = 0;
  for (auto role : llvm::drop_begin(op.getOps<tile::RoleOp>())) {
    int64_t count = role.getWarps().value_or(0);
    Val isOwn = count == 0   ? own > first - 1
                : first == 0 ? own < count
                : count == 1 ? eq(own, first)
                             : (own >= first) & (own < first + count);
    e.when(isOwn, [&] { inlineRole(role, own - first); });
    first += count;
  }
}

void RoleBranches::run() {
  Val thread = getThreadIndex(e);
  auto first = cast<tile::RoleOp>(op.getBody()->front());
  auto isInLockstep = [](Value ring) {
    return ring.getDefiningOp<tile::RingOp>().getLockstep();
  };
  // The shuffle tells the assembler that branches on the warp do not diverge.
  warp = shuffleFrom(e, thread / kWarpSize, 0);
  lane = thread % kWarpSize;
  if (llvm::hasSingleElement(*op.getBody()) &&
      llvm::any_of(op.getRings(), isInLockstep)) {
    inlineRole(first, warp);
    return op.erase();
  }
  initializeRings();

  int64_t count = *first.getWarps();
  e.choose(
      warp >= count,
      [&] {
        setRegisters(/*isFirstRole=*/false);
        addLaterRoles(warp - count);
        return Vals();
      },
      [&] {
        setRegisters(/*isFirstRole=*/true);
        inlineRole(first, warp);
        return Vals();
      });
  op.erase();
}

/// Erases the assignments, which nothing may need any more, and reports any
/// other op that is for an earlier pass.
static LogicalResult checkOnlyRingsRemain(tile::RolesOp roles) {
  WalkResult result = roles.walk([](Operation *op) {
    if (isa<tile::AssignmentOp>(op) && op->use_empty())
      op->erase();
    else if (isa<tile::TileDialect>(op->getDialect()) &&
             !isa<tile::RolesOp, tile::RoleOp, tile::AssignmentOp,
                  tile::AcquireOp, tile::ReleaseOp, tile::AdvanceOp,
                  tile::PaceOp>(op))
      return WalkResult(op->emitOpError("must be lowered before the rings"));
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

namespace {
struct LowerRings : impl::LowerRingsPassBase<LowerRings> {
  void runOnOperation() override {
    FailureOr<const Target *> target = findTarget(getOperation());
    if (failed(target))
      return signalPassFailure();
    RewritePatternSet set(&getContext());
    set.add(lowerAcquire).add(lowerRelease).add(lowerAdvance).add(lowerPace);
    FrozenRewritePatternSet patterns(std::move(set));

    for (tile::RolesOp roles : findRoles(getOperation())) {
      if (failed(checkOnlyRingsRemain(roles)))
        return signalPassFailure();
      Block *body = roles->getBlock();
      walkAndApplyPatterns(roles, patterns);
      RoleBranches(roles, **target).run();
      for (auto ring : llvm::make_early_inc_range(body->getOps<tile::RingOp>()))
        if (ring->use_empty())
          ring.erase();
    }
  }
};
} // namespace

} // namespace bquant
