// RUN: quant-opt %s --bquant-choose-schedules=target=sm_80 --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: module attributes {bquant.target = "sm_80"}

// CHECK-LABEL: func @given
// CHECK: #bquant.schedule<max_columns = 1, engine = fma, copy = async, {{.*}} warps = 2, {{.*}} distribution = runs>
func.func @given(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  %y = bquant.product %w {bquant.schedule = #bquant.schedule<warps = 2>} : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  }
  return %y : tensor<1x64xf32>
}

// CHECK-LABEL: func @ranges
// CHECK: [#bquant.schedule<max_columns = 1, {{.*}}>, #bquant.schedule<max_columns = 8, engine = mma_half, {{[^#]*}}>]
func.func @ranges(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<?x256xbf16>) -> tensor<?x64xf32> {
  %y = bquant.product %w {bquant.max_columns = 8} : !bquant.tensor<64x256, q8_0> -> tensor<?x64xf32>
  prologue {
    bquant.yield %x : tensor<?x256xbf16>
  } epilogue {
  ^bb0(%sums: tensor<?x64xf32>):
    bquant.yield %sums : tensor<?x64xf32>
  }
  return %y : tensor<?x64xf32>
}

// -----

func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  // expected-error @below {{sm_80 has no bulk copies}}
  %y = bquant.product %w {bquant.schedule = #bquant.schedule<copy = bulk>} : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  }
  return %y : tensor<1x64xf32>
}

// -----

// The reason is about what was given, and not about a field that the search tried.
func.func @f(%w: !bquant.tensor<64x256, nvfp4>, %x: tensor<8x256xbf16>) -> tensor<8x64xf32> {
  // expected-error @below {{table_copies needs a codebook}}
  %y = bquant.product %w {bquant.schedule = #bquant.schedule<table_copies = 32>} : !bquant.tensor<64x256, nvfp4> -> tensor<8x64xf32>
  prologue {
    bquant.yield %x : tensor<8x256xbf16>
  } epilogue {
  ^bb0(%sums: tensor<8x64xf32>):
    bquant.yield %sums : tensor<8x64xf32>
  }
  return %y : tensor<8x64xf32>
}

// -----

// expected-error @below {{must first go through bquant-form-dispatches}}
func.func @unformed(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = math.exp %x : tensor<8xf32>
  return %y : tensor<8xf32>
}
