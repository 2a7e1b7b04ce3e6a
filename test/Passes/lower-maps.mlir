// RUN: quant-opt %s --bquant-assign-buffers --bquant-lower-maps --split-input-file --verify-diagnostics | FileCheck %s
// RUN: not quant-opt %s --bquant-lower-maps --split-input-file 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: must first go through bquant-assign-buffers

// The square never reaches memory.
// CHECK-LABEL: func @elements
// CHECK: gpu.launch {{.*}} in (%{{.*}} = %c3, {{.*}} in (%{{.*}} = %c128,
// CHECK: bquant_gpu.wait_for_predecessor
// CHECK: %[[INSIDE:.*]] = arith.cmpi slt, %{{.*}}, %c300_i64
// CHECK: scf.if %[[INSIDE]]
// CHECK: vector.load %arg2
// CHECK: %[[SQUARE:.*]] = arith.mulf {{.*}} : f32
// CHECK-NEXT: math.sqrt %[[SQUARE]] : f32
// CHECK: vector.store %{{.*}}, %arg3
// CHECK-NOT: bquant.map
func.func @elements(%x: tensor<300xf32>) -> tensor<300xf32> {
  %y = bquant.map -> tensor<300xf32> {
    %square = arith.mulf %x, %x : tensor<300xf32>
    %root = math.sqrt %square : tensor<300xf32>
    bquant.yield %root : tensor<300xf32>
  }
  return %y : tensor<300xf32>
}

// -----

func.func @unsupported(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = bquant.map -> tensor<8xf32> {
    // expected-error @below {{cannot be}}
    %z = linalg.softmax dimension(0) ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) -> tensor<8xf32>
    bquant.yield %z : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}

// -----

func.func @split_elements(%sms: index, %workspace: memref<?xi8>, %y: memref<?xi8>) -> index attributes {
    bquant.sizes = [], bquant.buffers = [{name = "y", result = 0, plane = 0, type = "f32",
                                          shape = [8], strides = [2], bytes = 18, alignment = 4}]} {
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  // expected-error @below {{is not as bquant-build-kernels leaves it}}
  bquant.map into(%y : memref<?xi8>) {
    bquant.yield %ones : tensor<8xf32>
  }
  %none = arith.constant 0 : index
  return %none : index
}

// -----

// A block takes a row: 512 threads load a run each, and their 16 warps meet in shared memory.
// CHECK-LABEL: func @rows
// CHECK: gpu.launch {{.*}} in (%{{.*}} = %c3, {{.*}} in (%{{.*}} = %c512,
// CHECK-NOT: scf.for
// CHECK-COUNT-5: gpu.shuffle xor
// CHECK: vector.store {{.*}}workgroup
// CHECK: gpu.barrier
// CHECK-COUNT-4: vector.load {{.*}}workgroup
func.func @rows(%x: tensor<3x4096xf32>, %first: tensor<3xf32>) -> tensor<3xf32> {
  %y = bquant.map -> tensor<3xf32> {
    %sums = linalg.reduce { arith.addf } ins(%x : tensor<3x4096xf32>) outs(%first : tensor<3xf32>) dimensions = [1]
    bquant.yield %sums : tensor<3xf32>
  }
  return %y : tensor<3xf32>
}
