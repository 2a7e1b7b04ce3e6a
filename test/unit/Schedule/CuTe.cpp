//===- CuTe.cpp - FP4 layouts, as CUTLASS's CuTe has them -----------------===//

#include "CuTe.h"

#include <cute/tensor.hpp>

#include <cute/atom/mma_traits_sm100.hpp>
#include <cute/atom/mma_traits_sm120.hpp>
#include <cutlass/detail/sm100_blockscaled_layout.hpp>

using namespace cute;

using Warp = MMA_Traits<SM120::BLOCKSCALED::SM120_16x8x64_TN_VS<
    float_e2m1_t, float_e2m1_t, float, float_ue4m3_t, 16>>;

static std::pair<int, int> split(int index, int rows) {
  return {index % rows, index / rows};
}

std::pair<int, int> oracle::locateInA(int lane, int value) {
  return split(Warp::ALayout()(lane, value), 16);
}
std::pair<int, int> oracle::locateInB(int lane, int value) {
  return split(Warp::BLayout()(lane, value), 8);
}
std::pair<int, int> oracle::locateInC(int lane, int value) {
  return split(Warp::CLayout()(lane, value), 16);
}
int oracle::getScaledRow(int lane) { return Warp::SFALayout()(lane, 0); }
int oracle::getScaledColumn(int lane) { return Warp::SFBLayout()(lane, 0); }

int oracle::locateInTile(int row, int byte) {
  return tile_to_shape(UMMA::Layout_K_INTER_Atom<uint8_t>(),
                       Shape<_128, _256>())(row, byte);
}

uint64_t oracle::describeTile(uint32_t address) {
  UMMA::SmemDescriptor descriptor;
  descriptor.version_ = 1;
  descriptor.layout_type_ =
      static_cast<uint8_t>(UMMA::LayoutType::SWIZZLE_NONE);
  descriptor.start_address_ = address >> 4;
  descriptor.leading_byte_offset_ = locateInTile(0, 16) >> 4;
  descriptor.stride_byte_offset_ = locateInTile(8, 0) >> 4;
  return descriptor.desc_;
}

int oracle::locateInAtom(int row, int scale) {
  using Atom = cutlass::detail::Sm1xxBlockScaledBasicChunk<16>::SfAtom;
  return tile_to_shape(Atom(), Shape<_128, _256>(), Step<_2, _1>())(row,
                                                                    16 * scale);
}

std::pair<int, int> oracle::locateInTensorMemory(int row, int scale, int copy) {
  using Scales =
      UMMA::tmem_sf_frg<uint8_t, 16, 1, true,
                        UMMA::TmemAllocMode::ScaleFactorDuplicated4by1>;
  auto layout =
      Scales::make(Shape<Shape<_128, Shape<_16, _4>>, _1, _1>()).layout();
  int address = layout(make_coord(make_coord(row, copy), 16 * scale), 0, 0);
  return {address / TMEM::DP<uint8_t>::value,
          address % TMEM::DP<uint8_t>::value};
}

template <typename Scale>
static uint32_t describe(int firstByte) {
  auto descriptor =
      UMMA::make_instr_desc_block_scaled<float_e2m1_t, float_e2m1_t, float,
                                         Scale, 128, 8, UMMA::Major::K,
                                         UMMA::Major::K>();
  descriptor.a_sf_id_ = descriptor.b_sf_id_ = firstByte;
  return descriptor.desc_;
}

uint32_t oracle::describeProduct(bool isE8M0, int firstByte) {
  return isE8M0 ? describe<float_ue8m0_t>(firstByte)
                : describe<float_ue4m3_t>(firstByte);
}
