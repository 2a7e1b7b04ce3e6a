// GPU MODE's nvfp4_gemm, on its tensors as they lie in memory:
//
//   c[l, m, n] = sum_k a[l, m, k] * b[l, n, k]
//
// b plays the part of the weights, and M counts the columns.
//
//   quant-run examples/nvfp4_gemm.mlir --shape=M=128,N=7168,K=16384,L=1 --verify --bench

!fp4 = !bquant.tensor<?x?x?, nvfp4, scales = swizzle_128x4>

func.func @nvfp4_gemm(%a: !fp4 {bquant.name = "a", bquant.dims = ["L", "M", "K"]},
                      %b: !fp4 {bquant.name = "b", bquant.dims = ["L", "N", "K"]})
    -> (tensor<?x?x?xf16> {bquant.name = "c", bquant.dims = ["L", "M", "N"]}) {
  %c = bquant.matmul %b, %a : !fp4, !fp4 -> tensor<?x?x?xf16>
  return %c : tensor<?x?x?xf16>
}
