// RUN: quant-opt %s --bquant-assign-buffers --bquant-lower-helpers --split-input-file --verify-diagnostics | FileCheck %s
// RUN: not quant-opt %s --bquant-lower-helpers 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: must first go through bquant-assign-buffers

#schedule = #bquant.schedule<max_columns = 1, engine = fma, copy = bulk, packing = streamed,
  overlap = none, tile_rows = 32, tile_columns = 1, tile_depth = 128, warps = 4, depth_warps = 1,
  depth_lanes = 4, segment_lanes = 1, copy_warps = 1, slice = 32, table_copies = 1, stages = 2,
  lookahead = 2, start_lookahead = 2, blocks_per_sm = 1, split_depth = 2, distribution = runs>

// CHECK: bquant_tile.variant
// CHECK: %[[PACKED:.*]] = memref.view %arg1
// CHECK: gpu.launch {{.*}} function(@pack)
// CHECK: bquant_gpu.wait_for_predecessor
// CHECK: vector.load %arg3
// CHECK: vector.store %{{.*}}, %[[PACKED]]
// CHECK: bquant_tile.multiply
// CHECK: %[[PARTS:.*]] = memref.view %arg1
// CHECK: gpu.launch {{.*}} function(@reduce)
// CHECK: bquant_gpu.wait_for_predecessor
// CHECK: vector.load %[[PARTS]]
// CHECK: arith.addf
// CHECK: vector.store %{{.*}}, %arg4
func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  } kernels {
    bquant_tile.variant from 1 #schedule {
      bquant_tile.pack
      bquant_tile.multiply
      bquant_tile.add_parts
    }
  }
  return %y : tensor<1x64xf32>
}
