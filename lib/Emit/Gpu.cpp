//===- Gpu.cpp - GPU instructions, as functions ---------------------------===//

#include "bquant/Emit/Gpu.h"

#include "bquant/GpuIR/Ops.h"
#include "bquant/Target/Target.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace bquant {

template <typename Op, typename... Args>
static Op create(Emitter &e, Args &&...args) {
  return Op::create(e.builder, e.loc, std::forward<Args>(args)...);
}

static Value word(Emitter &e, Val value) { return e.toI32(value).get(); }

static Value allLanes(Emitter &e) { return e.i32(-1).get(); }

static SmallVector<Value> unwrapAll(Emitter &e, ArrayRef<Val> values) {
  return llvm::map_to_vector(values, [&](Val v) { return e.unwrap(v); });
}

static Vals getMembers(Emitter &e, Value structure) {
  Vals members;
  auto type = cast<LLVM::LLVMStructType>(structure.getType());
  for (int64_t i : llvm::seq<int64_t>(std::ssize(type.getBody())))
    members.push_back(e.wrap(create<LLVM::ExtractValueOp>(e, structure, i)));
  return members;
}

static Type getStructOf(Emitter &e, ArrayRef<Val> values) {
  return LLVM::LLVMStructType::getLiteral(
      e.builder.getContext(),
      SmallVector<Type>(values.size(), e.unwrap(values.front()).getType()));
}

Value getPointer(Emitter &e, Ptr address, unsigned space) {
  return create<AddressOp>(
      e, LLVM::LLVMPointerType::get(e.builder.getContext(), space),
      address.buffer, e.getIndex(address));
}

enum class Effects : uint8_t { None, Some };

/// One instruction that NVVM lacks.
static Value inlinePtx(Emitter &e, Type result, const Twine &instruction,
                       const Twine &constraints, ValueRange operands,
                       Effects effects) {
  return create<LLVM::InlineAsmOp>(e, result, operands, instruction.str(),
                                   constraints.str(), effects == Effects::Some,
                                   /*is_align_stack=*/false,
                                   LLVM::tailcallkind::TailCallKind::None,
                                   LLVM::AsmDialectAttr(), ArrayAttr())
      .getRes();
}

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

Val getThreadIndex(Emitter &e) {
  return e.toI32(e.wrap(create<gpu::ThreadIdOp>(e, gpu::Dimension::x)));
}

Val getBlockIndex(Emitter &e) {
  return e.toI32(e.wrap(create<gpu::BlockIdOp>(e, gpu::Dimension::x)));
}

static Val shuffle(Emitter &e, Val value, Val lane, gpu::ShuffleMode mode) {
  SmallVector<Value> operands = unwrapAll(e, {value, lane, kWarpSize});
  return e.wrap(
      create<gpu::ShuffleOp>(e, operands[0], operands[1], operands[2], mode)
          .getShuffleResult());
}

Val shuffleXor(Emitter &e, Val value, int64_t mask) {
  return shuffle(e, value, mask, gpu::ShuffleMode::XOR);
}

Val shuffleFrom(Emitter &e, Val value, Val lane) {
  return shuffle(e, value, e.toI32(lane), gpu::ShuffleMode::IDX);
}

Val ballot(Emitter &e, Val condition) {
  Value predicate = e.convert(condition, e.builder.getI1Type()).get();
  return e.wrap(create<NVVM::VoteSyncOp>(e, e.builder.getI32Type(), allLanes(e),
                                         predicate,
                                         NVVM::VoteSyncKind::ballot));
}

Val countOnes(Emitter &e, Val value) {
  return e.wrap(create<math::CtPopOp>(e, e.unwrap(value)));
}

Val electLane(Emitter &e) {
  return e.wrap(create<NVVM::ElectSyncOp>(e, e.builder.getI1Type(), Value()));
}

void syncWarp(Emitter &e) { create<NVVM::SyncWarpOp>(e, allLanes(e)); }

void syncBlock(Emitter &e) { create<gpu::BarrierOp>(e); }

void syncThreads(Emitter &e, Val id, int64_t threads) {
  // NVVM's barrier is the aligned one, which all threads of a block must run.
  SmallVector<Value> operands = {word(e, id), word(e, threads)};
  create<LLVM::CallIntrinsicOp>(
      e, e.builder.getStringAttr("llvm.nvvm.barrier.cta.sync.count"), operands);
}

void setRegisterLimit(Emitter &e, int64_t registers, bool raises) {
  using NVVM::SetMaxRegisterAction;
  create<NVVM::SetMaxRegisterOp>(e, static_cast<uint32_t>(registers),
                                 raises ? SetMaxRegisterAction::increase
                                        : SetMaxRegisterAction::decrease);
}

