//===- InstructionsTest.cpp - Each function of Gpu.h, down to a cubin -----===//

#include "bquant/Conversion/GpuToNVVM/GpuToNVVM.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Target/NVPTX/Ptx.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/CommandLine.h"

#include <gmock/gmock.h>

using namespace bquant;
using namespace mlir;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

namespace {

constexpr StringLiteral kEmptyKernel = R"mlir(
gpu.module @kernels {
  gpu.func @kernel(%global: memref<?xi8>) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %shared = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    gpu.return
  }
})mlir";

/// Builds one kernel around `e`.
class Instructions : public testing::Test {
protected:
  void SetUp() override {
    DialectRegistry registry;
    registerKernelDialects(registry);
    context.appendDialectRegistry(registry);
    context.loadAllAvailableDialects();
    module = parseSourceString<ModuleOp>(kEmptyKernel, &context);
    module->walk([&](gpu::DynamicSharedMemoryOp op) {
      builder.setInsertionPointAfter(op);
      Val offset = getThreadIndex(e) * 256;
      shared = {op, offset};
      global = {op->getBlock()->getArgument(0), offset};
    });
    words = e.getElements(
        e.load(VectorType::get(4, builder.getI32Type()), global + 32, 16));
  }

  void keep(ArrayRef<Val> values) {
    for (Val value : values)
      e.store(value, global + 4 * kept++, 4);
  }

