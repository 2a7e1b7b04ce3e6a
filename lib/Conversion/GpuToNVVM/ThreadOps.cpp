//===- ThreadOps.cpp - Threads, bits, barriers and bulk copies ------------===//

#include "Patterns.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace bquant {

static constexpr auto kBlockScope = NVVM::MemScopeKind::CTA;
static constexpr int64_t kAllLanes = -1;

static void addThreadPatterns(RewritePatternSet &patterns) {
  addReplacement<BallotOp>(patterns, [](BallotOp op, Replacement &b) {
    b.results = {NVVM::VoteSyncOp::create(b, op.getType(), b.getWord(kAllLanes),
                                          op.getCondition(),
                                          NVVM::VoteSyncKind::ballot)};
  });
  addReplacement<ElectOp>(patterns, [](ElectOp op, Replacement &b) {
    b.results = {NVVM::ElectSyncOp::create(b, op.getType(), Value())};
  });
  addReplacement<SyncWarpOp>(patterns, [](SyncWarpOp, Replacement &b) {
    NVVM::SyncWarpOp::create(b, b.getWord(kAllLanes));
  });
  addReplacement<SyncThreadsOp>(patterns, [](SyncThreadsOp op, Replacement &b) {
    // NVVM's barrier is the aligned one, which all threads of a block must run.
    LLVM::CallIntrinsicOp::create(
        b, b.getStringAttr("llvm.nvvm.barrier.cta.sync.count"),
        ValueRange{op.getBarrier(), b.getWord(op.getThreads())});
  });
  addReplacement<SetRegistersOp>(
      patterns, [](SetRegistersOp op, Replacement &b) {
        using NVVM::SetMaxRegisterAction;
        NVVM::SetMaxRegisterOp::create(b, op.getCount(),
                                       op.getRaises()
                                           ? SetMaxRegisterAction::increase
                                           : SetMaxRegisterAction::decrease);
      });
  addReplacement<WaitForPredecessorOp>(patterns, [](auto, Replacement &b) {
    NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
  });
  addReplacement<ReleaseSuccessorOp>(patterns, [](auto, Replacement &b) {
    NVVM::GriddepcontrolOp::create(b,
                                   NVVM::GridDepActionKind::launch_dependents);
  });
  addReplacement<FenceDeviceOp>(patterns, [](auto, Replacement &b) {
    NVVM::MembarOp::create(b, NVVM::MemScopeKind::GPU);
  });
}

/// The bits of an integer, as a vector of narrower ones.
static Value split(Replacement &b, Value bits, int64_t count) {
  Type part = b.getIntegerType(bits.getType().getIntOrFloatBitWidth() / count);
  return LLVM::BitcastOp::create(b, VectorType::get(count, part), bits);
}

static void lowerWidenPair(WidenPairOp op, Replacement &b) {
  Type halves = VectorType::get(2, b.getF16Type()), element = op.getElement();
  Value bits = LLVM::TruncOp::create(
      b, b.getIntegerType(2 * element.getIntOrFloatBitWidth()), op.getBits());
  Value pair;
  if (isa<Float8E4M3FNType>(element))
    pair = NVVM::ConvertF8x2ToF16x2Op::create(b, halves, split(b, bits, 2),
                                              /*relu=*/false, element);
  else
    pair = NVVM::ConvertF4x2ToF16x2Op::create(b, halves, bits, /*relu=*/false,
                                              element);
  b.results = {LLVM::BitcastOp::create(b, op.getType(), pair)};
}

static NVVM::DotAccumulateType getSign(bool isSigned) {
  return isSigned ? NVVM::DotAccumulateType::SIGNED
                  : NVVM::DotAccumulateType::UNSIGNED;
}

static void addBitPatterns(RewritePatternSet &patterns) {
  addReplacement<PermuteBytesOp>(
      patterns, [](PermuteBytesOp op, Replacement &b) {
        b.results = {NVVM::PermuteOp::create(b, op.getType(), op.getLow(),
                                             op.getHigh(), op.getSelector(),
                                             NVVM::PermuteMode::DEFAULT)};
      });
  addReplacement<FunnelShiftOp>(patterns, [](FunnelShiftOp op, Replacement &b) {
    b.results = {LLVM::FshrOp::create(b, op.getType(), op.getHigh(),
                                      op.getLow(), op.getShift())};
  });
  addReplacement<HighHalfOp>(patterns, [](HighHalfOp op, Replacement &b) {
    Value halves = split(b, op.getWord(), 2),
          picks = split(b, b.getWord(0x100), 4);
    b.results = {NVVM::DotAccumulate2WayOp::create(
        b, op.getType(), halves, getSign(false), picks, getSign(false),
        b.getWord(0), /*b_hi=*/false)};
  });
  addReplacement<OpaqueZeroOp>(patterns, [](OpaqueZeroOp op, Replacement &b) {
    // Blocks extend along x alone, which ptxas does not know.
    b.results = {b.inlinePtx(op.getType(), "mov.u32 $0, %tid.y;", "=r", {},
                             /*hasEffects=*/false)};
  });
  addReplacement<WidenPairOp>(patterns, lowerWidenPair);
  addReplacement<DotBytesOp>(patterns, [](DotBytesOp op, Replacement &b) {
    Value lhs = split(b, op.getA(), 4), rhs = split(b, op.getB(), 4);
    b.results = {NVVM::DotAccumulate4WayOp::create(
        b, op.getType(), lhs, getSign(op.getASigned()), rhs,
        getSign(op.getBSigned()), op.getSum())};
  });
}

