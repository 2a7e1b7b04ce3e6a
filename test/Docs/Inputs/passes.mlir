// What the examples of docs/reference/passes.md are excerpts of, with N = 8.

!w = !bquant.tensor<4096x4096, q4_K>

func.func @layer(%w: !w, %x: tensor<?x4096xf32> {bquant.dims = ["N", ""]}) -> tensor<?x4096xf32> {
  %q = bquant.quantize %x : tensor<?x4096xf32> to !bquant.tensor<?x4096, q8>
  %y = bquant.matmul %w, %q : !w, !bquant.tensor<?x4096, q8> -> tensor<?x4096xf32>
  %z = math.tanh %y : tensor<?x4096xf32>
  return %z : tensor<?x4096xf32>
}

func.func @dense(%w: tensor<64x256xf32>, %x: tensor<256xf32>, %r: tensor<64xf32>) -> tensor<64xf32> {
  %y = linalg.matvec ins(%w, %x : tensor<64x256xf32>, tensor<256xf32>) outs(%r : tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

func.func @pair(%v: !w, %w: !w, %x: tensor<1x4096xf32>) -> (tensor<1x4096xf32>, tensor<1x4096xf32>) {
  %y = bquant.matmul %v, %x : !w, tensor<1x4096xf32> -> tensor<1x4096xf32>
  %z = bquant.matmul %w, %x : !w, tensor<1x4096xf32> -> tensor<1x4096xf32>
  return %y, %z : tensor<1x4096xf32>, tensor<1x4096xf32>
}

func.func @scaled(%x: tensor<64xf32>, %factor: f32) -> tensor<64xf32> {
  %factors = tensor.splat %factor : tensor<64xf32>
  %y = arith.mulf %x, %factors : tensor<64xf32>
  return %y : tensor<64xf32>
}

func.func private @helper(%x: tensor<64xf32>) -> tensor<64xf32> {
  %y = math.sqrt %x : tensor<64xf32>
  return %y : tensor<64xf32>
}

func.func @root(%x: tensor<64xf32>) -> tensor<64xf32> {
  %y = call @helper(%x) : (tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}
