!y = tensor<2x64xf32>

func.func @mask(%w: !bquant.tensor<64x32, q8_0>, %x: tensor<2x32xf32>) -> !y {
  %p = bquant.matmul %w, %x : !bquant.tensor<64x32, q8_0>, tensor<2x32xf32> -> !y
  %zero = arith.constant dense<0.0> : !y
  %least = arith.constant dense<0xFF800000> : !y
  %positive = arith.cmpf ogt, %p, %zero : !y
  %y = arith.select %positive, %p, %least : tensor<2x64xi1>, !y
  return %y : !y
}

func.func @overflow(%x: !y) -> tensor<2x64xf16> {
  %large = arith.constant dense<1.0e5> : !y
  %p = arith.mulf %x, %large : !y
  %y = arith.truncf %p : !y to tensor<2x64xf16>
  return %y : tensor<2x64xf16>
}