  /// The PTX, once ptxas has taken it without local memory.
  std::string compile(StringRef name) {
    const Target &target = llvm::cantFail(lookupTarget(name));
    EXPECT_TRUE(succeeded(verify(*module)));
    EXPECT_TRUE(succeeded(lowerToNvvm(*module, target)));
    EXPECT_TRUE(succeeded(verify(*module)));
    std::string ptx = emitPtx(&module->getBody()->front(), target).value_or("");
    llvm::Expected<Cubin> cubin = assemble(ptx, target);
    if (!cubin) {
      ADD_FAILURE() << toString(cubin.takeError()) << ptx;
      return ptx;
    }
    EXPECT_GT(cubin->resources["kernel"].registers, 0);
    EXPECT_EQ(cubin->resources["kernel"].stackBytes, 0);
    return ptx;
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  OpBuilder builder{&context};
  Emitter e{builder, builder.getUnknownLoc()};
  OwningOpRef<ModuleOp> module;
  Ptr global, shared;
  Vals words;
  int64_t kept = 0;
};

TEST_F(Instructions, ThreadsAndBits) {
  keep({shuffleXor(e, words[0], 4), shuffleFrom(e, e.asF32(words[1]), 3),
        countOnes(e, ballot(e, words[2] > getBlockIndex(e))),
        permuteBytes(e, words[0], words[1], words[3]),
        funnelShift(e, words[0], words[1], words[2]), keepInRegister(e, 234),
        dotBytes(e, words[0], Signedness::Unsigned, words[1],
                 Signedness::Signed, 0),
        getHighHalf(e, words[2])});
  syncWarp(e);
  syncBlock(e);
  syncThreads(e, 1, 64);
  std::string ptx = compile("sm_80");
  for (const char *text :
       {"shfl.sync.bfly.b32", "shfl.sync.idx.b32", "vote.sync.ballot.b32",
        "popc.b32", "prmt.b32", "shf.r.wrap.b32", "%tid.y", "dp4a.u32.s32",
        "dp2a.lo.u32.u32", "bar.warp.sync"})
    EXPECT_THAT(ptx, HasSubstr(text));
  EXPECT_THAT(ptx, ContainsRegex("barrier.sync\\s+1, 64;"));
}

TEST_F(Instructions, FragmentsStayInWords) {
  for (size_t count : {1, 2}) {
    ArrayRef<Val> a = ArrayRef(words).take_front(2 * count);
    ArrayRef<Val> b = ArrayRef(words).take_back(count);
    keep(multiplyFragments(e, MmaInput::S8, a, b, Vals(4, 0)));
    for (MmaInput input : {MmaInput::F16, MmaInput::BF16})
      keep(multiplyFragments(e, input, a, b, Vals(4, e.f32(0))));
  }
  std::string ptx = compile("sm_80");
  for (const char *text :
       {"m16n8k16.row.col.s32.s8.s8.s32", "m16n8k32.row.col.s32.s8.s8.s32",
        "m16n8k8.row.col.f32.f16.f16.f32", "m16n8k16.row.col.f32.f16.f16.f32",
        "m16n8k8.row.col.f32.bf16.bf16.f32",
        "m16n8k16.row.col.f32.bf16.bf16.f32"})
    EXPECT_THAT(ptx, HasSubstr(text));
  EXPECT_THAT(ptx, Not(ContainsRegex("prmt|bfe|%rs[0-9]")));
}

TEST_F(Instructions, HalvesStayInPairs) {
  Vals loaded = loadMatrices(e, shared + 16, 4);
  Val floats = e.makeVector({e.asF32(words[0]), e.asF32(words[1])});
  for (Type half : {builder.getF16Type(), builder.getBF16Type()}) {
    Type pair = VectorType::get(2, half);
    keep((e.bitcast(loaded[0], pair) - e.bitcast(loaded[3], pair)) *
         e.convert(floats, pair));
  }
  std::string ptx = compile("sm_90");
  for (const char *text :
       {"ldmatrix.sync.aligned.m8n8.x4", "sub.rn.f16x2", "mul.rn.bf16x2",
        "cvt.rn.f16x2.f32", "cvt.rn.bf16x2.f32"})
    EXPECT_THAT(ptx, HasSubstr(text)) << ptx;
}

TEST_F(Instructions, AsyncCopies) {
  initBarrier(e, shared, 32);
  copyAsync(e, shared + 16, global + 64, 16);
  copyAsync(e, shared + 32, global + 128, 4, words[0]);
  arriveAfterCopies(e, shared);
  waitForCopies(e);
  arrive(e, shared);
  waitForPhase(e, shared, words[1]);
  keep(e.load(builder.getI32Type(), shared + 48, 4));
  std::string ptx = compile("sm_80");
  for (const char *text :
       {"mbarrier.init", "cp.async.cg.shared.global",
        "cp.async.ca.shared.global", "cp.async.mbarrier.arrive.noinc",
        "cp.async.wait_group", "mbarrier.test_wait.parity"})
    EXPECT_THAT(ptx, HasSubstr(text));
  EXPECT_THAT(ptx, ContainsRegex("ld.shared.b32\\s+%r[0-9]+, .%r[0-9]+\\+48."));
}

TEST_F(Instructions, BulkCopies) {
  releaseSuccessor(e);
  fenceAsyncProxy(e);
  arriveExpecting(e, shared, 64);

  copyBulk(e, shared + 16, global, 32, shared, /*readOnce=*/true);
  copyBulk(e, shared + 48, global, 32, shared, /*readOnce=*/false);
  keep({e.toI32(electLane(e)), e.toI32(testPhase(e, shared, 1))});
  waitForPhase(e, shared, 0);
  waitForPredecessor(e);
  std::string ptx = compile("sm_90");
  for (const char *text :
       {"griddepcontrol.launch_dependents", "fence.proxy.async.shared::cta",
        "mbarrier.arrive.expect_tx", "bytes.L2::cache_hint", "elect.sync",
        "mbarrier.test_wait.parity", "mbarrier.try_wait.parity",
        "griddepcontrol.wait"})
    EXPECT_THAT(ptx, HasSubstr(text));
  EXPECT_THAT(ptx, Not(HasSubstr("cvta")));
}

TEST_F(Instructions, WarpgroupProducts) {
  setRegisterLimit(e, 232, /*raises=*/true);
  Val descriptor = describeTile(e, {shared.buffer}, 16);
  Vals sums = e.loop(0, words[0], 1, Vals(8, e.f32(0)),
                     [&](Val step, ArrayRef<Val> carried) {
                       fenceAsyncProducts(e);
                       Vals next = multiplyAsync(e, MmaInput::BF16, words,
                                                 descriptor, carried, step > 0);
                       commitAsyncProducts(e);
                       return waitForAsyncProducts(e, 1, next);
                     });
  keep(waitForAsyncProducts(e, 0, sums));
  std::string ptx = compile("sm_90a");
  for (const char *text :
       {"wgmma.fence", "wgmma.mma_async.sync.aligned.m64n16k16.f32.bf16.bf16",
        "wgmma.commit_group", "wgmma.wait_group.sync.aligned 1;", "nounroll",
        "setmaxnreg.inc"})
    EXPECT_THAT(ptx, HasSubstr(text));
}

TEST_F(Instructions, NarrowStoresReadNarrowRegisters) {
  Val bits = e.asI32(e.asF32(words[0]) + e.asF32(words[1]));
  e.store(e.convert(bits, builder.getI8Type()), global, 1);
  e.store(e.convert(bits, builder.getI16Type()), shared, 2);
  std::string ptx = compile("sm_90");
  EXPECT_THAT(ptx, ContainsRegex("st.global.b8\\s+[^,]*, %rs"));
  EXPECT_THAT(ptx, ContainsRegex("st.shared.b16\\s+[^,]*, %rs"));
}

// A program that links the compiler may use LLVM for its own ends.
TEST_F(Instructions, SetsNoFlagOfTheProcess) {
  keep(words);
  compile("sm_90");
  for (const auto &[name, option] : llvm::cl::getRegisteredOptions())
    EXPECT_EQ(option->getNumOccurrences(), 0) << name.str();
}

TEST_F(Instructions, NarrowFloats) {
  keep({convertE4M3Pair(e, words[0]), convertE2M1Pair(e, words[1])});
  std::string ptx = compile("sm_120a");
  EXPECT_THAT(ptx, HasSubstr("cvt.rn.f16x2.e4m3x2"));
  EXPECT_THAT(ptx, HasSubstr("cvt.rn.f16x2.e2m1x2"));
}

} // namespace
