// RUN: quant-opt %s --bquant-specialize-shapes=shape=K=256 --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @product(%{{.*}}: !bquant.tensor<64x256, q4_0> {{.*}}, %{{.*}}: tensor<?x256xf32>
// CHECK: bquant.matmul {{.*}} : !bquant.tensor<64x256, q4_0>, tensor<?x256xf32> -> tensor<?x64xf32>
func.func @product(%w: !bquant.tensor<64x?, q4_0> {bquant.dims = ["", "K"]},
                   %x: tensor<?x?xf32> {bquant.dims = ["N", "K"]}) -> tensor<?x64xf32> {
  %y = bquant.matmul %w, %x : !bquant.tensor<64x?, q4_0>, tensor<?x?xf32> -> tensor<?x64xf32>
  return %y : tensor<?x64xf32>
}

// CHECK-LABEL: func @other_op({{.*}}) -> tensor<256xf32>
// CHECK: %[[OLD:.*]] = tensor.cast %{{.*}} : tensor<256xf32> to tensor<?xf32>
// CHECK: math.exp %[[OLD]]
func.func @other_op(%x: tensor<?xf32> {bquant.dims = ["K"]}) -> tensor<?xf32> {
  %y = math.exp %x : tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// expected-error @below {{size K is 128, and cannot become 256}}
func.func @static(%x: tensor<128xf32> {bquant.dims = ["K"]}) -> tensor<128xf32> {
  return %x : tensor<128xf32>
}

// -----

// expected-error @below {{no argument has a size called 'K'; bquant.dims names N}}
module {
  func.func @unnamed(%x: tensor<?xf32> {bquant.dims = ["N"]}) -> tensor<?xf32> {
    return %x : tensor<?xf32>
  }
}
