// RUN: quant-opt %s --split-input-file --verify-diagnostics

func.func @f(%w: !bquant.tensor<64x128, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  // expected-error @below {{cannot multiply weights of shape}}
  %y = bquant.product %w : !bquant.tensor<64x128, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  }
  return %y : tensor<1x64xf32>
}

// -----

func.func @f(%w: !bquant.tensor<64x256, q8_0>, %x: tensor<1x256xi8>) -> tensor<1x64xf32> {
  // expected-error @below {{needs activations that are quantized, f32, f16 or bf16}}
  %y = bquant.product %w : !bquant.tensor<64x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xi8>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  }
  return %y : tensor<1x64xf32>
}

// -----

func.func @f(%w: !bquant.tensor<32x256, q8_0>, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  // expected-error @below {{needs an epilogue that takes f32 sums of shape}}
  %y = bquant.product %w : !bquant.tensor<32x256, q8_0> -> tensor<1x64xf32>
  prologue {
    bquant.yield %x : tensor<1x256xf32>
  } epilogue {
  ^bb0(%sums: tensor<1x64xf32>):
    bquant.yield %sums : tensor<1x64xf32>
  }
  return %y : tensor<1x64xf32>
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{which must be its results}}
  %y = bquant.map -> tensor<8xf16> {
    bquant.yield %x : tensor<8xf32>
  }
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, nvfp4>, %buffer: memref<?xi8>) {
  // expected-error @below {{must write into 2 buffers}}
  bquant.map into(%buffer : memref<?xi8>) {
    bquant.yield %w : !bquant.tensor<8x32, nvfp4>
  }
  return
}

// -----

func.func @f(%buffer: memref<?xi8>) {
  // expected-error @below {{needs 1 sizes}}
  %x = bquant.view %buffer : memref<?xi8> to tensor<?x8xf32>
  return
}

// -----

func.func @f(%w: tensor<8x32xf16>) {
  // expected-error @below {{f16}}
  %b = bquant.bitcast %w : tensor<8x32xf16> to !bquant.tensor<8x32, bf16>
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{is beside no dispatch of its own kind}}
  %y = bquant.map beside -> tensor<8xf32> {
    bquant.yield %x : tensor<8xf32>
  }
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  %y = bquant.map -> tensor<8xf32> {
    bquant.yield %x : tensor<8xf32>
  }
  // expected-error @below {{reads a dispatch that it runs beside}}
  %z = bquant.map beside -> tensor<8xf32> {
    bquant.yield %y : tensor<8xf32>
  }
  return
}
