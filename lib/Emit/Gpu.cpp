//===- Gpu.cpp - GPU instructions, as functions ---------------------------===//

#include "bquant/Emit/Gpu.h"

#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace bquant {

static Value word(Emitter &e, Val value) { return e.toI32(value).get(); }

static Value flag(Emitter &e, Val value) {
  return e.convert(value, e.builder.getI1Type()).get();
}

/// An op that takes words and gives one.
template <typename Op>
static Val onWords(Emitter &e, ArrayRef<Val> words) {
  return e.wrap(e.create<Op>(e.builder.getI32Type(), e.unwrapAll(words)));
}

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

Val getThreadIndex(Emitter &e) {
  return e.toI32(e.wrap(e.create<gpu::ThreadIdOp>(gpu::Dimension::x)));
}

Val getBlockIndex(Emitter &e) {
  return e.toI32(e.wrap(e.create<gpu::BlockIdOp>(gpu::Dimension::x)));
}

static Val shuffle(Emitter &e, Val value, Val lane, gpu::ShuffleMode mode) {
  SmallVector<Value> operands = e.unwrapAll({value, lane, kWarpSize});
  return e.wrap(
      e.create<gpu::ShuffleOp>(operands[0], operands[1], operands[2], mode)
          .getShuffleResult());
}

Val shuffleXor(Emitter &e, Val value, int64_t mask) {
  return shuffle(e, value, mask, gpu::ShuffleMode::XOR);
}

Val shuffleFrom(Emitter &e, Val value, Val lane) {
  return shuffle(e, value, e.toI32(lane), gpu::ShuffleMode::IDX);
}

Val ballot(Emitter &e, Val condition) {
  return e.wrap(e.create<BallotOp>(flag(e, condition)));
}

Val countOnes(Emitter &e, Val value) {
  return e.wrap(e.create<math::CtPopOp>(e.unwrap(value)));
}

Val electLane(Emitter &e) { return e.wrap(e.create<ElectOp>()); }

void syncWarp(Emitter &e) { e.create<SyncWarpOp>(); }

void syncBlock(Emitter &e) { e.create<gpu::BarrierOp>(); }

void syncThreads(Emitter &e, Val id, int64_t threads) {
  e.create<SyncThreadsOp>(word(e, id), threads);
}

void setRegisterLimit(Emitter &e, int64_t registers, bool raises) {
  e.create<SetRegistersOp>(registers, raises);
}

void waitForPredecessor(Emitter &e) { e.create<WaitForPredecessorOp>(); }

void releaseSuccessor(Emitter &e) { e.create<ReleaseSuccessorOp>(); }

//===----------------------------------------------------------------------===//
// Bits
//===----------------------------------------------------------------------===//

Val permuteBytes(Emitter &e, Val low, Val high, Val selector) {
  return onWords<PermuteBytesOp>(e, {low, high, selector});
}

Val funnelShift(Emitter &e, Val low, Val high, Val shift) {
  return onWords<FunnelShiftOp>(e, {low, high, e.toI32(shift)});
}

Val keepInRegister(Emitter &e, uint32_t constant) {
  return e.wrap(e.create<OpaqueZeroOp>()) ^ constant;
}

Val convertE4M3Pair(Emitter &e, Val bits) {
  return e.wrap(e.create<WidenPairOp>(
      word(e, bits), Type(e.builder.getType<Float8E4M3FNType>())));
}

