//===- BlockScaledTest.cpp - FP4 layouts against CuTe ---------------------===//
//
// The simulator runs operands that CuTe laid out, and the compiler's layouts
// are compared with CuTe's directly.
//
//===----------------------------------------------------------------------===//

#include "CuTe.h"
#include "bquant/Schedule/PackedLayout.h"
#include "bquant/Schedule/PlaneTile.h"

#include "bquant/Pipeline/Compiler.h"
#include "bquant/Sim/Simulator.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

using namespace bquant;
using llvm::formatv;
using llvm::seq;
using testing::HasSubstr;

namespace {

/// Rows of 64 codes and four scales, whose products are exact in f32.
struct Matrix {
  Matrix(int rows, bool isE8M0, unsigned seed)
      : codes(rows), scales(rows), isE8M0(isE8M0) {
    std::mt19937 random(seed);
    for (int row : seq(rows)) {
      for (uint8_t &code : codes[row])
        code = random() % 16;
      for (uint8_t &scale : scales[row])
        scale = isE8M0 ? 125 + random() % 5 : 0x38 + random() % 16;
    }
  }

  double get(int row, int k, int firstByte) const {
    constexpr std::array kMagnitudes = {0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0};
    int code = codes[row][k],
        scale = scales[row][isE8M0 ? firstByte + k / 32 : k / 16];
    return (code & 8 ? -1 : 1) * kMagnitudes[code & 7] *
           (isE8M0 ? std::ldexp(1, scale - 127)
                   : std::ldexp(8 + scale % 8, scale / 8 - 10));
  }

  std::vector<std::array<uint8_t, 64>> codes;
  std::vector<std::array<uint8_t, 4>> scales;
  bool isE8M0;
};

/// Whether the scales are e8m0, and the first of them that is used.
struct BlockScaled : testing::TestWithParam<std::pair<bool, int>> {
  float multiply(int row, int column) const {
    double sum = 0;
    for (int k : seq(64))
      sum += a.get(row, k, firstByte) * b.get(column, k, firstByte);
    return static_cast<float>(sum);
  }

  bool isE8M0 = GetParam().first;
  int firstByte = GetParam().second;
  Matrix a{128, isE8M0, 1}, b{8, isE8M0, 2};
};

} // namespace

INSTANTIATE_TEST_SUITE_P(Scales, BlockScaled,
                         testing::Values(std::pair(false, 0),
                                         std::pair(true, 0),
                                         std::pair(true, 2)));

/// Runs `body` with `%t` the thread and `%data` the address of `memory`.
static void simulate(const std::string &target, const std::string &body,
                     uint32_t threads, std::vector<uint32_t> &memory) {
  std::string error, ptx = ".version 8.8\n.target " + target + R"(
    .address_size 64
    .extern .shared .align 128 .b8 tiles[];
    .visible .entry k(.param .u64 data) {
      .reg .b32 %t, %r<16>; .reg .b64 %data, %own, %d<4>; .reg .pred %p;
      mov.u32 %t, %tid.x;
      ld.param.u64 %data, [data];
  )" + body + "ret; }";
  std::unique_ptr<sim::Module> module = sim::Module::load(ptx, error);
  ASSERT_TRUE(module) << error;
  EXPECT_EQ(module->launch({"k",
                            1,
                            threads,
                            16 << 10,
                            {reinterpret_cast<uint64_t>(memory.data())},
                            {{"data", memory.data(), 4 * memory.size()}}}),
            std::nullopt);
}

