// RUN: quant-opt %s --bquant-normalize-contractions --split-input-file --verify-diagnostics | FileCheck %s

!w = !bquant.tensor<64x256, q4_K>

// The transpose and the narrow type go, and the schedule stays.
// CHECK-LABEL: func @linear
// CHECK: %[[W:.*]] = bquant.dequantize %arg0 : {{.*}} to tensor<64x256xf32>
// CHECK-NOT: linalg.transpose
// CHECK: %[[Y:.*]] = linalg.generic {{.*}}"reduction"]} ins(%arg1, %[[W]] {{.*}}warps = 4
// CHECK: return %[[Y]]
func.func @linear(%w: !w, %x: tensor<2x256xbf16>) -> tensor<2x64xf32> {
  %d = bquant.dequantize %w : !w to tensor<64x256xbf16>
  %e = tensor.empty() : tensor<256x64xbf16>
  %t = linalg.transpose ins(%d : tensor<64x256xbf16>) outs(%e : tensor<256x64xbf16>) permutation = [1, 0]
  %zeros = arith.constant dense<0.0> : tensor<2x64xf32>
  %y = linalg.matmul {bquant.schedule = #bquant.schedule<warps = 4>}
      ins(%x, %t : tensor<2x256xbf16>, tensor<256x64xbf16>) outs(%zeros : tensor<2x64xf32>) -> tensor<2x64xf32>
  return %y : tensor<2x64xf32>
}

// The accumulator is added to f32 sums, which are then rounded once.
// CHECK-LABEL: func @accumulator
// CHECK: bquant.bitcast %arg0 : tensor<64x256xf16> to !bquant.tensor<64x256, f16>
// CHECK: "reduction"]} {{.*}} outs(%{{.*}} : tensor<1x64xf32>)
// CHECK: linalg.generic {{.*}} outs(%arg2 : tensor<64xf16>)
// CHECK: arith.addf {{.*}} : f32
// CHECK-NEXT: arith.truncf
func.func @accumulator(%w: tensor<64x256xf16>, %x: tensor<256xf16>, %r: tensor<64xf16>) -> tensor<64xf16> {
  %y = linalg.matvec ins(%w, %x : tensor<64x256xf16>, tensor<256xf16>) outs(%r : tensor<64xf16>) -> tensor<64xf16>
  return %y : tensor<64xf16>
}

// CHECK-LABEL: func @across_the_blocks
// CHECK-NEXT: bquant.dequantize
// CHECK-NEXT: linalg.vecmat
func.func @across_the_blocks(%w: !w, %x: tensor<64xf32>, %r: tensor<256xf32>) -> tensor<256xf32> {
  %d = bquant.dequantize %w : !w to tensor<64x256xf32>
  %y = linalg.vecmat ins(%x, %d : tensor<64xf32>, tensor<64x256xf32>) outs(%r : tensor<256xf32>) -> tensor<256xf32>
  return %y : tensor<256xf32>
}

// CHECK-LABEL: func @integers
// CHECK-NEXT: linalg.matvec
func.func @integers(%w: tensor<64x256xi8>, %x: tensor<256xi8>, %r: tensor<64xi32>) -> tensor<64xi32> {
  %y = linalg.matvec ins(%w, %x : tensor<64x256xi8>, tensor<256xi8>) outs(%r : tensor<64xi32>) -> tensor<64xi32>
  return %y : tensor<64xi32>
}