Val convertE2M1Pair(Emitter &e, Val bits) {
  return e.wrap(e.create<WidenPairOp>(
      word(e, bits), Type(e.builder.getType<Float4E2M1FNType>())));
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

Val dotBytes(Emitter &e, Val a, Signedness aSign, Val b, Signedness bSign,
             Val sum) {
  SmallVector<Value> words = e.unwrapAll({a, b, sum});
  return e.wrap(e.create<DotBytesOp>(words[0], aSign == Signedness::Signed,
                                     words[1], bSign == Signedness::Signed,
                                     words[2]));
}

Val getHighHalf(Emitter &e, Val word) { return onWords<HighHalfOp>(e, word); }

Vals loadMatrices(Emitter &e, Ptr row, int64_t count, bool transposed) {
  if (transposed)
    return e.getElements(e.wrap(e.create<LoadTransposedOp>(
        VectorType::get(count, e.builder.getI32Type()), row.buffer,
        e.getIndex(row))));
  Value matrices = e.create<nvgpu::LdMatrixOp>(
      VectorType::get({count, 4}, e.builder.getI8Type()), row.buffer,
      e.getIndex(row), /*transpose=*/false, count);
  return llvm::map_to_vector(e.getElements(e.wrap(matrices)),
                             [&](Val bytes) { return e.asI32(bytes); });
}

/// nvgpu holds a fragment as a matrix with one row per register or pair of
/// sums.
static Value stackRows(Emitter &e, ArrayRef<Val> rows, VectorType rowType) {
  auto type = VectorType::get({std::ssize(rows), rowType.getDimSize(0)},
                              rowType.getElementType());
  Value matrix = e.create<ub::PoisonOp>(type);
  for (auto [index, row] : llvm::enumerate(rows))
    matrix = e.create<vector::InsertOp>(e.bitcast(row, rowType).get(), matrix,
                                        static_cast<int64_t>(index));
  return matrix;
}

static Type getElementType(Emitter &e, MmaInput input) {
  if (input == MmaInput::S8)
    return e.builder.getI8Type();
  return input == MmaInput::F16 ? e.builder.getF16Type()
                                : e.builder.getBF16Type();
}

Vals multiplyFragments(Emitter &e, MmaInput input, ArrayRef<Val> a,
                       ArrayRef<Val> b, ArrayRef<Val> sums) {
  auto registerType =
      VectorType::get(input == MmaInput::S8 ? 4 : 2, getElementType(e, input));
  Vals pairs = {e.makeVector(sums.take_front(2)),
                e.makeVector(sums.take_back(2))};
  Value matrixA = stackRows(e, a, registerType);
  Value matrixB = stackRows(e, b, registerType);
  Value matrixC = stackRows(e, pairs, cast<VectorType>(pairs[0].getType()));
  int64_t depth = 4 * std::ssize(b) * registerType.getDimSize(0);
  Value product = e.create<nvgpu::MmaSyncOp>(matrixA, matrixB, matrixC,
                                             ArrayRef<int64_t>{16, 8, depth});
  Vals results;
  for (int64_t i : llvm::seq(4))
    results.push_back(e.wrap(
        e.create<vector::ExtractOp>(product, ArrayRef<int64_t>{i / 2, i % 2})));
  return results;
}

Val describeTile(Emitter &e, Ptr shared, int64_t rows) {
  // Without a swizzle, a descriptor gives the distances between matrices of 8
  // rows by 16 bytes: along K, then along the rows. All count 16 bytes.
  Val address =
      e.wrap(e.create<SharedAddressOp>(shared.buffer, e.getIndex(shared)));
  Val start = (address >> 4) & 0x3FFF;
  return e.zeroExtend(start | (rows << 16), e.builder.getI64Type()) |
         (int64_t{8} << 32);
}

Vals multiplyAsync(Emitter &e, MmaInput input, ArrayRef<Val> a, Val b,
                   ArrayRef<Val> sums, Val accumulates) {
  SmallVector<Value> words = e.unwrapAll(a), before = e.unwrapAll(sums);
  Value tile = e.toI64(b).get();
  return e.wrapAll(e.create<WgmmaOp>(TypeRange(ValueRange(before)), words[0],
                                     words[1], words[2], words[3], tile,
                                     flag(e, accumulates), before,
                                     getElementType(e, input))
                       .getResults());
}

void fenceAsyncProducts(Emitter &e) { e.create<WgmmaFenceOp>(); }

void commitAsyncProducts(Emitter &e) { e.create<WgmmaCommitOp>(); }

Vals waitForAsyncProducts(Emitter &e, int64_t pending, ArrayRef<Val> sums) {
  SmallVector<Value> before = e.unwrapAll(sums);
  return e.wrapAll(
      e.create<WgmmaWaitOp>(TypeRange(ValueRange(before)), pending, before)
          .getResults());
}

//===----------------------------------------------------------------------===//
// Copies and barriers
//===----------------------------------------------------------------------===//

/// An op on `barrier` that takes one more word.
template <typename Op>
static Op onBarrier(Emitter &e, Ptr barrier, Val operand) {
  Value index = e.getIndex(barrier);
  return e.create<Op>(barrier.buffer, index, word(e, operand));
}

Val takeTicket(Emitter &e, Ptr counter) {
  return e.wrap(e.create<TakeTicketOp>(counter.buffer, e.getIndex(counter)));
}

void initBarrier(Emitter &e, Ptr barrier, Val arrivals) {
  onBarrier<InitBarrierOp>(e, barrier, arrivals);
}

void fenceAsyncProxy(Emitter &e) { e.create<FenceProxyOp>(); }

void arrive(Emitter &e, Ptr barrier) {
  e.create<ArriveOp>(barrier.buffer, e.getIndex(barrier), /*bytes=*/Value());
}

void arriveExpecting(Emitter &e, Ptr barrier, Val bytes) {
  onBarrier<ArriveOp>(e, barrier, bytes);
}

void arriveAfterCopies(Emitter &e, Ptr barrier) {
  e.create<ArriveAfterCopiesOp>(barrier.buffer, e.getIndex(barrier));
}

void waitForPhase(Emitter &e, Ptr barrier, Val parity) {
  onBarrier<WaitPhaseOp>(e, barrier, parity);
}

Val testPhase(Emitter &e, Ptr barrier, Val parity) {
  return e.wrap(onBarrier<TestPhaseOp>(e, barrier, parity));
}

void copyAsync(Emitter &e, Ptr shared, Ptr global, int64_t bytes,
               std::optional<Val> validBytes) {
  Value to = e.getIndex(shared), from = e.getIndex(global), valid;
  if (validBytes)
    valid = e.convert(*validBytes, e.builder.getIndexType()).get();
  // Only copies of 16 bytes can bypass L1.
  e.create<nvgpu::DeviceAsyncCopyOp>(
      e.builder.getType<nvgpu::DeviceAsyncTokenType>(), shared.buffer, to,
      global.buffer, from, e.builder.getIndexAttr(bytes), valid,
      bytes == 16 ? e.builder.getUnitAttr() : UnitAttr());
}

void waitForCopies(Emitter &e) {
  Value group = e.create<nvgpu::DeviceAsyncCreateGroupOp>(
      e.builder.getType<nvgpu::DeviceAsyncTokenType>(), ValueRange());
  e.create<nvgpu::DeviceAsyncWaitOp>(group, /*numGroups=*/IntegerAttr());
}

void copyBulk(Emitter &e, Ptr shared, Ptr global, Val bytes, Ptr barrier,
              bool readOnce) {
  Value to = e.getIndex(shared), from = e.getIndex(global),
        signal = e.getIndex(barrier);
  e.create<CopyBulkOp>(global.buffer, from, shared.buffer, to, word(e, bytes),
                       signal, readOnce);
}

} // namespace bquant
