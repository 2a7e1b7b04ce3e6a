// RUN: quant-opt %s --convert-bquant-to-spirv --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: spirv.module PhysicalStorageBuffer64 Vulkan
// CHECK: spirv.func @kernel()
// CHECK: spirv.Load "PhysicalStorageBuffer" %{{.*}} ["Aligned", 16] : vector<4xi32>
// CHECK: spirv.Store "Workgroup" %{{.*}} ["NonPrivatePointer"] : vector<4xi32>
// CHECK: spirv.ControlBarrier <Workgroup>, <Workgroup>
// CHECK: spirv.ExecutionMode @kernel "LocalSize", 128, 1, 1
module attributes {bquant.target = "vulkan"} {
  gpu.module @kernels {
    gpu.func @kernel(%data: memref<?xi8>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %shared = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %first = arith.constant 0 : index
      %bytes = vector.load %data[%first] {alignment = 16} : memref<?xi8>, vector<16xi8>
      vector.store %bytes, %shared[%first] {alignment = 16} : memref<?xi8, #gpu.address_space<workgroup>>, vector<16xi8>
      gpu.barrier
      gpu.return
    }
  }
}

// -----

module attributes {bquant.target = "vulkan"} {
  gpu.module @kernels {
    gpu.func @kernel(%parity: i32) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %shared = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %first = arith.constant 0 : index
      // expected-error @+1 {{bquant_gpu.wait_phase}}
      bquant_gpu.wait_phase %shared[%first], %parity : memref<?xi8, #gpu.address_space<workgroup>>
      gpu.return
    }
  }
}

// -----

module attributes {bquant.target = "vulkan"} {
  gpu.module @kernels {
    // expected-error @+1 {{for a multiple of 64 threads up to 512}}
    gpu.func @kernel() kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
      gpu.return
    }
  }
}
