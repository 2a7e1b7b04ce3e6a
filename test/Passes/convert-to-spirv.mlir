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

// -----

// CHECK: spirv.func @halves()
// CHECK: %[[A:.*]] = spirv.KHR.CooperativeMatrixLoad {{.*}}<RowMajor>{{.*}}<16x16xbf16, Subgroup, MatrixA>
// CHECK: %[[B:.*]] = spirv.KHR.CooperativeMatrixLoad {{.*}}<ColumnMajor>{{.*}}<16x16xbf16, Subgroup, MatrixB>
// CHECK: spirv.KHR.CooperativeMatrixMulAdd %[[A]], %[[B]], {{.*}}<16x16xf32, Subgroup, MatrixAcc>
module attributes {bquant.target = "vulkan_16x8x32_bf16"} {
  gpu.module @kernels {
    gpu.func @halves() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %shared = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %first = arith.constant 0 : index
      %a = bquant_gpu.load_halves %shared[%first] stride 48 : memref<?xi8, #gpu.address_space<workgroup>> -> tensor<16x16xbf16>
      %b = bquant_gpu.load_halves right %shared[%first] stride 80 : memref<?xi8, #gpu.address_space<workgroup>> -> tensor<16x16xbf16>
      %zero = arith.constant 0.0 : f32
      %c = gpu.subgroup_mma_constant_matrix %zero : !gpu.mma_matrix<16x16xf32, "COp">
      %d = bquant_gpu.multiply_halves %a, %b, %c : tensor<16x16xbf16>, tensor<16x16xbf16> -> !gpu.mma_matrix<16x16xf32, "COp">
      gpu.subgroup_mma_store_matrix %d, %shared[%first] {leadDimension = 64 : index} : !gpu.mma_matrix<16x16xf32, "COp">, memref<?xi8, #gpu.address_space<workgroup>>
      gpu.return
    }
  }
}

// -----

module attributes {bquant.target = "vulkan_16x8x32"} {
  gpu.module @kernels {
    gpu.func @halves() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %shared = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %first = arith.constant 0 : index
      // expected-error @+1 {{is not supported in a kernel for Vulkan}}
      %a = bquant_gpu.load_halves %shared[%first] stride 48 : memref<?xi8, #gpu.address_space<workgroup>> -> tensor<16x16xbf16>
      %b = bquant_gpu.load_halves right %shared[%first] stride 80 : memref<?xi8, #gpu.address_space<workgroup>> -> tensor<16x16xbf16>
      %zero = arith.constant 0.0 : f32
      %c = gpu.subgroup_mma_constant_matrix %zero : !gpu.mma_matrix<16x16xf32, "COp">
      %d = bquant_gpu.multiply_halves %a, %b, %c : tensor<16x16xbf16>, tensor<16x16xbf16> -> !gpu.mma_matrix<16x16xf32, "COp">
      gpu.subgroup_mma_store_matrix %d, %shared[%first] {leadDimension = 64 : index} : !gpu.mma_matrix<16x16xf32, "COp">, memref<?xi8, #gpu.address_space<workgroup>>
      gpu.return
    }
  }
}
