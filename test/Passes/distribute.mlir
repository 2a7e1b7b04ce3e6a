// RUN: quant-opt %s --bquant-assign-buffers --bquant-distribute --split-input-file --verify-diagnostics | FileCheck %s
// RUN: not quant-opt %s --bquant-distribute --split-input-file 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: must first go through bquant-assign-buffers

#schedule = #bquant.schedule<max_columns = 1, engine = fma, copy = bulk, packing = fused,
  overlap = none, tile_rows = 32, tile_columns = 1, tile_depth = 128, warps = 4, depth_warps = 1,
  depth_lanes = 4, segment_lanes = 1, copy_warps = 1, slice = 32, table_copies = 1, stages = 2,
  lookahead = 2, start_lookahead = 2, blocks_per_sm = 1, split_depth = 1, distribution = runs>

// CHECK-LABEL: func @resident
// CHECK: gpu.launch {{.*}} threads({{.*}}) in (%{{.*}} = %c160, {{.*}} function(@product)
// CHECK: %[[RING:.*]] = bquant_tile.ring 2 x {{.*}} fillers {{.*}} readers 128
// CHECK: bquant_tile.role "multiply" warps 4 {
// CHECK: bquant_gpu.wait_for_predecessor
// CHECK: bquant_tile.for_jobs
// CHECK: bquant_tile.load_activations %job
// CHECK: scf.for
// CHECK: bquant_tile.zero
// CHECK: scf.for
// CHECK-NEXT: %[[FULL:.*]] = bquant_tile.acquire %[[RING]][%[[AT:.*]]]
// CHECK: bquant_tile.slice %[[FULL]]
// CHECK: bquant_tile.release %[[RING]][%[[AT]]]
// CHECK: bquant_tile.finish
// CHECK: bquant_tile.role "copy weights" warps 1 {
// CHECK-NOT: bquant_gpu.wait_for_predecessor
// CHECK: %[[EMPTY:.*]] = bquant_tile.acquire empty %[[RING]]
// CHECK: bquant_tile.fill %[[EMPTY]]
func.func @resident(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  } kernels {
    bquant_tile.variant from 1 #schedule {
      bquant_tile.multiply
    }
  }
  return %y : tensor<1x64xf32>
}

// -----

#schedule = #bquant.schedule<max_columns = 1, engine = fma, copy = bulk, packing = streamed,
  overlap = none, tile_rows = 32, tile_columns = 1, tile_depth = 128, warps = 4, depth_warps = 1,
  depth_lanes = 4, segment_lanes = 1, copy_warps = 1, slice = 32, table_copies = 1, stages = 2,
  lookahead = 2, start_lookahead = 2, blocks_per_sm = 1, split_depth = 1, distribution = runs>

// CHECK-LABEL: func @streamed
// CHECK: bquant_tile.pack
// CHECK: bquant_tile.roles %{{.*}}, %[[SECOND:.*]] {
// CHECK: %[[X:.*]] = bquant_tile.acquire %[[SECOND]]
// CHECK: bquant_tile.slice {{.*}} by %[[X]] into
// CHECK: bquant_tile.role "copy activations" warps 1 {
// CHECK: bquant_gpu.wait_for_predecessor
// CHECK: bquant_tile.stream
func.func @streamed(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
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
    }
  }
  return %y : tensor<1x64xf32>
}

// -----

#schedule = #bquant.schedule<max_columns = 32, engine = mma_half, copy = lockstep, packing = streamed,
  overlap = none, tile_rows = 64, tile_columns = 32, tile_depth = 128, warps = 2, depth_warps = 1,
  depth_lanes = 1, segment_lanes = 1, copy_warps = 2, slice = 32, table_copies = 1, stages = 1,
  lookahead = 1, start_lookahead = 1, blocks_per_sm = 1, split_depth = 1, distribution = runs>

// The next slice's activations are on their way while this one's are multiplied,
// even if it is the next chunk's.
// CHECK-LABEL: func @by_slices
// CHECK: bquant_tile.role "copy and multiply"
// CHECK: bquant_tile.stream
// CHECK: bquant_tile.fill %{{.*}} from %[[JOB:.*]][%{{.*}}, %[[CHUNK:.*]]]
// CHECK-NOT: bquant_tile.stream
// CHECK: gpu.barrier
// CHECK: scf.for
// CHECK: %[[NEXT:[0-9]+]] = arith.select %{{.*}}, %[[CHUNK]], %
// CHECK: bquant_tile.stream %{{.*}} from %[[JOB]][%[[NEXT]]]
// CHECK: bquant_tile.slice
// CHECK: gpu.barrier
// CHECK-NOT: bquant_tile.role
// CHECK: return
func.func @by_slices(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<32x256xbf16>) -> tensor<32x64xf32> {
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<32x64xf32>
  prologue {
    bquant.yield %x : tensor<32x256xbf16>
  } epilogue {
  ^bb0(%sums: tensor<32x64xf32>):
    bquant.yield %sums : tensor<32x64xf32>
  } kernels {
    bquant_tile.variant from 1 #schedule {
      bquant_tile.pack
      bquant_tile.multiply
    }
  }
  return %y : tensor<32x64xf32>
}

// -----

#schedule = #bquant.schedule<max_columns = 1, engine = dp4a, copy = bulk, packing = fused,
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
    // expected-error @below {{the schedule cannot run}}
    bquant_tile.variant from 1 #schedule {
      bquant_tile.multiply
    }
  }
  return %y : tensor<1x64xf32>
}
