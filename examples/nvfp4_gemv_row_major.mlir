// nvfp4_gemv.mlir with row-major scales.

!a = !bquant.tensor<?x?x?, nvfp4>
!b = !bquant.tensor<?x128x?, nvfp4>
!b_row = !bquant.tensor<?x1x?, nvfp4>

func.func @nvfp4_gemv_row_major(%a: !a {bquant.name = "a", bquant.dims = ["L", "M", "K"]},
                      %b: !b {bquant.name = "b", bquant.dims = ["L", "", "K"]})
    -> (tensor<?x?xf16> {bquant.name = "c", bquant.dims = ["L", "M"]}) {
  %x = bquant.slice %b from 0 : !b to !b_row
  %y = bquant.matmul %a, %x : !a, !b_row -> tensor<?x1x?xf16>
  %c = tensor.collapse_shape %y [[0], [1, 2]] : tensor<?x1x?xf16> into tensor<?x?xf16>
  return %c : tensor<?x?xf16>
}
