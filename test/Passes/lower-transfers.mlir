// RUN: sed 's/q8_0/f16/' %s | quant-opt --bquant-assign-buffers --bquant-lower-jobs --bquant-lower-transfers | FileCheck %s --check-prefixes=CHECK,BULK
// RUN: sed 's/copy = bulk/copy = async/' %s | quant-opt --bquant-assign-buffers --bquant-lower-jobs --bquant-lower-transfers | FileCheck %s --check-prefixes=CHECK,ASYNC

// CHECK: bquant_tile.acquire empty
// BULK: bquant_gpu.elect
// BULK: bquant_gpu.copy_bulk once %arg2
// BULK: bquant_gpu.arrive {{.*}} expect
// ASYNC: nvgpu.device_async_copy
// ASYNC: bquant_gpu.arrive_after_copies

// The activations are packed on their way, and all warps wait for them.
// CHECK: vector.load %arg3
// CHECK: vector.store {{.*}}#gpu.address_space<workgroup>
// CHECK: bquant_gpu.sync_threads 128

// RUN: sed 's/tile.fill/tile.stream/; s/, %zero]/] bytes %zero + %zero/' %s | not quant-opt --bquant-assign-buffers --bquant-lower-jobs --bquant-lower-transfers 2>&1 | FileCheck %s --check-prefix=RESIDENT
// RESIDENT: 'bquant_tile.stream' op does not fit the schedule
// RUN: not quant-opt %s --bquant-assign-buffers --bquant-lower-transfers 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: must first go through bquant-lower-jobs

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
      %one = arith.constant 1 : index
      %threads = arith.constant 160 : index
      %shared = arith.constant 32768 : i32
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
          threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
          dynamic_shared_memory_size %shared {
        %zero = arith.constant 0 : i32
        %ring = bquant_tile.ring 2 x 8192 at 4096 barriers 0 fillers 1 readers 128 bulk
        bquant_tile.roles %ring {
          bquant_tile.role "copy" warps 4 {
          ^bb0(%warp: i32, %lane: i32):
            bquant_tile.for_jobs {
            ^bb0(%job: !bquant_tile.job):
              %stage = bquant_tile.acquire empty %ring[%zero]
              bquant_tile.fill %stage from %job[%zero, %zero]
              bquant_tile.load_activations %job
            }
          }
        }
        gpu.terminator
      }
    }
  }
  return %y : tensor<1x64xf32>
}