void waitForPredecessor(Emitter &e) {
  create<NVVM::GriddepcontrolOp>(e, NVVM::GridDepActionKind::wait);
}

void releaseSuccessor(Emitter &e) {
  create<NVVM::GriddepcontrolOp>(e, NVVM::GridDepActionKind::launch_dependents);
}

//===----------------------------------------------------------------------===//
// Bits
//===----------------------------------------------------------------------===//

Val permuteBytes(Emitter &e, Val low, Val high, Val selector) {
  SmallVector<Value> operands = unwrapAll(e, {low, high, selector});
  return e.wrap(create<NVVM::PermuteOp>(e, e.builder.getI32Type(), operands[0],
                                        operands[1], operands[2],
                                        NVVM::PermuteMode::DEFAULT));
}

Val funnelShift(Emitter &e, Val low, Val high, Val shift) {
  SmallVector<Value> operands = unwrapAll(e, {high, low, e.toI32(shift)});
  return e.wrap(create<LLVM::FshrOp>(e, e.builder.getI32Type(), operands[0],
                                     operands[1], operands[2]));
}

Val keepInRegister(Emitter &e, uint32_t constant) {
  // Blocks extend along x alone, which ptxas does not know.
  return e.wrap(inlinePtx(e, e.builder.getI32Type(), "mov.u32 $0, %tid.y;",
                          "=r", {}, Effects::None)) ^
         constant;
}

static Type getHalfPairType(Emitter &e) {
  return VectorType::get(2, e.builder.getF16Type());
}

Val convertE4M3Pair(Emitter &e, Val bits) {
  Val pair = e.bitcast(e.convert(bits, e.builder.getI16Type()),
                       VectorType::get(2, e.builder.getI8Type()));
  Type e4m3 = e.builder.getType<Float8E4M3FNType>();
  return e.asI32(e.wrap(create<NVVM::ConvertF8x2ToF16x2Op>(
      e, getHalfPairType(e), pair.get(), /*relu=*/false, e4m3)));
}

