// RUN: quant-opt %s --convert-bquant-to-linalg --bquant-form-dispatches --bquant-choose-schedules=target=sm_90a | FileCheck %s

!w = !bquant.tensor<14336x14336, q4_K>
!x = tensor<1x14336xf32>
!q = !bquant.tensor<1x14336, q8>

// In a chain, one token takes no packing kernel, and no block starts early beside such large ones.
// CHECK-LABEL: func @chain
// CHECK: packing = fused, overlap = none
// CHECK: packing = fused, overlap = none
func.func @chain(%w: !w, %small: !bquant.tensor<512x14336, q4_K>, %x: !x) -> tensor<1x512xf32> {
  %q = bquant.quantize %x : !x to !q
  %y = bquant.matmul %w, %q : !w, !q -> !x
  %r = bquant.quantize %y : !x to !q
  %z = bquant.matmul %small, %r : !bquant.tensor<512x14336, q4_K>, !q -> tensor<1x512xf32>
  return %z : tensor<1x512xf32>
}
