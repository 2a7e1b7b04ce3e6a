// The gate and up products of a Llama layer, each with its own tensor scale, and SwiGLU.
// They become one kernel, which quantizes x once.
//
//   quant-run examples/swiglu.mlir --shape=M=14336 --size=N=1 --verify --bench

!w = !bquant.tensor<?x4096, nvfp4>
!q = !bquant.tensor<?x4096, q8>
!y = tensor<?x?xf32>

func.func @swiglu(%gate: !w {bquant.name = "gate", bquant.dims = ["M", ""]},
                  %gate_scale: tensor<f32>,
                  %up: !w {bquant.name = "up", bquant.dims = ["M", ""]},
                  %up_scale: tensor<f32>,
                  %x: tensor<?x4096xf32> {bquant.name = "x", bquant.dims = ["N", ""]}) -> !y {
  %q = bquant.quantize %x : tensor<?x4096xf32> to !q
  %g = bquant.matmul %gate, %q weight_scale(%gate_scale : tensor<f32>) : !w, !q -> !y
  %u = bquant.matmul %up, %q weight_scale(%up_scale : tensor<f32>) : !w, !q -> !y
  %y = linalg.map ins(%g, %u : !y, !y) outs(%g : !y) (%a: f32, %b: f32, %unused: f32) {
    %one = arith.constant 1.0 : f32
    %negated = arith.negf %a : f32
    %exp = math.exp %negated : f32
    %divisor = arith.addf %one, %exp : f32
    %silu = arith.divf %a, %divisor : f32
    %product = arith.mulf %silu, %b : f32
    linalg.yield %product : f32
  }
  return %y : !y
}
