// RUN: quant-opt %s --split-input-file --verify-diagnostics

func.func @past_shared_memory(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    // expected-error @below {{ends at byte 32896, but the launch has 32768}}
    %ring = bquant_tile.ring 4 x 8192 at 128 barriers 0 fillers 1 readers 64
    gpu.terminator
  }
  return
}

// -----

func.func @overlap(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    // expected-error @below {{has barriers inside its stages}}
    %ring = bquant_tile.ring 2 x 1024 at 16 barriers 0 fillers 1 readers 64
    gpu.terminator
  }
  return
}

// -----

func.func @misaligned(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    // expected-error @below {{stages to 16}}
    %ring = bquant_tile.ring 2 x 1024 at 40 barriers 0 fillers 1 readers 64
    gpu.terminator
  }
  return
}

// -----

func.func @too_many_warps(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    // expected-error @below {{has roles for 4 warps, but the launch has 96 threads}}
    bquant_tile.roles {
      bquant_tile.role "r" warps 4 { ^bb0(%warp: i32, %lane: i32): }
    }
    gpu.terminator
  }
  return
}

// -----

func.func @no_role(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    // expected-error @below {{must be inside a bquant_tile.role}}
    bquant_tile.load_constants
    gpu.terminator
  }
  return
}

// -----

func.func @not_set_up(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    %ring = bquant_tile.ring 2 x 1024 at 128 barriers 0 fillers 1 readers 64
    bquant_tile.roles {
      bquant_tile.role "r" warps 2 {
      ^bb0(%warp: i32, %lane: i32):
        // expected-error @below {{uses a ring that its roles do not set up}}
        bquant_tile.release %ring[%position]
      }
    }
    gpu.terminator
  }
  return
}

// -----

func.func @pace(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    %ring = bquant_tile.ring 2 x 1024 at 128 barriers 0 fillers 1 readers 64
    bquant_tile.roles %ring {
      bquant_tile.role "r" warps 2 {
      ^bb0(%warp: i32, %lane: i32):
        %true = arith.constant true
        // expected-error @below {{lookahead <= stages}}
        %still = bquant_tile.pace %ring[%position] lookahead 3 or 1 if %true
      }
    }
    gpu.terminator
  }
  return
}

// -----

func.func @fill_a_full_stage(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    %ring = bquant_tile.ring 2 x 1024 at 128 barriers 0 fillers 1 readers 64
    bquant_tile.roles %ring {
      bquant_tile.role "r" warps 2 {
      ^bb0(%warp: i32, %lane: i32):
        bquant_tile.for_jobs {
        ^bb0(%job: !bquant_tile.job):
          %stage = bquant_tile.acquire %ring[%position]
          // expected-error @below {{needs a stage that was acquired empty}}
          bquant_tile.fill %stage from %job[%lane, %lane]
        }
      }
    }
    gpu.terminator
  }
  return
}

// -----

func.func @read_an_empty_stage(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    %ring = bquant_tile.ring 2 x 1024 at 128 barriers 0 fillers 1 readers 64
    bquant_tile.roles %ring {
      bquant_tile.role "r" warps 2 {
      ^bb0(%warp: i32, %lane: i32):
        bquant_tile.for_jobs {
        ^bb0(%job: !bquant_tile.job):
          %stage = bquant_tile.acquire empty %ring[%position]
          %zero = bquant_tile.zero : !bquant_tile.sums<1>
          // expected-error @below {{needs a stage that was acquired full}}
          %sums = bquant_tile.slice %stage[%lane] of %job[%lane, %lane] into %zero : !bquant_tile.sums<1>
        }
      }
    }
    gpu.terminator
  }
  return
}

// -----

func.func @lost_state(%position: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 96 : index
  %shared = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one)
      dynamic_shared_memory_size %shared {
    %ring = bquant_tile.ring 2 x 1024 at 128 barriers 0 fillers 1 readers 64
    bquant_tile.roles %ring {
      bquant_tile.role "r" warps 2 {
      ^bb0(%warp: i32, %lane: i32):
        // expected-error @below {{must yield the types of its state}}
        %last = bquant_tile.for_jobs state(%lane : i32) {
        ^bb0(%job: !bquant_tile.job, %state: i32):
        }
      }
    }
    gpu.terminator
  }
  return
}

// -----

func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  } kernels {
    // expected-error @below {{needs a complete schedule}}
    bquant_tile.variant from 1 #bquant.schedule<warps = 4> {
      bquant_tile.multiply
    }
  }
  return %y : tensor<1x64xf32>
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
      bquant_tile.multiply
    }
    // expected-error @below {{must start where the variant before it ends}}
    bquant_tile.variant from 1 #schedule {
      bquant_tile.multiply
    }
  }
  return %y : tensor<1x64xf32>
}
