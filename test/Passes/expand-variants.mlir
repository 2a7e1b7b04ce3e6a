// RUN: quant-opt %s --bquant-expand-variants --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @ranges
// CHECK-NEXT: bquant.product %arg0 :
// CHECK: } kernels {
// CHECK-NEXT: bquant_tile.variant from 1 #bquant.schedule<max_columns = 1, {{.*}} packing = fused, {{.*}}> {
// CHECK-NEXT: bquant_tile.multiply
// CHECK-NEXT: }
// CHECK-NEXT: bquant_tile.variant from 2 #bquant.schedule<engine = {{.*}} split_depth = 2, distribution = runs> {
// CHECK-NEXT: bquant_tile.pack
// CHECK-NEXT: bquant_tile.multiply
// CHECK-NEXT: bquant_tile.add_parts
func.func @ranges(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<?x256xf32>) -> tensor<?x64xf32> {
  %y = bquant.product %w {bquant.schedule = [
      #bquant.schedule<max_columns = 1, packing = fused, split_depth = 1, distribution = runs>,
      #bquant.schedule<packing = streamed, split_depth = 2, distribution = runs>]} : !bquant.tensor<64x256, q8_0> -> tensor<?x64xf32>
  prologue {
    bquant.yield %x : tensor<?x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<?x64xf32>):
    bquant.yield %sums : tensor<?x64xf32>
  }
  return %y : tensor<?x64xf32>
}

// CHECK-LABEL: func @experts
// CHECK: bquant_tile.group_slots
// CHECK-NEXT: bquant_tile.pack
// CHECK-NEXT: bquant_tile.multiply
func.func @experts(%w: !bquant.tensor<4x64x256, q8_0>, %x: tensor<32x256xf16>, %ids: tensor<32x2xi32>) -> tensor<32x2x64xf32> {
  %y = bquant.product %w {bquant.schedule = #bquant.schedule<tile_columns = 8, packing = streamed>}
      : !bquant.tensor<4x64x256, q8_0> -> tensor<32x2x64xf32>
  prologue {
    bquant.yield %x, %ids : tensor<32x256xf16>, tensor<32x2xi32>
  } epilogue {
  ^bb0(%sums: tensor<32x2x64xf32>):
    bquant.yield %sums : tensor<32x2x64xf32>
  }
  return %y : tensor<32x2x64xf32>
}

// -----

func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  // expected-error @below {{the product has no schedule}}
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  }
  return %y : tensor<1x64xf32>
}

// -----

func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf16>) -> tensor<1x64xf32> {
  // expected-error @below {{sm_90 has no wgmma}}
  %y = bquant.product %w {bquant.schedule = #bquant.schedule<engine = wgmma>} : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf16>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  }
  return %y : tensor<1x64xf32>
}
