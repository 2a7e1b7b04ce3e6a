// DEFINE: %{expand} = quant-opt %s --convert-bquant-to-linalg --bquant-select-schedule --bquant-expand-variants
// RUN: %{expand} | FileCheck %s --check-prefix=SHARES
// RUN: %{expand} --bquant-assign-buffers --bquant-distribute --bquant-lower-jobs --bquant-lower-slices \
// RUN:   --bquant-lower-transfers --bquant-lower-rings --bquant-lower-helpers --bquant-merge-launches | FileCheck %s
// RUN: not %{expand} --bquant-merge-launches 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: must be lowered before launches are merged

!v = !bquant.tensor<3072x4096, q4_K>
!w = !bquant.tensor<1024x4096, q4_K>
!x = tensor<8x4096xbf16>

// SHARES-LABEL: func @alike
// SHARES: variant from 1 share {{(9[0-9]|10[0-5])}} #
// SHARES: bquant.product beside
// SHARES: variant from 1 share {{(2[7-9]|3[0-9]|4[0-2])}} #

// CHECK-LABEL: func @alike
// CHECK-NOT: bquant.product
// CHECK: gpu.launch {{.*}} function(@pack)
// CHECK: gpu.launch {{.*}} function(@product)
// CHECK-COUNT-1: gpu.block_id
// CHECK-NOT: gpu.block_id
// CHECK: bquant.follows = "{{.*}} beside max_columns = 8
// CHECK-NOT: gpu.launch
func.func @alike(%v: !v, %w: !w, %x: !x) -> (tensor<8x3072xf32>, tensor<8x1024xf32>) {
  %y = bquant.matmul %v, %x {bquant.schedule = #bquant.schedule<packing = separate, split_depth = 1, distribution = runs>}
      : !v, !x -> tensor<8x3072xf32>
  %z = bquant.matmul %w, %x : !w, !x -> tensor<8x1024xf32>
  return %y, %z : tensor<8x3072xf32>, tensor<8x1024xf32>
}

// Blocks of different sizes keep their kernels, and each has the whole card.
// SHARES-LABEL: func @unlike
// SHARES-NOT: share

// CHECK-LABEL: func @unlike
// CHECK: bquant.product %
// CHECK: gpu.launch {{.*}} function(@product)
// CHECK: bquant.product beside
// CHECK: gpu.launch {{.*}} function(@product)
func.func @unlike(%v: !v, %w: !w, %x: !x) -> (tensor<8x3072xf32>, tensor<8x1024xf32>) {
  %y = bquant.matmul %v, %x {bquant.schedule = #bquant.schedule<warps = 8>} : !v, !x -> tensor<8x3072xf32>
  %z = bquant.matmul %w, %x {bquant.schedule = #bquant.schedule<warps = 2>} : !w, !x -> tensor<8x1024xf32>
  return %y, %z : tensor<8x3072xf32>, tensor<8x1024xf32>
}
