// Products in most of the syntax that release 0.1 has.

#three_bits = #bquant.format<name = "three_bits", block = 32, group = 16,
  plane low = 8 bytes, plane rest = 10 bytes,
  table levels = dense<[-9, -5, -2, 0, 1, 3, 6, 11]> : tensor<8xi8>,
  scale(g) = f16(rest, byte 0) * u8(rest, byte 2 + g),
  offset(g) = bf16(rest, byte 4),
  code(i) = levels[concat(u2(low, bit 2 * i), u1(rest, byte 6, bit i))]>
#tiles = #bquant.layout<tile = 2 x 4, order(row, col) = 2 * col + row>

func.func @own_format(%w: !bquant.tensor<10x128, #three_bits, rest = #tiles>, %x: tensor<3x128xf32>) -> tensor<3x10xf32> {
  %y = bquant.matmul %w, %x {} : !bquant.tensor<10x128, #three_bits, rest = #tiles>, tensor<3x128xf32> -> tensor<3x10xf32>
  return %y : tensor<3x10xf32>
}

func.func @views(%w: !bquant.tensor<2x20x256, q4_K> {bquant.strides = strided<[4096, 160]>, bquant.name = "w"}, %x: tensor<4x2x256xf32>) -> tensor<4x2x20xf32> {
  %q = bquant.quantize %x : tensor<4x2x256xf32> to !bquant.tensor<4x2x256, q8>
  %y = bquant.matmul %w, %q {bquant.batch_invariant} : !bquant.tensor<2x20x256, q4_K>, !bquant.tensor<4x2x256, q8> -> tensor<4x2x20xf32>
  return %y : tensor<4x2x20xf32>
}

func.func @experts(%w: !bquant.tensor<3x20x64, mxfp4, scales = swizzle_128x4>, %x: tensor<2x64xbf16>, %ids: tensor<2x2xi32>, %weight_scale: tensor<3xf32>, %bias: tensor<3x20xbf16>, %mix: tensor<2x2xf32>) -> tensor<2x20xbf16> {
  %y = bquant.matmul %w, %x ids(%ids : tensor<2x2xi32>) weight_scale(%weight_scale : tensor<3xf32>) bias(%bias : tensor<3x20xbf16>) mix(%mix : tensor<2x2xf32>) {bquant.schedule = #bquant.schedule<engine = mma_half, stages = 2>, bquant.max_columns = 4} : !bquant.tensor<3x20x64, mxfp4, scales = swizzle_128x4>, tensor<2x64xbf16> -> tensor<2x20xbf16>
  return %y : tensor<2x20xbf16>
}

!plain = !bquant.tensor<4x64, nvfp4>
!swizzled = !bquant.tensor<4x64, nvfp4, scales = swizzle_128x4>
!odd = !bquant.tensor<2x64, nvfp4, scales = swizzle_128x4>

func.func @conversions(%x: tensor<4x64xf16>, %t: tensor<f32>) -> tensor<2x64xf32> {
  %q = bquant.quantize %x scale(%t : tensor<f32>) : tensor<4x64xf16> to !plain
  %r = bquant.relayout %q : !plain to !swizzled
  %s = bquant.slice %r from 1 step 2 : !swizzled to !odd
  %y = bquant.dequantize %s scale(%t : tensor<f32>) : !odd to tensor<2x64xf32>
  return %y : tensor<2x64xf32>
}
