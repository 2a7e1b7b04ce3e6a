// RUN: quant-opt %s --bquant-assign-buffers --bquant-lower-jobs --bquant-lower-slices | FileCheck %s --check-prefixes=CHECK,FMA
// RUN: sed 's/= fma/= mma_half/; s/tile_rows = 32/tile_rows = 64/; s/sums<1>/sums<2>/' %s \
// RUN:   | quant-opt --bquant-assign-buffers --bquant-lower-jobs --bquant-lower-slices | FileCheck %s --check-prefixes=CHECK,MMA

// CHECK: bquant_tile.acquire
// CHECK: vector.load {{.*}}#gpu.address_space<workgroup>
// FMA: math.fma
// MMA: nvgpu.mma.sync{{.*}}mmaShape = [16, 8, 16]
// CHECK: bquant_tile.release
// CHECK: gpu.shuffle
// CHECK: vector.store %{{.*}}, %arg4
// CHECK-NOT: bquant_tile.sums

// RUN: sed 's/sums<1>/sums<3>/' %s | not quant-opt --bquant-assign-buffers --bquant-lower-jobs --bquant-lower-slices 2>&1 | FileCheck %s --check-prefix=COUNT
// COUNT: 'bquant_tile.zero' op does not fit the schedule
// RUN: not quant-opt %s --bquant-assign-buffers --bquant-lower-slices 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: must first go through bquant-lower-jobs

#schedule = #bquant.schedule<max_columns = 1, engine = fma, copy = bulk, packing = fused,
  overlap = none, tile_rows = 32, tile_columns = 1, tile_depth = 128, warps = 4, depth_warps = 1,
  depth_lanes = 4, segment_lanes = 1, copy_warps = 1, slice = 32, table_copies = 1, stages = 2,
  lookahead = 2, start_lookahead = 2, blocks_per_sm = 1, split_depth = 1, distribution = runs>
func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf16>) -> tensor<1x64xf32> {
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf16>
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
          bquant_tile.role "multiply" warps 4 {
          ^bb0(%warp: i32, %lane: i32):
            bquant_tile.for_jobs {
            ^bb0(%job: !bquant_tile.job):
              %stage = bquant_tile.acquire %ring[%zero]
              %start = bquant_tile.zero : !bquant_tile.sums<1>
              %sums = bquant_tile.slice %stage[%zero] of %job[%zero, %zero] into %start : !bquant_tile.sums<1>
              bquant_tile.release %ring[%zero]
              bquant_tile.finish %sums of %job[%zero] : !bquant_tile.sums<1>
            }
          }
        }
        gpu.terminator
      }
    }
  }
  return %y : tensor<1x64xf32>
}
