// RUN: quant-opt %s --bquant-expand-matmuls --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @bias
// CHECK: %[[W:.*]] = bquant.dequantize %arg0 : {{.*}} to tensor<64x256xf32>
// CHECK: %[[SUMS:.*]] = linalg.generic {{.*}}"reduction"]} ins(%arg1, %[[W]] {{.*}} tensor<2x64xf32>) {{.*}}bquant.max_columns = 4
// CHECK: linalg.generic {{.*}} ins(%[[SUMS]], %arg2 : tensor<2x64xf32>, tensor<64xf32>)
// CHECK: arith.addf
// CHECK-NEXT: arith.truncf {{.*}} : f32 to f16
func.func @bias(%w: !bquant.tensor<64x256, q4_K>, %x: tensor<2x256xf16>, %b: tensor<64xf32>) -> tensor<2x64xf16> {
  %y = bquant.matmul %w, %x bias(%b : tensor<64xf32>) {bquant.max_columns = 4}
      : !bquant.tensor<64x256, q4_K>, tensor<2x256xf16> -> tensor<2x64xf16>
  return %y : tensor<2x64xf16>
}

// CHECK-LABEL: func @experts
// CHECK: %[[CHOSEN:.*]] = bquant.gather %{{.*}} ids(%arg2 : tensor<1x2xi32>) : tensor<8x64x32xf32> to tensor<1x2x64x32xf32>
// CHECK: "reduction"]} ins(%arg1, %[[CHOSEN]]
func.func @experts(%w: !bquant.tensor<8x64x32, q4_0>, %x: tensor<1x32xf32>, %ids: tensor<1x2xi32>) -> tensor<1x2x64xf32> {
  %y = bquant.matmul %w, %x ids(%ids : tensor<1x2xi32>)
      : !bquant.tensor<8x64x32, q4_0>, tensor<1x32xf32> -> tensor<1x2x64xf32>
  return %y : tensor<1x2x64xf32>
}

// CHECK-LABEL: func @softmax
// CHECK-NOT: linalg.softmax
// CHECK: math.exp
// CHECK: arith.divf
func.func @softmax(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<2x8xf32>) outs(%x : tensor<2x8xf32>) -> tensor<2x8xf32>
  return %y : tensor<2x8xf32>
}

// -----

func.func @depths(%w: !bquant.tensor<64x256, q4_K>, %x: tensor<2x128xf32>) -> tensor<2x64xf32> {
  // expected-error @below {{256}}
  %y = bquant.matmul %w, %x : !bquant.tensor<64x256, q4_K>, tensor<2x128xf32> -> tensor<2x64xf32>
  return %y : tensor<2x64xf32>
}
