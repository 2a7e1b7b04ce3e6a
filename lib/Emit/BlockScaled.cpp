//===- BlockScaled.cpp - FP4 tensor-core instructions ---------------------===//

#include "bquant/Emit/BlockScaled.h"

#include "bquant/Emit/Gpu.h"
#include "bquant/GpuIR/Ops.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace bquant {

static Type getScaleType(Emitter &e, ScaleChoice choice) {
  return choice.isE8M0 ? Type(e.builder.getF8E8M0Type())
                       : e.builder.getType<Float8E4M3FNType>();
}

static Value getTensorPointer(Emitter &e, Val address) {
  return LLVM::IntToPtrOp::create(
      e.builder, e.loc, e.builder.getType<LLVM::LLVMPointerType>(kTensorSpace),
      e.unwrap(address));
}

/// tcgen05's descriptors are those of wgmma, with a version.
static Value addVersion(Val descriptor) {
  return (descriptor | int64_t{1} << 46).get();
}

Vals multiplyScaled(Emitter &e, ScaleChoice choice, const ScaledFragment &a,
                    const ScaledFragment &b, ArrayRef<Val> sums) {
  Value rows = e.makeVector(a.words).get(),
        columns = e.makeVector(b.words).get(),
        before = e.makeVector(sums).get();
  return e.getElements(e.wrap(ScaledMmaOp::create(
      e.builder, e.loc, before.getType(), rows, a.scales.get(), columns,
      b.scales.get(), before, getScaleType(e, choice), choice.firstByte,
      a.thread, b.thread)));
}

void multiplyScaledAsync(Emitter &e, ScaleChoice choice, ScaledTile a,
                         ScaledTile b, int64_t columns, Val sums,
                         Val accumulates) {
  Value ofRows = addVersion(a.descriptor), ofColumns = addVersion(b.descriptor);
  ScaledMmaAsyncOp::create(e.builder, e.loc, ofRows, a.scales.get(), ofColumns,
                           b.scales.get(), sums.get(), accumulates.get(),
                           getScaleType(e, choice), choice.firstByte, columns);
}

void copyScaleAtom(Emitter &e, Val address, Ptr shared) {
  // Its rows have no second piece to be distant from the first.
  Value descriptor = addVersion(describeTile(e, shared, /*rows=*/0));
  NVVM::Tcgen05CpOp::create(
      e.builder, e.loc, NVVM::Tcgen05CpShape::SHAPE_32x128b,
      NVVM::CTAGroupKind::CTA_1, NVVM::Tcgen05CpMulticast::WARPX4,
      NVVM::Tcgen05CpSrcFormatAttr(), getTensorPointer(e, address), descriptor);
}

void commitTensorWork(Emitter &e, Ptr barrier) {
  NVVM::Tcgen05CommitOp::create(e.builder, e.loc,
                                getPointer(e, barrier, kSharedSpace), Value());
}

void allocateTensorMemory(Emitter &e, Ptr shared, int64_t columns) {
  Value target = getPointer(e, shared, kSharedSpace);
  NVVM::Tcgen05AllocOp::create(e.builder, e.loc, target, e.i32(columns).get());
  NVVM::Tcgen05RelinquishAllocPermitOp::create(e.builder, e.loc);
}

void freeTensorMemory(Emitter &e, Val address, int64_t columns) {
  Value start = getTensorPointer(e, address);
  NVVM::Tcgen05DeallocOp::create(e.builder, e.loc, start, e.i32(columns).get());
}

Vals loadTensorMemory(Emitter &e, Val address, int64_t columns) {
  // One at a time: LLVM may repack a vector's words before the wait.
  Vals words;
  for (int64_t column : llvm::seq(columns))
    words.push_back(e.wrap(NVVM::Tcgen05LdOp::create(
        e.builder, e.loc, e.builder.getI32Type(), /*pack=*/false,
        NVVM::Tcgen05LdStShape::SHAPE_32X32B,
        getTensorPointer(e, address + column), Value())));
  NVVM::Tcgen05WaitOp::create(e.builder, e.loc, NVVM::Tcgen05WaitKind::LOAD);
  return llvm::map_to_vector(words, [&](Val word) { return e.asF32(word); });
}

void fenceTensorBeforeSync(Emitter &e) {
  NVVM::Tcgen05FenceOp::create(e.builder, e.loc,
                               NVVM::Tcgen05FenceKind::BEFORE_THREAD_SYNC);
}

void fenceTensorAfterSync(Emitter &e) {
  NVVM::Tcgen05FenceOp::create(e.builder, e.loc,
                               NVVM::Tcgen05FenceKind::AFTER_THREAD_SYNC);
}

} // namespace bquant
