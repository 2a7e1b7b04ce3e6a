//===- TensorCoreOps.cpp - wgmma, FP4 products and tensor memory ----------===//

#include "Patterns.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace bquant {

/// "$first, $first + 1, ..." for `count` operands.
static std::string listOperands(size_t first, size_t count) {
  auto names = llvm::map_range(llvm::seq(first, first + count), [](size_t i) {
    return "$" + std::to_string(i);
  });
  return llvm::join(names, ", ");
}

/// An instruction that updates the f32 `sums` in place. They are its first
/// operands, and `inputs` start at twice their number.
static void updateSums(Replacement &b, const Twine &instruction,
                       ValueRange sums, ValueRange inputs,
                       StringRef inputConstraints) {
  std::string results, ties;
  for (size_t i : llvm::seq(sums.size())) {
    results += "=f,";
    ties += std::to_string(i) + ",";
  }
  SmallVector<Value> operands(sums);
  llvm::append_range(operands, inputs);
  Type type = sums.size() == 1 ? b.getF32Type()
                               : getStructOf(sums.size(), b.getF32Type());
  Value updated = b.inlinePtx(type, instruction,
                              results + ties + inputConstraints + "~{memory}",
                              operands, /*hasEffects=*/true);
  b.results = sums.size() == 1 ? SmallVector{updated} : getMembers(b, updated);
}

static void lowerWgmma(WgmmaOp op, Replacement &b) {
  // NVVM's wgmma takes A from shared memory only.
  size_t count = op.getSums().size();
  std::string instruction = llvm::formatv(
      "wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {{{2}}, {{{3}}, "
      "{4}, 1, 1, 0;",
      2 * count, op.getElement().isF16() ? "f16" : "bf16",
      listOperands(0, count), listOperands(2 * count, 4),
      listOperands(2 * count + 4, 2));
  updateSums(b, instruction, op.getSums(), op->getOperands().drop_back(count),
             "r,r,r,r,l,b,");
}

static void lowerWgmmaWait(WgmmaWaitOp op, Replacement &b) {
  if (op.getSums().empty())
    NVVM::WgmmaWaitGroupSyncOp::create(b, uint64_t{op.getPending()});
  else
    updateSums(b,
               "wgmma.wait_group.sync.aligned " + Twine(op.getPending()) + ";",
               op.getSums(), {}, "");
}

static NVVM::MMABlockScaleKind getKind(bool isE8M0) {
  return isE8M0 ? NVVM::MMABlockScaleKind::MXF4
                : NVVM::MMABlockScaleKind::MXF4NVF4;
}

static void lowerScaledMma(ScaledMmaOp op, Replacement &b) {
  auto split = [&](Value fragment) {
    return SmallVector<Value>(
        vector::ToElementsOp::create(b, fragment).getResults());
  };
  auto selector = [&](uint64_t value) -> Value {
    return arith::ConstantIntOp::create(b, static_cast<int64_t>(value), 16);
  };
  bool isE8M0 = isa<Float8E8M0FNUType>(op.getScaleType());
  SmallVector<Value> rows = split(op.getA()), columns = split(op.getB()),
                     sums = split(op.getSums());
  Value byte = selector(op.getFirstByte()),
        rowThread = selector(op.getAThread()),
        columnThread = selector(op.getBThread());
  Value product = NVVM::MmaBlockScaleOp::create(
      b, getStructOf(4, b.getF32Type()), rows, columns, sums, op.getAScales(),
      byte, rowThread, op.getBScales(), byte, columnThread,
      ArrayRef<int64_t>{16, 8, 64},
      std::array{NVVM::MMATypes::e2m1, NVVM::MMATypes::e2m1},
      isE8M0 ? NVVM::ScaleVecSize::X2 : NVVM::ScaleVecSize::X4,
      isE8M0 ? NVVM::BlockScaleFormat::UE8M0 : NVVM::BlockScaleFormat::UE4M3,
      getKind(isE8M0));
  b.results = {
      vector::FromElementsOp::create(b, op.getType(), getMembers(b, product))};
}

/// The manual's instruction descriptor for the kinds mxf4 and mxf4nvf4.
static int64_t getInstructionDescriptor(ScaledMmaAsyncOp op, bool isE8M0) {
  constexpr uint64_t kE2M1 = 1, kRows = 128;
  uint64_t byte = op.getFirstByte();
  return static_cast<int64_t>(
      byte << 4 | kE2M1 << 7 | kE2M1 << 10 | op.getColumns() / 8 << 17 |
      static_cast<uint64_t>(isE8M0) << 23 | kRows / 16 << 24 | byte << 29);
}