TEST_P(BlockScaled, SimulatedWarpTakesCuTesFragments) {
  std::vector<uint32_t> words(size_t{32} * 8);
  for (int lane : seq(32)) {
    uint32_t *own = &words[size_t{8} * lane];
    for (int value : seq(48)) {
      auto [line, k] = value < 32 ? oracle::locateInA(lane, value)
                                  : oracle::locateInB(lane, value - 32);
      own[value / 8] |= uint32_t{(value < 32 ? a : b).codes[line][k]}
                        << value % 8 * 4;
    }
    own[6] = std::bit_cast<uint32_t>(a.scales[oracle::getScaledRow(lane)]);
    own[7] = std::bit_cast<uint32_t>(b.scales[oracle::getScaledColumn(lane)]);
  }
  simulate("sm_120a",
           formatv(R"(
      mad.wide.u32 %own, %t, 32, %data;
      ld.global.v4.b32 {{%r0, %r1, %r2, %r3}, [%own];
      ld.global.v4.b32 {{%r4, %r5, %r6, %r7}, [%own + 16];
      mov.b32 %r8, 0;
      mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::{0}.f32.e2m1.e2m1.f32.{1}
        {{%r9, %r10, %r11, %r12}, {{%r0, %r1, %r2, %r3}, {{%r4, %r5}, {{%r8, %r8, %r8, %r8}, %r6, {{{2}, 0}, %r7, {{{2}, 0};
      st.global.v4.b32 [%own], {{%r9, %r10, %r11, %r12};
  )",
                   isE8M0 ? "2X" : "4X", isE8M0 ? "ue8m0" : "ue4m3", firstByte),
           32, words);
  for (int lane : seq(32))
    for (int value : seq(4)) {
      auto [row, column] = oracle::locateInC(lane, value);
      ASSERT_EQ(std::bit_cast<float>(words[8 * lane + value]),
                multiply(row, column));
    }
}

TEST_P(BlockScaled, SimulatedTensorCoreTakesCuTesTiles) {
  // Two tiles of 4096 bytes, then their atoms. Each thread copies 128 bytes,
  // and overwrites them with its lane of tensor memory.
  std::vector<uint32_t> words(size_t{128} * 32);
  auto *bytes = reinterpret_cast<uint8_t *>(words.data());
  for (auto [index, matrix] : llvm::enumerate(std::array{a, b}))
    for (int row : seq<int>(matrix.codes.size()))
      for (int k : seq(64)) {
        bytes[4096 * index + oracle::locateInTile(row, k / 2)] |=
            matrix.codes[row][k] << k % 2 * 4;
        bytes[8192 + 512 * index + oracle::locateInAtom(row, k / 16)] =
            matrix.scales[row][k / 16];
      }
  std::string copies;
  for (int byte = 0; byte < 128; byte += 16)
    copies += formatv(
        "cp.async.cg.shared.global [%r1 + {0}], [%own + {0}], 16;\n", byte);
  simulate("sm_100a",
           formatv(R"(
      mov.u32 %r0, tiles;
      mad.lo.u32 %r1, %t, 128, %r0;
      mad.wide.u32 %own, %t, 128, %data;
      setp.ge.u32 %p, %t, 96;
      @%p bra COPIED;
      {0}
      cp.async.wait_all;
      fence.proxy.async.shared::cta;
    COPIED:
      @%p tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%r0 + 16000], 32;
      setp.eq.u32 %p, %t, 0;
      @%p mbarrier.init.shared.b64 [%r0 + 16008], 1;
      bar.sync 0;
      ld.shared.b32 %r2, [%r0 + 16000];
      shr.u32 %r3, %r0, 4;
      cvt.u64.u32 %d3, %r3;
      add.u64 %d0, %d3, {3};
      add.u64 %d1, %d3, {4};
      @%p tcgen05.cp.cta_group::1.32x128b.warpx4 [%r2 + 8], %d0;
      @%p tcgen05.cp.cta_group::1.32x128b.warpx4 [%r2 + 12], %d1;
      add.u64 %d0, %d3, {1};
      add.u64 %d1, %d3, {2};
      @%p tcgen05.mma.cta_group::1.kind::mxf4nvf4.block_scale.block{5} [%r2], %d0, %d1, {6}, [%r2 + 8], [%r2 + 12], 0;
      @%p tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%r0 + 16008];
    WAIT:
      mbarrier.try_wait.parity.shared.b64 %p, [%r0 + 16008], 0;
      @!%p bra WAIT;
      tcgen05.fence::after_thread_sync;
      and.b32 %r3, %t, 96;
      mad.lo.u32 %r3, %r3, 65536, %r2;
      tcgen05.ld.sync.aligned.32x32b.x8.b32 {{%r4, %r5, %r6, %r7, %r8, %r9, %r10, %r11}, [%r3];
      tcgen05.ld.sync.aligned.32x32b.x4.b32 {{%r12, %r13, %r14, %r15}, [%r3 + 8];
      tcgen05.wait::ld.sync.aligned;
      st.global.v4.b32 [%own], {{%r4, %r5, %r6, %r7};
      st.global.v4.b32 [%own + 16], {{%r8, %r9, %r10, %r11};
      st.global.v4.b32 [%own + 32], {{%r12, %r13, %r14, %r15};
      tcgen05.fence::before_thread_sync;
      bar.sync 0;
      tcgen05.fence::after_thread_sync;
      setp.ge.u32 %p, %t, 96;
      @%p tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r2, 32;
  )",
                   copies, oracle::describeTile(0), oracle::describeTile(4096),
                   oracle::describeTile(8192), oracle::describeTile(8704),
                   isE8M0 ? 32 : 16,
                   oracle::describeProduct(isE8M0, firstByte)),
           128, words);
  for (int row : seq(128)) {
    for (int column : seq(8))
      ASSERT_EQ(std::bit_cast<float>(words[32 * row + column]),
                multiply(row, column));
    for (int i : seq(16)) {
      auto [lane, byte] = oracle::locateInTensorMemory(row, i % 4, i / 4);
      ASSERT_EQ(bytes[128 * lane + 32 + byte], a.scales[row][i % 4]);
    }
  }
}

TEST_P(BlockScaled, CompilerWritesCuTesDescriptors) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  mlir::MLIRContext context(registry);
  auto module = mlir::parseSourceString<mlir::ModuleOp>(
      formatv(R"(
      !w = !bquant.tensor<128x256, {0}>
      !x = !bquant.tensor<8x256, {0}>
      func.func @f(%w: !w, %x: !x) -> tensor<8x128xf32> {{
        %y = bquant.matmul %w, %x : !w, !x -> tensor<8x128xf32>
        return %y : tensor<8x128xf32>
      })",
              isE8M0 ? "mxfp4" : "nvfp4")
          .str(),
      &context);
  ASSERT_TRUE(module);
  std::string ptx =
      compileForGpu(*module, {.target = "sm_100a"}).value_or(Program()).ptx;
  EXPECT_THAT(
      ptx,
      HasSubstr(
          formatv(", {0};", oracle::describeProduct(isE8M0, firstByte)).str()));
  EXPECT_THAT(ptx, HasSubstr(formatv(", {0};", oracle::describeTile(0)).str()));
}

TEST(Stage, IsLaidOutAsInCuTe) {
  PlaneTile codes{.arrangement = PlaneTile::Arrangement::Cores},
      scales{.arrangement = PlaneTile::Arrangement::Atoms};
  PackedLayout packed{.operand = OperandType::E2M1,
                      .columns = 128,
                      .span = 128,
                      .hasScaleAtoms = true};
  for (int64_t row : seq(128)) {
    for (int64_t byte : seq(64)) {
      ASSERT_EQ(codes.getOffset(row, byte).getConstant(),
                oracle::locateInTile(row, byte));
      ASSERT_EQ(packed.getOperandOffset(2 * byte, row, 0).getConstant(),
                oracle::locateInTile(row, byte));
    }
    for (int64_t scale : seq(16))
      ASSERT_EQ(scales.getOffset(row, scale).getConstant(),
                oracle::locateInAtom(row, scale));
    ASSERT_EQ(packed.getScalesOffset(row).getConstant(),
              packed.getOperandBytes() + oracle::locateInAtom(row, 0));
  }
}
