// RUN: quant-opt %s --bquant-expand-matmuls --bquant-form-dispatches --split-input-file --verify-diagnostics | FileCheck %s

!w = !bquant.tensor<64x256, q4_K>
!x = tensor<1x256xf32>
!q = !bquant.tensor<1x256, q8>
!y = tensor<1x64xf32>

// CHECK-LABEL: func @gate_and_up
// CHECK-NEXT: %[[Y:.*]] = bquant.product %arg0, %arg1 :
// CHECK-NEXT: prologue {
// CHECK-NEXT: %[[Q:.*]] = bquant.quantize %arg2
// CHECK-NEXT: bquant.yield %[[Q]]
// CHECK-NEXT: } epilogue {
// CHECK-NEXT: ^bb0(%[[G:.*]]: tensor<1x64xf32>, %[[U:.*]]: tensor<1x64xf32>):
// CHECK-NEXT: %[[T:.*]] = math.tanh %[[G]]
// CHECK-NEXT: arith.mulf %[[T]], %[[U]]
// CHECK: return %[[Y]]
func.func @gate_and_up(%gate: !w, %up: !w, %x: !x) -> !y {
  %q = bquant.quantize %x : !x to !q
  %g = bquant.matmul %gate, %q : !w, !q -> !y
  %u = bquant.matmul %up, %q : !w, !q -> !y
  %t = math.tanh %g : !y
  %y = arith.mulf %t, %u : !y
  return %y : !y
}

// Each result has a buffer of its own.
// CHECK-LABEL: func @maps
// CHECK-NEXT: %[[Y:.*]] = bquant.map -> tensor<1x256xf32> {
// CHECK-NEXT: math.exp
// CHECK-NEXT: math.sqrt
// CHECK: %[[COPY:.*]] = bquant.map -> tensor<1x256xf32> {
// CHECK-NEXT: bquant.yield %arg0
// CHECK: return %[[Y]], %[[COPY]]
func.func @maps(%x: !x) -> (!x, !x) {
  %e = math.exp %x : !x
  %y = math.sqrt %e : !x
  return %y, %x : !x, !x
}

// -----

func.func @unsupported() -> tensor<8xf32> {
  // expected-error @below {{cannot be compiled into a kernel}}
  %z = tensor.generate {
  ^bb0(%i: index):
    %one = arith.constant 1.0 : f32
    tensor.yield %one : f32
  } : tensor<8xf32>
  return %z : tensor<8xf32>
}

// -----

// expected-error @+2 {{a kernel takes and returns}}
// expected-note @+1 {{!bquant.tensor<}}
func.func @nibbles(%w: tensor<64x2x128xi4>) -> tensor<64x2x128xf16> {
  %y = arith.uitofp %w : tensor<64x2x128xi4> to tensor<64x2x128xf16>
  return %y : tensor<64x2x128xf16>
}

// -----