static void lowerWait(WaitPhaseOp op, Replacement &b, const Target &target) {
  Value barrier = b.getSharedPointer(op);
  auto poll = [&](OpBuilder &builder, Location loc, ValueRange) {
    Type boolean = builder.getI1Type();
    Value done;
    if (target.hasBulkCopy)
      done = NVVM::MBarrierTryWaitOp::create(
          builder, loc, boolean, barrier, op.getParity(), Value(), kBlockScope);
    else
      done = NVVM::MBarrierTestWaitOp::create(builder, loc, boolean, barrier,
                                              op.getParity(), kBlockScope);
    Value yes = arith::ConstantIntOp::create(builder, loc, boolean, 1);
    scf::ConditionOp::create(builder, loc,
                             arith::XOrIOp::create(builder, loc, done, yes),
                             ValueRange());
  };
  scf::WhileOp::create(b, TypeRange(), ValueRange(), poll,
                       [](OpBuilder &builder, Location loc, ValueRange) {
                         scf::YieldOp::create(builder, loc);
                       });
}

static void lowerCopyBulk(CopyBulkOp op, Replacement &b, const Target &target) {
  // What `createpolicy` gives for evict_first, and ptxas would compute for each
  // copy.
  constexpr int64_t kEvictFirst = 0x12F0000000000000;
  Value policy;
  if (op.getOnce())
    policy = arith::ConstantIntOp::create(b, kEvictFirst, 64);
  Value destination =
      b.getPointer(op.getShared(), op.getSharedIndex(),
                   target.hasLocalBulkCopy ? kSharedSpace : kClusterSpace);
  Value source =
      b.getPointer(op.getSource(), op.getSourceIndex(), kGlobalSpace);
  Value signal = b.getPointer(op.getShared(), op.getBarrier(), kSharedSpace);
  NVVM::CpAsyncBulkGlobalToSharedClusterOp::create(
      b, destination, source, signal, op.getBytes(), Value(), policy);
}

static void addBarrierPatterns(RewritePatternSet &patterns,
                               const Target &target) {
  addReplacement<SharedAddressOp>(
      patterns, [](SharedAddressOp op, Replacement &b) {
        b.results = {
            LLVM::PtrToIntOp::create(b, op.getType(), b.getSharedPointer(op))};
      });
  addReplacement<LoadTransposedOp>(patterns, [](LoadTransposedOp op,
                                                Replacement &b) {
    int64_t count = op.getType().getNumElements();
    Value members = NVVM::LdMatrixOp::create(
        b, getStructOf(count, b.getI32Type()), b.getSharedPointer(op), count,
        NVVM::MMALayout::col, b.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
        NVVM::LdStMatrixEltType::B16);
    Value words = LLVM::PoisonOp::create(b, op.getType());
    for (auto [index, word] : llvm::enumerate(getMembers(b, members)))
      words = LLVM::InsertElementOp::create(b, words, word, b.getWord(index));
    b.results = {words};
  });
  addReplacement<TakeTicketOp>(patterns, [](TakeTicketOp op, Replacement &b) {
    b.results = {LLVM::AtomicRMWOp::create(
        b, LLVM::AtomicBinOp::add, b.getSharedPointer(op), b.getWord(1),
        LLVM::AtomicOrdering::monotonic, "block")};
  });
  addReplacement<InitBarrierOp>(patterns, [](InitBarrierOp op, Replacement &b) {
    NVVM::MBarrierInitOp::create(b, b.getSharedPointer(op), op.getArrivals(),
                                 Value());
  });
  addReplacement<ArriveOp>(patterns, [](ArriveOp op, Replacement &b) {
    Value barrier = b.getSharedPointer(op);
    if (op.getBytes())
      NVVM::MBarrierArriveExpectTxOp::create(b, Type(), barrier, op.getBytes(),
                                             kBlockScope, /*relaxed=*/false,
                                             Value());
    else
      NVVM::MBarrierArriveOp::create(b, Type(), barrier, Value(), kBlockScope);
  });
  addReplacement<ArriveAfterCopiesOp>(patterns, [](auto op, Replacement &b) {
    NVVM::CpAsyncMBarrierArriveOp::create(b, b.getSharedPointer(op),
                                          /*noinc=*/true);
  });
  addReplacement<WaitPhaseOp>(patterns, [&](WaitPhaseOp op, Replacement &b) {
    lowerWait(op, b, target);
  });
  addReplacement<TestPhaseOp>(patterns, [](TestPhaseOp op, Replacement &b) {
    b.results = {NVVM::MBarrierTestWaitOp::create(
        b, op.getType(), b.getSharedPointer(op), op.getParity(), kBlockScope)};
  });
  addReplacement<FenceProxyOp>(patterns, [](FenceProxyOp, Replacement &b) {
    NVVM::FenceProxyOp::create(
        b, NVVM::ProxyKind::async_shared,
        b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
  });
  addReplacement<CopyBulkOp>(patterns, [&](CopyBulkOp op, Replacement &b) {
    lowerCopyBulk(op, b, target);
  });
}

void populateThreadPatterns(RewritePatternSet &patterns, const Target &target) {
  addThreadPatterns(patterns);
  addBitPatterns(patterns);
  addBarrierPatterns(patterns, target);
}

} // namespace bquant
