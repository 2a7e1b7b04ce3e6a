!w = !bquant.tensor<64x256, q4_K>

func.func private @linear(%w: !w, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  %y = bquant.matmul %w, %x : !w, tensor<1x256xf32> -> tensor<1x64xf32>
  return %y : tensor<1x64xf32>
}

func.func @f(%w: !w, %x: tensor<1x256xf32>) -> tensor<1x64xf32> {
  %y = call @linear(%w, %x) : (!w, tensor<1x256xf32>) -> tensor<1x64xf32>
  return %y : tensor<1x64xf32>
}