func.func @not_normalized(%w: !bquant.tensor<64x256, q4_K>, %x: tensor<256xf32>, %r: tensor<64xf32>) -> tensor<64xf32> {
  %d = bquant.dequantize %w : !bquant.tensor<64x256, q4_K> to tensor<64x256xf32>
  // expected-warning @below {{gets a plain kernel, far slower than a product's: it has not been through convert-bquant-to-linalg}}
  %y = linalg.matvec ins(%d, %x : tensor<64x256xf32>, tensor<256xf32>) outs(%r : tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

func.func @across_the_blocks(%w: !bquant.tensor<64x256, q4_K>, %x: tensor<64xf32>, %r: tensor<256xf32>) -> tensor<256xf32> {
  %d = bquant.dequantize %w : !bquant.tensor<64x256, q4_K> to tensor<64x256xf32>
  // expected-warning @below {{gets a plain kernel, far slower than a product's: it does not sum along the blocks}}
  %y = linalg.vecmat ins(%x, %d : tensor<64xf32>, tensor<64x256xf32>) outs(%r : tensor<256xf32>) -> tensor<256xf32>
  return %y : tensor<256xf32>
}

// -----

func.func @changed_weights(%w: !bquant.tensor<64x256, q4_K>, %x: tensor<256xf32>, %r: tensor<64xf32>) -> tensor<64xf32> {
  %d = bquant.dequantize %w : !bquant.tensor<64x256, q4_K> to tensor<64x256xf32>
  %a = math.absf %d : tensor<64x256xf32>
  // expected-warning @below {{gets a plain kernel, far slower than a product's: its weights are changed or reshaped}}
  %y = linalg.matvec ins(%a, %x : tensor<64x256xf32>, tensor<256xf32>) outs(%r : tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

func.func @doubles(%w: tensor<64x256xf64>, %x: tensor<256xf64>, %r: tensor<64xf64>) -> tensor<64xf64> {
  // expected-warning @below {{gets a plain kernel, far slower than a product's: its numbers are not f32, f16 or bf16}}
  %y = linalg.matvec ins(%w, %x : tensor<64x256xf64>, tensor<256xf64>) outs(%r : tensor<64xf64>) -> tensor<64xf64>
  return %y : tensor<64xf64>
}

// -----

func.func @short(%w: tensor<64x16xf32>, %x: tensor<16xf32>, %r: tensor<64xf32>) -> tensor<64xf32> {
  // expected-warning @below {{gets a plain kernel, far slower than a product's: it is dense, and sums fewer than 32 terms}}
  %y = linalg.matvec ins(%w, %x : tensor<64x16xf32>, tensor<16xf32>) outs(%r : tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// -----

func.func @dot(%w: tensor<256xf32>, %x: tensor<256xf32>, %r: tensor<f32>) -> tensor<f32> {
  // expected-warning @below {{gets a plain kernel, far slower than a product's: no two rows}}
  %y = linalg.dot ins(%w, %x : tensor<256xf32>, tensor<256xf32>) outs(%r : tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// -----

func.func @two_sums(%w: tensor<2x8x64xf32>, %x: tensor<2x64x8xf32>, %r: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-warning @below {{gets a plain kernel, far slower than a product's: it sums over 2 loops}}
  %y = linalg.batch_reduce_matmul ins(%w, %x : tensor<2x8x64xf32>, tensor<2x64x8xf32>) outs(%r : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

func.func @computed_padding(%x: tensor<8xi64>) -> tensor<9xi64> {
  // expected-error @below {{must pad with a constant}}
  %y = tensor.pad %x low[0] high[1] {
  ^bb0(%i: index):
    %value = arith.index_cast %i : index to i64
    tensor.yield %value : i64
  } : tensor<8xi64> to tensor<9xi64>
  return %y : tensor<9xi64>
}

// -----

!w = !bquant.tensor<64x256, q4_K>
!v = !bquant.tensor<32x256, q6_K>
!x = tensor<1x256xf32>
!cache = tensor<9x32xf32>

// Each product does the softmax itself, and the second writes into a copy of the cache.
// CHECK-LABEL: func @team
// CHECK: %[[COPY:.*]] = bquant.map -> tensor<9x32xf32> {
// CHECK-NEXT: bquant.yield %arg3
// CHECK: bquant.product %arg0
// CHECK: math.exp
// CHECK: epilogue
// CHECK: bquant.product beside %arg1
// CHECK: math.exp
// CHECK: epilogue
// CHECK: tensor.insert_slice %sums into %[[COPY]]
// CHECK-NOT: bquant.map
func.func @team(%w: !w, %v: !v, %x: !x, %cache: !cache) -> (tensor<1x64xf32>, !cache) {
  %h = linalg.softmax dimension(1) ins(%x : !x) outs(%x : !x) -> !x
  %y = bquant.matmul %w, %h : !w, !x -> tensor<1x64xf32>
  %z = bquant.matmul %v, %h : !v, !x -> tensor<1x32xf32>
  %new = tensor.insert_slice %z into %cache[4, 0] [1, 32] [1, 1] : tensor<1x32xf32> into !cache
  return %y, %new : tensor<1x64xf32>, !cache
}

// -----

!w = !bquant.tensor<6x256, q4_K>
!y = tensor<1x6xf32>

// Swapped halves are pairs of rows, but a rotation by one is not.
// CHECK-LABEL: func @pairs
// CHECK: epilogue
// CHECK: tensor.concat
// CHECK-NOT: bquant.map
func.func @pairs(%w: !w, %x: tensor<1x256xf32>) -> !y {
  %y = bquant.matmul %w, %x : !w, tensor<1x256xf32> -> !y
  %a = tensor.extract_slice %y[0, 0] [1, 3] [1, 1] : !y to tensor<1x3xf32>
  %b = tensor.extract_slice %y[0, 3] [1, 3] [1, 1] : !y to tensor<1x3xf32>
  %z = tensor.concat dim(1) %b, %a : (tensor<1x3xf32>, tensor<1x3xf32>) -> !y
  return %z : !y
}

// CHECK-LABEL: func @rotation
// CHECK: bquant.map
// CHECK: tensor.concat
func.func @rotation(%w: !w, %x: tensor<1x256xf32>) -> !y {
  %y = bquant.matmul %w, %x : !w, tensor<1x256xf32> -> !y
  %a = tensor.extract_slice %y[0, 0] [1, 1] [1, 1] : !y to tensor<1x1xf32>
  %b = tensor.extract_slice %y[0, 1] [1, 5] [1, 1] : !y to tensor<1x5xf32>
  %z = tensor.concat dim(1) %b, %a : (tensor<1x5xf32>, tensor<1x1xf32>) -> !y
  return %z : !y
}

// -----

// CHECK-LABEL: func @router
// CHECK: bquant.map -> tensor<?x2xf32>, tensor<?x2xi32>
// CHECK: bquant.map beside -> tensor<?x16xf32>
// CHECK-NEXT: math.sqrt
func.func @router(%x: tensor<?x16xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>, tensor<?x16xf32>) {
  %best, %ids = bquant.top_k %x : tensor<?x16xf32> -> tensor<?x2xf32>, tensor<?x2xi32>
  %mix = linalg.softmax dimension(1) ins(%best : tensor<?x2xf32>) outs(%best : tensor<?x2xf32>) -> tensor<?x2xf32>
  %root = math.sqrt %x : tensor<?x16xf32>
  return %mix, %ids, %root : tensor<?x2xf32>, tensor<?x2xi32>, tensor<?x16xf32>
}
