// RUN: quant-opt %s --bquant-lower-rings --split-input-file --verify-diagnostics | FileCheck %s
// RUN: sed 's/ bulk$//' %s | quant-opt --bquant-lower-rings --split-input-file --verify-diagnostics | FileCheck %s --check-prefix=PLAIN

// CHECK: gpu.thread_id x
// CHECK: bquant_gpu.init_barrier
// CHECK: gpu.barrier
// CHECK: %[[COPIES:.*]] = arith.cmpi sge, %{{.*}}, %c2_i32
// CHECK: scf.if %[[COPIES]] {
// CHECK: bquant_gpu.wait_phase
// CHECK-NEXT: bquant_gpu.fence_proxy
// CHECK: } else {
// CHECK: bquant_gpu.wait_phase
// CHECK-NOT: bquant_gpu.fence_proxy
// CHECK: bquant_gpu.arrive
// CHECK-NOT: bquant_tile

// Only bulk copies need the fence.
// PLAIN: gpu.barrier
// PLAIN-NOT: bquant_gpu.fence_proxy
func.func @f(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    %ring = bquant_tile.ring 2 x 1024 at 128 barriers 0 fillers 1 readers 64 bulk
    bquant_tile.roles %ring {
      bquant_tile.role "read" warps 2 {
      ^bb0(%warp: i32, %lane: i32):
        %stage = bquant_tile.acquire %ring[%position]
        bquant_tile.release %ring[%position]
      }
      bquant_tile.role "copy" {
      ^bb0(%warp: i32, %lane: i32):
        %next = bquant_tile.advance %ring[%position]
        %stage = bquant_tile.acquire empty %ring[%next]
      }
    }
    gpu.terminator
  }
  return
}

// -----

func.func @early(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    bquant_tile.roles {
      bquant_tile.role "load" warps 3 {
      ^bb0(%warp: i32, %lane: i32):
        // expected-error @below {{must be lowered before the rings}}
        bquant_tile.load_constants
      }
    }
    gpu.terminator
  }
  return
}
