// GPU MODE's nvfp4_gemv, on its tensors as they lie in memory:
//
//   c[l, m] = sum_k a[l, m, k] * b[l, 0, k]
//
// b is padded to 128 rows, a whole tile of scales. Fix the sizes for speed:
//
//   quant-run examples/nvfp4_gemv.mlir --shape=M=7168,K=16384,L=1 --verify --bench

!a = !bquant.tensor<?x?x?, nvfp4, scales = swizzle_128x4>
!b = !bquant.tensor<?x128x?, nvfp4, scales = swizzle_128x4>
!b_row = !bquant.tensor<?x1x?, nvfp4, scales = swizzle_128x4>

func.func @nvfp4_gemv(%a: !a {bquant.name = "a", bquant.dims = ["L", "M", "K"]},
                      %b: !b {bquant.name = "b", bquant.dims = ["L", "", "K"]})
    -> (tensor<?x?xf16> {bquant.name = "c", bquant.dims = ["L", "M"]}) {
  %x = bquant.slice %b from 0 : !b to !b_row
  %y = bquant.matmul %a, %x : !a, !b_row -> tensor<?x1x?xf16>
  %c = tensor.collapse_shape %y [[0], [1, 2]] : tensor<?x1x?xf16> into tensor<?x?xf16>
  return %c : tensor<?x?xf16>
}