Val convertE2M1Pair(Emitter &e, Val bits) {
  Val pair = e.convert(bits, e.builder.getI8Type());
  Type e2m1 = e.builder.getType<Float4E2M1FNType>();
  return e.asI32(e.wrap(create<NVVM::ConvertF4x2ToF16x2Op>(
      e, getHalfPairType(e), pair.get(), /*relu=*/false, e2m1)));
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

Val dotBytes(Emitter &e, Val a, Signedness aSign, Val b, Signedness bSign,
             Val sum) {
  auto getType = [](Signedness sign) {
    return sign == Signedness::Signed ? NVVM::DotAccumulateType::SIGNED
                                      : NVVM::DotAccumulateType::UNSIGNED;
  };
  Type bytes = VectorType::get(4, e.builder.getI8Type());
  SmallVector<Value> operands =
      unwrapAll(e, {e.bitcast(a, bytes), e.bitcast(b, bytes), sum});
  return e.wrap(create<NVVM::DotAccumulate4WayOp>(
      e, e.builder.getI32Type(), operands[0], getType(aSign), operands[1],
      getType(bSign), operands[2]));
}

Val getHighHalf(Emitter &e, Val word) {
  constexpr auto kUnsigned = NVVM::DotAccumulateType::UNSIGNED;
  SmallVector<Value> operands = unwrapAll(
      e, {e.bitcast(word, VectorType::get(2, e.builder.getI16Type())),
          e.bitcast(e.i32(0x100), VectorType::get(4, e.builder.getI8Type())),
          e.i32(0)});
  return e.wrap(create<NVVM::DotAccumulate2WayOp>(
      e, e.builder.getI32Type(), operands[0], kUnsigned, operands[1], kUnsigned,
      operands[2], /*b_hi=*/false));
}

Vals loadMatrices(Emitter &e, Ptr row, int64_t count) {
  Type type = count == 1 ? e.builder.getI32Type()
                         : getStructOf(e, Vals(count, e.i32(0)));
  Value words = create<NVVM::LdMatrixOp>(
      e, type, getPointer(e, row, kSharedSpace), static_cast<uint32_t>(count),
      NVVM::MMALayout::row,
      NVVM::LdStMatrixShapeAttr::get(e.builder.getContext(), 8, 8),
      NVVM::LdStMatrixEltType::B16);
  return count == 1 ? Vals{e.wrap(words)} : getMembers(e, words);
}

/// nvgpu holds a fragment as a matrix with one row per register or pair of
/// sums.
static Value stackRows(Emitter &e, ArrayRef<Val> rows, VectorType rowType) {
  auto type = VectorType::get({std::ssize(rows), rowType.getDimSize(0)},
                              rowType.getElementType());
  Value matrix = create<ub::PoisonOp>(e, type);
  for (auto [index, row] : llvm::enumerate(rows))
    matrix = create<vector::InsertOp>(e, e.bitcast(row, rowType).get(), matrix,
                                      static_cast<int64_t>(index));
  return matrix;
}

static Vals multiplyWithNvgpu(Emitter &e, VectorType registerType,
                              ArrayRef<Val> a, ArrayRef<Val> b,
                              ArrayRef<Val> sums) {
  Vals pairs = {e.makeVector(sums.take_front(2)),
                e.makeVector(sums.take_back(2))};
  Value matrixA = stackRows(e, a, registerType);
  Value matrixB = stackRows(e, b, registerType);
  Value matrixC = stackRows(e, pairs, cast<VectorType>(pairs[0].getType()));
  int64_t depth = 4 * std::ssize(b) * registerType.getDimSize(0);
  Value product = create<nvgpu::MmaSyncOp>(e, matrixA, matrixB, matrixC,
                                           ArrayRef<int64_t>{16, 8, depth});
  Vals results;
  for (int64_t i : llvm::seq(4))
    results.push_back(e.wrap(create<vector::ExtractOp>(
        e, product, ArrayRef<int64_t>{i / 2, i % 2})));
  return results;
}

Vals multiplyFragments(Emitter &e, MmaInput input, ArrayRef<Val> a,
                       ArrayRef<Val> b, ArrayRef<Val> sums) {
  if (input == MmaInput::S8)
    return multiplyWithNvgpu(e, VectorType::get(4, e.builder.getI8Type()), a, b,
                             sums);
  if (input == MmaInput::F16)
    return multiplyWithNvgpu(e, cast<VectorType>(getHalfPairType(e)), a, b,
                             sums);

  // nvgpu does not lower bf16 operands.
  MLIRContext *context = e.builder.getContext();
  auto type = NVVM::MMATypesAttr::get(context, NVVM::MMATypes::bf16);
  SmallVector<Value> operandA = unwrapAll(e, a), operandB = unwrapAll(e, b),
                     operandC = unwrapAll(e, sums);
  Value product = create<NVVM::MmaOp>(
      e, getStructOf(e, sums),
      NVVM::MMAShapeAttr::get(context, 16, 8, 8 * static_cast<int>(b.size())),
      NVVM::MMAB1OpAttr(), NVVM::MMAIntOverflowAttr(), NVVM::MMALayout::row,
      NVVM::MMALayout::col, type, type, operandA, operandB, operandC);
  return getMembers(e, product);
}

/// "$first, $first + 1, ..." for `count` operands.
static std::string listOperands(size_t first, size_t count) {
  auto names = llvm::map_range(llvm::seq(first, first + count), [](size_t i) {
    return "$" + std::to_string(i);
  });
  return llvm::join(names, ", ");
}

/// An instruction that updates the f32 `sums` in place. They are its first
/// operands, and `inputs` start at twice their number.
static Vals updateSums(Emitter &e, const Twine &instruction, ArrayRef<Val> sums,
                       ArrayRef<Val> inputs, StringRef inputConstraints) {
  std::string results, ties;
  for (size_t i : llvm::seq(sums.size())) {
    results += "=f,";
    ties += std::to_string(i) + ",";
  }
  SmallVector<Value> operands = unwrapAll(e, sums);
  operands.append(unwrapAll(e, inputs));
  return getMembers(e,
                    inlinePtx(e, getStructOf(e, sums), instruction,
                              results + ties + inputConstraints + "~{memory}",
                              operands, Effects::Some));
}

Val describeTile(Emitter &e, Ptr shared, int64_t rows) {
  // Without a swizzle, a descriptor gives the distances between matrices of 8
  // rows by 16 bytes: along K, then along the rows. All count 16 bytes.
  Val start = (getSharedAddress(e, shared) >> 4) & 0x3FFF;
  return e.zeroExtend(start | (rows << 16), e.builder.getI64Type()) |
         (int64_t{8} << 32);
}

Vals multiplyAsync(Emitter &e, MmaInput input, ArrayRef<Val> a, Val b,
                   ArrayRef<Val> sums, Val accumulates) {
  // NVVM's wgmma takes A from shared memory only.
  size_t count = sums.size();
  std::string instruction = llvm::formatv(
      "wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {{{2}}, {{{3}}, "
      "{4}, 1, 1, 0;",
      2 * count, input == MmaInput::F16 ? "f16" : "bf16",
      listOperands(0, count), listOperands(2 * count, 4),
      listOperands(2 * count + 4, 2));
  Vals inputs(a);
  inputs.append({e.toI64(b), e.convert(accumulates, e.builder.getI1Type())});
  return updateSums(e, instruction, sums, inputs, "r,r,r,r,l,b,");
}

void fenceAsyncProducts(Emitter &e) { create<NVVM::WgmmaFenceAlignedOp>(e); }

void commitAsyncProducts(Emitter &e) {
  create<NVVM::WgmmaGroupSyncAlignedOp>(e);
}

Vals waitForAsyncProducts(Emitter &e, int64_t pending, ArrayRef<Val> sums) {
  if (sums.empty()) {
    create<NVVM::WgmmaWaitGroupSyncOp>(e, static_cast<uint64_t>(pending));
    return {};
  }
  return updateSums(e, "wgmma.wait_group.sync.aligned " + Twine(pending) + ";",
                    sums, {}, "");
}

//===----------------------------------------------------------------------===//
// Copies and barriers
//===----------------------------------------------------------------------===//

Val getSharedAddress(Emitter &e, Ptr shared) {
  return e.wrap(create<LLVM::PtrToIntOp>(e, e.builder.getI32Type(),
                                         getPointer(e, shared, kSharedSpace)));
}

void initBarrier(Emitter &e, Ptr barrier, Val arrivals) {
  Value pointer = getPointer(e, barrier, kSharedSpace);
  create<NVVM::MBarrierInitOp>(e, pointer, word(e, arrivals), Value());
}

void fenceAsyncProxy(Emitter &e) {
  create<NVVM::FenceProxyOp>(
      e, NVVM::ProxyKind::async_shared,
      NVVM::SharedSpaceAttr::get(e.builder.getContext(),
                                 NVVM::SharedSpace::shared_cta));
}

void arrive(Emitter &e, Ptr barrier) {
  create<NVVM::MBarrierArriveOp>(e, Type(),
                                 getPointer(e, barrier, kSharedSpace), Value(),
                                 NVVM::MemScopeKind::CTA);
}

void arriveExpecting(Emitter &e, Ptr barrier, Val bytes) {
  Value pointer = getPointer(e, barrier, kSharedSpace);
  create<NVVM::MBarrierArriveExpectTxOp>(e, Type(), pointer, word(e, bytes),
                                         NVVM::MemScopeKind::CTA,
                                         /*relaxed=*/false, Value());
}

void arriveAfterCopies(Emitter &e, Ptr barrier) {
  create<NVVM::CpAsyncMBarrierArriveOp>(e, getPointer(e, barrier, kSharedSpace),
                                        /*noinc=*/true);
}

void waitForPhase(Emitter &e, Ptr barrier, Val parity) {
  Value index = e.getIndex(barrier);
  create<WaitPhaseOp>(e, barrier.buffer, index, word(e, parity));
}

Val testPhase(Emitter &e, Ptr barrier, Val parity) {
  Value pointer = getPointer(e, barrier, kSharedSpace);
  return e.wrap(create<NVVM::MBarrierTestWaitOp>(e, e.builder.getI1Type(),
                                                 pointer, word(e, parity),
                                                 NVVM::MemScopeKind::CTA));
}

void copyAsync(Emitter &e, Ptr shared, Ptr global, int64_t bytes,
               std::optional<Val> validBytes) {
  Value destination = getPointer(e, shared, kSharedSpace);
  Value source = getPointer(e, global, kGlobalSpace);
  // Only copies of 16 bytes can bypass L1.
  create<NVVM::CpAsyncOp>(e, destination, source, static_cast<uint32_t>(bytes),
                          bytes == 16 ? NVVM::LoadCacheModifierKind::CG
                                      : NVVM::LoadCacheModifierKind::CA,
                          validBytes ? word(e, *validBytes) : Value());
}

void waitForCopies(Emitter &e) {
  create<NVVM::CpAsyncCommitGroupOp>(e);
  create<NVVM::CpAsyncWaitGroupOp>(e, 0U);
}

void copyBulk(Emitter &e, const Target &target, Ptr shared, Ptr global,
              Val bytes, Ptr barrier, bool readOnce) {
  // What `createpolicy` gives for evict_first, and ptxas would compute for each
  // copy.
  constexpr int64_t kEvictFirst = 0x12F0000000000000;
  Value policy = readOnce ? e.i64(kEvictFirst).get() : Value();
  Value destination = getPointer(
      e, shared, target.hasLocalBulkCopy ? kSharedSpace : kClusterSpace);
  Value source = getPointer(e, global, kGlobalSpace);
  Value signal = getPointer(e, barrier, kSharedSpace);
  create<NVVM::CpAsyncBulkGlobalToSharedClusterOp>(
      e, destination, source, signal, word(e, bytes), Value(), policy);
}

} // namespace bquant
