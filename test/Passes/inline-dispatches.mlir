// RUN: quant-opt %s --bquant-inline-dispatches --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @product
// CHECK: %[[W:.*]] = bquant.dequantize %arg0
// CHECK: %[[Y:.*]] = linalg.generic {{.*}}"reduction"]} ins(%arg1, %[[W]] {{.*}}#bquant.schedule<warps = 4>
// CHECK: return %[[Y]]
func.func @product(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  %y = bquant.product %w {bquant.schedule = #bquant.schedule<warps = 4>} : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  }
  return %y : tensor<1x64xf32>
}

// CHECK-LABEL: func @map
// CHECK-NEXT: %[[Y:.*]] = math.exp %arg0
// CHECK-NEXT: return %[[Y]]
func.func @map(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = bquant.map -> tensor<8xf32> {
    %e = math.exp %x : tensor<8xf32>
    bquant.yield %e : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}

// A dispatch that writes into buffers has no form in linalg.
// CHECK-LABEL: func @buffers
// CHECK-NEXT: bquant.map into
func.func @buffers(%x: tensor<8xf32>, %y: memref<?xi8>) {
  bquant.map into(%y : memref<?xi8>) {
    bquant.yield %x : tensor<8xf32>
  }
  return
}
