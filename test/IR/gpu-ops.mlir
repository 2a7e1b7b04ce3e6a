// RUN: quant-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: bquant_gpu.scaled_mma %arg0 * %arg3, %arg1 * %arg3, %arg2 {a_thread = 1 : i64, b_thread = 3 : i64, first_byte = 2 : i64, scale_type = f8E8M0FNU}
// CHECK: bquant_gpu.scaled_mma_async %arg4 * %arg3, %arg4 * %arg3, %arg3, %arg5 {columns = 256 : i64, first_byte = 0 : i64, scale_type = f8E4M3FN}
func.func @valid(%a: vector<4xi32>, %b: vector<2xi32>, %c: vector<4xf32>, %s: i32, %d: i64, %p: i1) {
  %0 = bquant_gpu.scaled_mma %a * %s, %b * %s, %c {scale_type = f8E8M0FNU, first_byte = 2, a_thread = 1, b_thread = 3}
  bquant_gpu.scaled_mma_async %d * %s, %d * %s, %s, %p {scale_type = f8E4M3FN, first_byte = 0, columns = 256}
  return
}

// -----

func.func @byte(%a: vector<4xi32>, %b: vector<2xi32>, %c: vector<4xf32>, %s: i32) {
  // expected-error @below {{scales from byte 0, but first_byte is 2}}
  %0 = bquant_gpu.scaled_mma %a * %s, %b * %s, %c {scale_type = f8E4M3FN, first_byte = 2, a_thread = 0, b_thread = 0}
  return
}

// -----

func.func @thread(%a: vector<4xi32>, %b: vector<2xi32>, %c: vector<4xf32>, %s: i32) {
  // expected-error @below {{'a_thread' failed to satisfy constraint}}
  %0 = bquant_gpu.scaled_mma %a * %s, %b * %s, %c {scale_type = f8E4M3FN, first_byte = 0, a_thread = 2, b_thread = 0}
  return
}

// -----

func.func @columns(%s: i32, %d: i64, %p: i1) {
  // expected-error @below {{takes 8 to 256 columns in steps of 8, but got 12}}
  bquant_gpu.scaled_mma_async %d * %s, %d * %s, %s, %p {scale_type = f8E4M3FN, first_byte = 0, columns = 12}
  return
}

// -----

func.func @space(%buffer: memref<?xi8>, %i: index) {
  // expected-error @below {{points into address space 1}}
  %p = bquant_gpu.address %buffer[%i] : memref<?xi8> -> !llvm.ptr<3>
  return
}

// -----

func.func @barrier(%buffer: memref<?xi8>, %i: index, %parity: i32) {
  // expected-error @below {{needs a barrier in shared memory}}
  bquant_gpu.wait_phase %buffer[%i], %parity : memref<?xi8>
  return
}

// -----

func.func @depth(%a: tensor<16x16xbf16>, %b: tensor<8x16xbf16>, %c: !gpu.mma_matrix<16x16xf32, "COp">) {
  // expected-error @below {{needs operands of MxK and KxN}}
  %0 = bquant_gpu.multiply_halves %a, %b, %c : tensor<16x16xbf16>, tensor<8x16xbf16> -> !gpu.mma_matrix<16x16xf32, "COp">
  return
}
