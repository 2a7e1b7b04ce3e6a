// Between them, these have each kind of kernel, and on some target each engine.

func.func @decode(%w: !bquant.tensor<64x256, q4_K>, %x: tensor<?x256xf32>, %r: tensor<?x64xf32>)
    -> tensor<?x64xf32> {
  %q = bquant.quantize %x : tensor<?x256xf32> to !bquant.tensor<?x256, q8>
  %y = bquant.matmul %w, %q {bquant.max_columns = 8}
      : !bquant.tensor<64x256, q4_K>, !bquant.tensor<?x256, q8> -> tensor<?x64xf32>
  %z = arith.addf %y, %r : tensor<?x64xf32>
  return %z : tensor<?x64xf32>
}

func.func @split(%w: !bquant.tensor<16x1024, iq2_xxs>, %x: tensor<1x1024xf32>) -> tensor<1x16xf32> {
  %y = bquant.matmul %w, %x {bquant.schedule = #bquant.schedule<split_depth = 2, slice = 32>}
      : !bquant.tensor<16x1024, iq2_xxs>, tensor<1x1024xf32> -> tensor<1x16xf32>
  %z = linalg.softmax dimension(1) ins(%y : tensor<1x16xf32>) outs(%y : tensor<1x16xf32>) -> tensor<1x16xf32>
  return %z : tensor<1x16xf32>
}

func.func @prompt(%w: !bquant.tensor<128x128, q8_0>, %x: tensor<128x128xbf16>) -> tensor<128x128xf32> {
  %y = bquant.matmul %w, %x : !bquant.tensor<128x128, q8_0>, tensor<128x128xbf16> -> tensor<128x128xf32>
  return %y : tensor<128x128xf32>
}

func.func @experts(%w: !bquant.tensor<4x32x64, q4_0>, %x: tensor<16x64xf16>, %ids: tensor<16x2xi32>)
    -> tensor<16x2x32xf32> {
  %y = bquant.matmul %w, %x ids(%ids : tensor<16x2xi32>) {bquant.schedule = #bquant.schedule<tile_columns = 8>}
      : !bquant.tensor<4x32x64, q4_0>, tensor<16x64xf16> -> tensor<16x2x32xf32>
  return %y : tensor<16x2x32xf32>
}

func.func @fp4(%w: !bquant.tensor<128x256, nvfp4>, %x: !bquant.tensor<16x256, nvfp4>) -> tensor<16x128xf32> {
  %y = bquant.matmul %w, %x : !bquant.tensor<128x256, nvfp4>, !bquant.tensor<16x256, nvfp4> -> tensor<16x128xf32>
  return %y : tensor<16x128xf32>
}

#by_columns = #bquant.format<block = 128,
  plane codes = 4 bits per element,
  plane scales = 2 bytes,
  scale(g) = f16(scales, byte 0),
  code(i) = u4(codes, bit 4 * i)>

!by_columns = !bquant.tensor<128x256, #by_columns,
  codes = #bquant.layout<tile = 8 x 1, k_major, order(row, col) = row floordiv 2 + 4 * (row mod 2)>,
  scales = k_major>

func.func @columns(%w: !by_columns, %x: tensor<8x256xbf16>) -> tensor<8x128xf32> {
  %y = bquant.matmul %w, %x {bquant.schedule = #bquant.schedule<tile_rows = 128, warps = 4, depth_warps = 1>}
      : !by_columns, tensor<8x256xbf16> -> tensor<8x128xf32>
  return %y : tensor<8x128xf32>
}
