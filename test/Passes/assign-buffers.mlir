// RUN: quant-opt %s --bquant-assign-buffers --split-input-file --verify-diagnostics | FileCheck %s

#schedule = #bquant.schedule<max_columns = 4, engine = fma, copy = bulk, packing = streamed,
  overlap = none, tile_rows = 32, tile_columns = 4, tile_depth = 128, warps = 4, depth_warps = 1,
  depth_lanes = 4, segment_lanes = 1, copy_warps = 1, slice = 32, table_copies = 1, stages = 2,
  lookahead = 2, start_lookahead = 2, blocks_per_sm = 1, split_depth = 2, distribution = runs>

// CHECK-LABEL: func @f(
// CHECK-SAME: %[[N:.*]]: index, %{{.*}}: index, %[[WORKSPACE:[^:]*]]: memref<?xi8>, %[[W:[^:]*]]: memref<?xi8>, %[[X:[^:]*]]: memref<?xi8>, %[[Y:[^:]*]]: memref<?xi8>) -> index
// CHECK-SAME: bquant.buffers = [{alignment = 16 : i64, argument = 0 : i64, bytes = 17408 : i64
// CHECK-SAME: bquant.sizes = ["arg1_0"]
// CHECK: cf.assert %{{.*}}, "a product must have at most 4 columns
// CHECK: %[[WEIGHTS:.*]] = bquant.view %[[W]] : memref<?xi8> to !bquant.tensor<64x256, q8_0>
// CHECK: bquant.view %[[X]] sizes(%[[N]]) : memref<?xi8> to tensor<?x256xf32>
// CHECK: %[[PACKED:.*]] = memref.view %[[WORKSPACE]]
// CHECK: %[[PARTS:.*]] = memref.view %[[WORKSPACE]]
// CHECK: bquant.product %[[WEIGHTS]] into(%[[Y]] : memref<?xi8>)
// CHECK: bquant_tile.variant from 1 packed(%[[PACKED]]) parts(%[[PARTS]])
func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<?x256xf32>) -> tensor<?x64xf32> {
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<?x64xf32>
  prologue {
    bquant.yield %x : tensor<?x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<?x64xf32>):
    bquant.yield %sums : tensor<?x64xf32>
  } kernels {
    bquant_tile.variant from 1 #schedule {
      bquant_tile.pack
      bquant_tile.multiply
      bquant_tile.add_parts
    }
  }
  return %y : tensor<?x64xf32>
}

// What only the next dispatch reads is in the workspace.
// CHECK-LABEL: func @chain(%{{.*}}: index, %arg1: memref<?xi8>, %arg2: memref<?xi8>, %arg3: memref<?xi8>)
// CHECK: %[[BETWEEN:.*]] = memref.view %arg1
// CHECK: bquant.map into(%[[BETWEEN]] :
// CHECK: %[[T:.*]] = bquant.view %[[BETWEEN]] : memref<?xi8> to tensor<64xf32>
// CHECK: bquant.map into(%arg3 :
// CHECK-NEXT: math.exp %[[T]]
// CHECK: return %c256
func.func @chain(%x: tensor<64xf32>) -> tensor<64xf32> {
  %t = bquant.map -> tensor<64xf32> {
    bquant.yield %x : tensor<64xf32>
  }
  %y = bquant.map -> tensor<64xf32> {
    %e = math.exp %t : tensor<64xf32>
    bquant.yield %e : tensor<64xf32>
  }
  return %y : tensor<64xf32>
}

// -----

func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  // expected-error @below {{must first go through bquant-expand-variants}}
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  }
  return %y : tensor<1x64xf32>
}

// -----

#schedule = #bquant.schedule<max_columns = 1, engine = fma, copy = bulk, packing = fused,
  overlap = none, tile_rows = 32, tile_columns = 1, tile_depth = 128, warps = 4, depth_warps = 1,
  depth_lanes = 4, segment_lanes = 1, copy_warps = 1, slice = 32, table_copies = 1, stages = 2,
  lookahead = 2, start_lookahead = 2, blocks_per_sm = 1, split_depth = 2, distribution = runs>
func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  } kernels {
    // expected-error @below {{its schedule needs: bquant_tile.multiply, bquant_tile.add_parts}}
    bquant_tile.variant from 1 #schedule {
      bquant_tile.multiply
    }
  }
  return %y : tensor<1x64xf32>
}
