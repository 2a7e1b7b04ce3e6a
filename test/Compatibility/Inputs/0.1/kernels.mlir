func.func @rotate(%w: !bquant.tensor<1024x1024, q8_0> {bquant.name = "w"},
                  %x: tensor<?x1024xf32> {bquant.name = "x", bquant.dims = ["N", ""]})
    -> (tensor<?x1024xf32> {bquant.name = "y"}) {
  %y = bquant.matmul %w, %x : !bquant.tensor<1024x1024, q8_0>, tensor<?x1024xf32> -> tensor<?x1024xf32>
  return %y : tensor<?x1024xf32>
}

func.func @experts(%w: !bquant.tensor<4x256x1024, q8_0> {bquant.name = "w"},
                   %x: tensor<?x1024xf32> {bquant.name = "x", bquant.dims = ["N", ""]},
                   %ids: tensor<?x2xi32> {bquant.name = "ids", bquant.dims = ["N", ""]})
    -> (tensor<?x2x256xf32> {bquant.name = "y"}) {
  %y = bquant.matmul %w, %x ids(%ids : tensor<?x2xi32>)
      : !bquant.tensor<4x256x1024, q8_0>, tensor<?x1024xf32> -> tensor<?x2x256xf32>
  return %y : tensor<?x2x256xf32>
}
