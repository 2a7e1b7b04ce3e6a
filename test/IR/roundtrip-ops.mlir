// RUN: quant-opt %s | quant-opt | FileCheck %s
// RUN: quant-opt %s --mlir-print-op-generic | quant-opt | FileCheck %s
// RUN: quant-opt %s --emit-bytecode | quant-opt | FileCheck %s

// CHECK-LABEL: @batched
// CHECK-SAME: !bquant.tensor<2x?x8x256, q4_K> {bquant.dims = ["", "H", "M", "K"], bquant.name = "w", bquant.strides = strided<[?, ?, 160]>, bquant.tensor = "blk.0"}
// CHECK: bquant.matmul %arg0, %arg1 : !bquant.tensor<2x?x8x256, q4_K>, tensor<4x?x?x256xf16> -> tensor<4x?x?x8xf32>
func.func @batched(
    %w: !bquant.tensor<2x?x8x256, q4_K> {bquant.dims = ["", "H", "M", "K"], bquant.name = "w",
        bquant.strides = strided<[?, ?, 160]>, bquant.tensor = "blk.0"},
    %x: tensor<4x?x?x256xf16>) -> tensor<4x?x?x8xf32> {
  %y = bquant.matmul %w, %x
      : !bquant.tensor<2x?x8x256, q4_K>, tensor<4x?x?x256xf16> -> tensor<4x?x?x8xf32>
  return %y : tensor<4x?x?x8xf32>
}

// CHECK-LABEL: @experts
// CHECK-SAME: bquant.tensor = {codes = "up_blocks", scales = "up_scales"}
// CHECK: %[[W:.*]] = bquant.slice %arg0 from 1 step 2 : !bquant.tensor<4x16x32, mxfp4> to !bquant.tensor<4x8x32, mxfp4>
// CHECK: %[[Q:.*]] = bquant.quantize %arg1 scale(%arg3 : tensor<f32>) : tensor<?x32xbf16> to !bquant.tensor<?x32, nvfp4>
// CHECK: bquant.matmul %[[W]], %[[Q]] ids(%arg2 : tensor<?x2xi32>) weight_scale(%arg3 : tensor<f32>) input_scale(%arg3 : tensor<f32>) bias(%arg4 : tensor<4x8xbf16>) mix(%arg5 : tensor<?x2xf32>)
func.func @experts(
    %both: !bquant.tensor<4x16x32, mxfp4> {bquant.tensor = {codes = "up_blocks", scales = "up_scales"}},
    %x: tensor<?x32xbf16>, %ids: tensor<?x2xi32>, %t: tensor<f32>, %bias: tensor<4x8xbf16>,
    %mix: tensor<?x2xf32>) -> tensor<?x8xbf16> {
  %w = bquant.slice %both from 1 step 2
      : !bquant.tensor<4x16x32, mxfp4> to !bquant.tensor<4x8x32, mxfp4>
  %q = bquant.quantize %x scale(%t : tensor<f32>) : tensor<?x32xbf16> to !bquant.tensor<?x32, nvfp4>
  %y = bquant.matmul %w, %q mix(%mix : tensor<?x2xf32>) bias(%bias : tensor<4x8xbf16>)
      input_scale(%t : tensor<f32>) weight_scale(%t : tensor<f32>) ids(%ids : tensor<?x2xi32>)
      : !bquant.tensor<4x8x32, mxfp4>, !bquant.tensor<?x32, nvfp4> -> tensor<?x8xbf16>
  return %y : tensor<?x8xbf16>
}

// CHECK-LABEL: @embeddings
// CHECK: %[[R:.*]] = bquant.relayout %arg0 : !bquant.tensor<9x?, nvfp4, scales = swizzle_128x4> to !bquant.tensor<9x?, nvfp4>
// CHECK: bquant.dequantize %[[R]] scale(%arg2 : tensor<9xf32>) rows(%arg1 : tensor<?xi32>) : !bquant.tensor<9x?, nvfp4> to tensor<?x?xf16>
func.func @embeddings(%w: !bquant.tensor<9x?, nvfp4, scales = swizzle_128x4>, %rows: tensor<?xi32>,
                      %scale: tensor<9xf32>) -> tensor<?x?xf16> {
  %plain = bquant.relayout %w : !bquant.tensor<9x?, nvfp4, scales = swizzle_128x4>
      to !bquant.tensor<9x?, nvfp4, scales = row_major>
  %e = bquant.dequantize %plain rows(%rows : tensor<?xi32>) scale(%scale : tensor<9xf32>)
      : !bquant.tensor<9x?, nvfp4> to tensor<?x?xf16>
  return %e : tensor<?x?xf16>
}

// CHECK-LABEL: @dense_views
// CHECK: %[[G:.*]] = bquant.gather %arg0 ids(%arg1 : tensor<2xi32>) : tensor<4x8xf32> to tensor<2x8xf32>
// CHECK: bquant.repeat %[[G]] sizes(%arg2) : tensor<2x8xf32> to tensor<?x8xf32>
func.func @dense_views(%w: tensor<4x8xf32>, %ids: tensor<2xi32>, %n: index) -> tensor<?x8xf32> {
  %chosen = bquant.gather %w ids(%ids : tensor<2xi32>) : tensor<4x8xf32> to tensor<2x8xf32>
  %all = bquant.repeat %chosen sizes(%n) : tensor<2x8xf32> to tensor<?x8xf32>
  return %all : tensor<?x8xf32>
}
