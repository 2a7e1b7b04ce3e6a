// RUN: quant-opt %s --bquant-assign-buffers --bquant-lower-maps --bquant-outline-kernels --split-input-file --verify-diagnostics | FileCheck %s
// RUN: not quant-opt %s --bquant-outline-kernels --split-input-file 2>&1 | FileCheck %s --check-prefix=TENSORS
// RUN: not quant-opt %s --bquant-assign-buffers --bquant-outline-kernels --split-input-file 2>&1 | FileCheck %s --check-prefix=MAP
// TENSORS: must first go through bquant-assign-buffers
// MAP: 'bquant.map' op must be lowered before outlining

// CHECK: gpu.module @f__gpu {
// CHECK-NEXT: gpu.func @f__map(
// CHECK-SAME: kernel attributes {{.*}}known_block_size = array<i32: 128, 1, 1>
// CHECK: vector.store
// CHECK: gpu.return
// CHECK: func.func @f(%[[N:.*]]: index, %{{.*}}: index, %{{.*}}: memref<?xi8>, %[[X:.*]]: memref<?xi8>, %[[Y:.*]]: memref<?xi8>) -> index
// CHECK-NOT: bquant.view
// CHECK: %[[SIZE:.*]] = arith.index_cast %[[N]] : index to i64
// CHECK: gpu.launch_func @f__gpu::@f__map {{.*}} args(%[[SIZE]] : i64, %[[X]] : memref<?xi8>, %[[Y]] : memref<?xi8>)
func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = bquant.map -> tensor<?xf32> {
    bquant.yield %x : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}

// -----

#schedule = #bquant.schedule<max_columns = 1, engine = fma, copy = bulk, packing = fused,
  overlap = none, tile_rows = 32, tile_columns = 1, tile_depth = 128, warps = 4, depth_warps = 1,
  depth_lanes = 4, segment_lanes = 1, copy_warps = 1, slice = 32, table_copies = 1, stages = 2,
  lookahead = 2, start_lookahead = 2, blocks_per_sm = 1, split_depth = 1, distribution = runs>
func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  } kernels {
    bquant_tile.variant from 1 #schedule {
      // expected-error @below {{must be lowered before outlining}}
      bquant_tile.multiply
    }
  }
  return %y : tensor<1x64xf32>
}

// -----

// CHECK-LABEL: gpu.func @holds__map(
// CHECK: bquant_gpu.release_successor
// CHECK-NOT: bquant_gpu.fence_device
// CHECK: gpu.func @holds__map__1(
// CHECK-NOT: bquant_gpu.release_successor
// CHECK: bquant_gpu.fence_device
// CHECK-NEXT: gpu.return
module attributes {bquant.target = "sm_90"} {
  func.func @holds(%x: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>)
      attributes {bquant.holds_successor} {
    %y = bquant.map -> tensor<64xf32> {
      bquant.yield %x : tensor<64xf32>
    }
    %z = bquant.map -> tensor<64xf32> {
      %negated = arith.negf %y : tensor<64xf32>
      bquant.yield %negated : tensor<64xf32>
    }
    return %y, %z : tensor<64xf32>, tensor<64xf32>
  }
}
