// The experts of a layer of Qwen3 30B-A3B. For one token they are four kernels: the norm and the
// router; top-k and its softmax; gate, up and the GLU; down, the mix and the residual.
//
//   quant-run examples/moe_layer.mlir --shape=N=1 --verify

!x = tensor<?x2048xf32>
!scores = tensor<?x8xf32>
!ids = tensor<?x8xi64>
!hidden = tensor<?x8x768xf32>
!x8 = !bquant.tensor<?x2048, q8>
!hidden8 = !bquant.tensor<?x8x768, q8>
!router = !bquant.tensor<128x2048, f32>
!up = !bquant.tensor<128x768x2048, q4_K>
!down = !bquant.tensor<128x2048x768, q6_K>

#all = affine_map<(n, k) -> (n, k)>
#token = affine_map<(n, k) -> (n)>
#channel = affine_map<(n, k) -> (k)>

func.func @experts(%wr: !router, %wg: !up, %wu: !up, %wd: !down, %gain: tensor<2048xf32>,
                   %x: !x {bquant.dims = ["N", ""]}) -> !x {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : !x
  %zeros = tensor.splat %zero[%n] : tensor<?xf32>
  %squares = linalg.reduce ins(%x : !x) outs(%zeros : tensor<?xf32>) dimensions = [1]
    (%a: f32, %sum: f32) {
      %next = math.fma %a, %a, %sum : f32
      linalg.yield %next : f32
    }
  %h = linalg.generic {indexing_maps = [#all, #token, #channel, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %squares, %gain : !x, tensor<?xf32>, tensor<2048xf32>) outs(%x : !x) {
  ^bb0(%a: f32, %sum: f32, %g: f32, %unused: f32):
    %share = arith.constant 4.8828125e-4 : f32
    %epsilon = arith.constant 1.0e-6 : f32
    %mean = math.fma %sum, %share, %epsilon : f32
    %scale = math.rsqrt %mean : f32
    %unit = arith.mulf %a, %scale : f32
    %scaled = arith.mulf %unit, %g : f32
    linalg.yield %scaled : f32
  } -> !x

  %logits = bquant.matmul %wr, %h : !router, !x -> tensor<?x128xf32>
  %best, %ids = bquant.top_k %logits : tensor<?x128xf32> -> !scores, !ids
  %mix = linalg.softmax dimension(1) ins(%best : !scores) outs(%best : !scores) -> !scores

  %h8 = bquant.quantize %h : !x to !x8
  %gate = bquant.matmul %wg, %h8 ids(%ids : !ids) : !up, !x8 -> !hidden
  %up = bquant.matmul %wu, %h8 ids(%ids : !ids) : !up, !x8 -> !hidden
  %glu = linalg.map ins(%gate, %up : !hidden, !hidden) outs(%gate : !hidden)
    (%g: f32, %u: f32, %unused: f32) {
      %one = arith.constant 1.0 : f32
      %negated = arith.negf %g : f32
      %power = math.exp %negated : f32
      %divisor = arith.addf %power, %one : f32
      %silu = arith.divf %g, %divisor : f32
      %product = arith.mulf %silu, %u : f32
      linalg.yield %product : f32
    }

  %glu8 = bquant.quantize %glu : !hidden to !hidden8
  %down = bquant.matmul %wd, %glu8 ids(%ids : !ids) mix(%mix : !scores) : !down, !hidden8 -> !x
  %y = arith.addf %down, %x : !x
  return %y : !x
}
