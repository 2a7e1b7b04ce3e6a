module {
  func.func @layer(%arg0: !bquant.tensor<32x128, q8_0> {bquant.dims = ["M", "K"]}, %arg1: tensor<?x128xf32> {bquant.dims = ["N", "K"]}, %arg2: tensor<32xf32>) -> tensor<?x32xf32> {
    %0 = bquant.quantize %arg1 : tensor<?x128xf32> to !bquant.tensor<?x128, q8>
    %1 = bquant.matmul %arg0, %0 bias(%arg2 : tensor<32xf32>) {bquant.schedule = #bquant.schedule<engine = dp4a, packing = fused, tile_columns = 1, warps = 1, copy_warps = 1, slice = 32, stages = 2>} : !bquant.tensor<32x128, q8_0>, !bquant.tensor<?x128, q8> -> tensor<?x32xf32>
    return %1 : tensor<?x32xf32>
  }
}

