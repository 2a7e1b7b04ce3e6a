// RUN: quant-compile %s --target=sm_90a --shape=N=512 --emit=ptx -o - | FileCheck %s --check-prefix=ONCE
// RUN: quant-compile %s --target=sm_90a --shape=N=8192 --emit=ptx -o - | FileCheck %s --check-prefix=AGAIN

// Weights that one tile of slots reads must not push the activations out of L2.
// ONCE: cp.async.bulk{{.*}}cache_hint
// AGAIN-NOT: cache_hint
// AGAIN: cp.async.bulk
// AGAIN-NOT: cache_hint
!experts = !bquant.tensor<128x768x2048, q4_K>
func.func @f(%w: !experts, %x: tensor<?x2048xbf16> {bquant.dims = ["N", ""]}, %ids: tensor<?x8xi32>)
    -> tensor<?x8x768xf32> {
  %y = bquant.matmul %w, %x ids(%ids : tensor<?x8xi32>) : !experts, tensor<?x2048xbf16> -> tensor<?x8x768xf32>
  return %y : tensor<?x8x768xf32>
}
