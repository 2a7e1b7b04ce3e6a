// RUN: quant-opt %s --convert-bquant-to-nvvm --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: llvm.func @kernel(%{{.*}}: !llvm.ptr<1>, %{{.*}}: i32)
// CHECK-SAME: nvvm.kernel, nvvm.maxntid = array<i32: 128, 1, 1>
// CHECK: nvvm.griddepcontrol wait
// CHECK: nvvm.mbarrier.try_wait
// CHECK: llvm.load %{{.*}} {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xi32>
module attributes {bquant.target = "sm_90"} {
  gpu.module @kernels {
    gpu.func @kernel(%data: memref<?xi8>, %parity: i32) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      bquant_gpu.wait_for_predecessor
      %shared = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %first = arith.constant 0 : index
      bquant_gpu.wait_phase %shared[%first], %parity : memref<?xi8, #gpu.address_space<workgroup>>
      %bytes = vector.load %data[%first] {alignment = 16} : memref<?xi8>, vector<16xi8>
      vector.store %bytes, %shared[%first] {alignment = 16} : memref<?xi8, #gpu.address_space<workgroup>>, vector<16xi8>
      gpu.return
    }
  }
}

// -----

// This target has no instruction that waits, so it polls.
// CHECK-LABEL: "sm_80"
// CHECK: nvvm.mbarrier.test.wait
module attributes {bquant.target = "sm_80"} {
  gpu.module @kernels {
    gpu.func @kernel(%parity: i32) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %shared = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %first = arith.constant 0 : index
      bquant_gpu.wait_phase %shared[%first], %parity : memref<?xi8, #gpu.address_space<workgroup>>
      gpu.return
    }
  }
}

// -----

// Upstream does not lower this form.
// CHECK: nvvm.mma.sync {{.*}}multiplicandAPtxType = #nvvm.mma_type<bf16>
module attributes {bquant.target = "sm_90"} {
  gpu.module @kernels {
    gpu.func @kernel(%data: memref<?xi8>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %a = arith.constant dense<1.0> : vector<4x2xbf16>
      %b = arith.constant dense<2.0> : vector<2x2xbf16>
      %c = arith.constant dense<0.0> : vector<2x2xf32>
      %d = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 16]}
          : (vector<4x2xbf16>, vector<2x2xbf16>, vector<2x2xf32>) -> vector<2x2xf32>
      %row = vector.extract %d[0] : vector<2xf32> from vector<2x2xf32>
      %bytes = vector.bitcast %row : vector<2xf32> to vector<8xi8>
      %first = arith.constant 0 : index
      vector.store %bytes, %data[%first] : memref<?xi8>, vector<8xi8>
      gpu.return
    }
  }
}

// -----

module attributes {bquant.target = "sm_80"} {
  gpu.module @kernels {
    gpu.func @kernel() kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      // expected-error @below {{sm_80}}
      bquant_gpu.wait_for_predecessor
      gpu.return
    }
  }
}

// -----

module attributes {bquant.target = "sm_90"} {
  gpu.module @kernels {
    // expected-error @below {{needs 300000 bytes of shared memory}}
    gpu.func @kernel() kernel
        attributes {known_block_size = array<i32: 128, 1, 1>, bquant_gpu.shared_bytes = 300000} {
      gpu.return
    }
  }
}

// -----

// expected-error @below {{must first go through bquant-build-kernels}}
func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {
  return %x : tensor<8xf32>
}