static Value getTensorPointer(Replacement &b, Value address) {
  return LLVM::IntToPtrOp::create(
      b, b.getType<LLVM::LLVMPointerType>(kTensorSpace), address);
}

static void lowerScaledMmaAsync(ScaledMmaAsyncOp op, Replacement &b) {
  bool isE8M0 = isa<Float8E8M0FNUType>(op.getScaleType());
  Value sums = getTensorPointer(b, op.getSums()),
        rowScales = getTensorPointer(b, op.getAScales()),
        columnScales = getTensorPointer(b, op.getBScales());
  Value descriptor =
      arith::ConstantIntOp::create(b, getInstructionDescriptor(op, isE8M0), 32);
  NVVM::Tcgen05MMABlockScaleOp::create(
      b, getKind(isE8M0), NVVM::CTAGroupKind::CTA_1,
      isE8M0 ? NVVM::Tcgen05MMABlockScale::BLOCK32
             : NVVM::Tcgen05MMABlockScale::BLOCK16,
      NVVM::Tcgen05MMACollectorOp::DISCARD, sums, op.getA(), op.getB(),
      descriptor, op.getAccumulates(), rowScales, columnScales);
}

static void addTensorMemoryPatterns(RewritePatternSet &patterns) {
  addReplacement<TensorAllocateOp>(patterns, [](auto op, Replacement &b) {
    NVVM::Tcgen05AllocOp::create(b, b.getSharedPointer(op), op.getColumns());
    NVVM::Tcgen05RelinquishAllocPermitOp::create(b);
  });
  addReplacement<TensorFreeOp>(patterns, [](TensorFreeOp op, Replacement &b) {
    NVVM::Tcgen05DeallocOp::create(b, getTensorPointer(b, op.getAddress()),
                                   op.getColumns());
  });
  addReplacement<TensorCopyScalesOp>(patterns, [](auto op, Replacement &b) {
    NVVM::Tcgen05CpOp::create(
        b, NVVM::Tcgen05CpShape::SHAPE_32x128b, NVVM::CTAGroupKind::CTA_1,
        NVVM::Tcgen05CpMulticast::WARPX4, NVVM::Tcgen05CpSrcFormatAttr(),
        getTensorPointer(b, op.getAddress()), op.getDescriptor());
  });
  addReplacement<TensorCommitOp>(patterns, [](auto op, Replacement &b) {
    NVVM::Tcgen05CommitOp::create(b, b.getSharedPointer(op), Value());
  });
  addReplacement<TensorLoadOp>(patterns, [](TensorLoadOp op, Replacement &b) {
    b.results = {NVVM::Tcgen05LdOp::create(
        b, op.getType(), /*pack=*/false, NVVM::Tcgen05LdStShape::SHAPE_32X32B,
        getTensorPointer(b, op.getAddress()), Value())};
  });
  addReplacement<TensorWaitOp>(patterns, [](TensorWaitOp, Replacement &b) {
    NVVM::Tcgen05WaitOp::create(b, NVVM::Tcgen05WaitKind::LOAD);
  });
  addReplacement<TensorFenceOp>(patterns, [](TensorFenceOp op, Replacement &b) {
    using NVVM::Tcgen05FenceKind;
    NVVM::Tcgen05FenceOp::create(b, op.getAfter()
                                        ? Tcgen05FenceKind::AFTER_THREAD_SYNC
                                        : Tcgen05FenceKind::BEFORE_THREAD_SYNC);
  });
}

void populateTensorCorePatterns(RewritePatternSet &patterns) {
  addReplacement<WgmmaOp>(patterns, lowerWgmma);
  addReplacement<WgmmaFenceOp>(patterns, [](WgmmaFenceOp, Replacement &b) {
    NVVM::WgmmaFenceAlignedOp::create(b);
  });
  addReplacement<WgmmaCommitOp>(patterns, [](WgmmaCommitOp, Replacement &b) {
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
  });
  addReplacement<WgmmaWaitOp>(patterns, lowerWgmmaWait);
  addReplacement<ScaledMmaOp>(patterns, lowerScaledMma);
  addReplacement<ScaledMmaAsyncOp>(patterns, lowerScaledMmaAsync);
  addTensorMemoryPatterns(patterns);
}

} // namespace bquant
