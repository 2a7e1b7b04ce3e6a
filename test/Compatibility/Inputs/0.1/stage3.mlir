#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1) -> (d1)>
module attributes {bquant.target = "sm_90"} {
  func.func @layer(%arg0: !bquant.tensor<32x128, q8_0> {bquant.dims = ["M", "K"]}, %arg1: tensor<?x128xf32> {bquant.dims = ["N", "K"]}, %arg2: tensor<32xf32>) -> tensor<?x32xf32> {
    %0 = bquant.quantize %arg1 : tensor<?x128xf32> to !bquant.tensor<?x128, q8>
    %1 = bquant.dequantize %arg0 : !bquant.tensor<32x128, q8_0> to tensor<32x128xf32>
    %2 = bquant.dequantize %0 : !bquant.tensor<?x128, q8> to tensor<?x128xf32>
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %2, %c0 : tensor<?x128xf32>
    %3 = tensor.empty(%dim) : tensor<?x32xf32>
    %cst = arith.constant 0.000000e+00 : f32
    %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<?x32xf32>) -> tensor<?x32xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"]} ins(%2, %1 : tensor<?x128xf32>, tensor<32x128xf32>) outs(%4 : tensor<?x32xf32>) attrs =  {bquant.schedule = #bquant.schedule<engine = dp4a, copy = bulk, packing = fused, overlap = none, tile_rows = 8, tile_columns = 1, tile_depth = 128, warps = 1, depth_warps = 1, depth_lanes = 4, segment_lanes = 1, copy_warps = 1, slice = 32, table_copies = 1, stages = 2, lookahead = 2, start_lookahead = 2, blocks_per_sm = 1, split_depth = 1>} {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %7 = arith.mulf %in, %in_0 : f32
      %8 = arith.addf %out, %7 : f32
      linalg.yield %8 : f32
    } -> tensor<?x32xf32>
    %6 = linalg.generic {indexing_maps = [#map3, #map4, #map3], iterator_types = ["parallel", "parallel"]} ins(%5, %arg2 : tensor<?x32xf32>, tensor<32xf32>) outs(%3 : tensor<?x32xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %7 = arith.addf %in, %in_0 : f32
      linalg.yield %7 : f32
    } -> tensor<?x32xf32>
    return %6 : tensor<?x32xf32>
  }
}

