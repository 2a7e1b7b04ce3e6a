//===- BlockScaled.cpp - FP4 tensor-core instructions ---------------------===//

#include "bquant/Emit/BlockScaled.h"

#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "bquant/Emit/Gpu.h"

using namespace mlir;

namespace bquant {

static Type getScaleType(Emitter &e, ScaleChoice choice) {
  return choice.isE8M0 ? Type(e.builder.getF8E8M0Type())
                       : e.builder.getType<Float8E4M3FNType>();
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
  e.create<TensorCopyScalesOp>(descriptor, e.unwrap(address));
}

void commitTensorWork(Emitter &e, Ptr barrier) {
  e.create<TensorCommitOp>(barrier.buffer, e.getIndex(barrier));
}

void allocateTensorMemory(Emitter &e, Ptr shared, int64_t columns) {
  Value index = e.getIndex(shared);
  e.create<TensorAllocateOp>(shared.buffer, index, e.unwrap(columns));
}

void freeTensorMemory(Emitter &e, Val address, int64_t columns) {
  e.create<TensorFreeOp>(address.get(), e.unwrap(columns));
}

Vals loadTensorMemory(Emitter &e, Val address, int64_t columns) {
  // One at a time: LLVM may repack a vector's words before the wait.
  Vals words;
  for (int64_t column : llvm::seq(columns))
    words.push_back(e.wrap(e.create<TensorLoadOp>(e.unwrap(address + column))));
  e.create<TensorWaitOp>();
  return llvm::map_to_vector(words, [&](Val word) { return e.asF32(word); });
}

void fenceTensorBeforeSync(Emitter &e) {
  e.create<TensorFenceOp>(/*after=*/false);
}

void fenceTensorAfterSync(Emitter &e) {
  e.create<TensorFenceOp>(/*after=*/true);
}

} // namespace bquant
