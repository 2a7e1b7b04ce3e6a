// A decoder layer of Llama 3.2 1B in Q4_K_M, as the functions before and after its attention. For
// one token they are one kernel and three.
//
//   quant-run examples/dense_layer.mlir --shape=N=1 --size=S=64 --verify

!x = tensor<?x2048xf32>
!kv = tensor<?x512xf32>
!cache = tensor<?x512xf16>
!angles = tensor<?x32xf32>
!heads = tensor<?x?x32x2xf32>
!hidden = tensor<?x8192xf32>
!x8 = !bquant.tensor<?x2048, q8>
!square = !bquant.tensor<2048x2048, q4_K>
!wk = !bquant.tensor<512x2048, q4_K>
!wv = !bquant.tensor<512x2048, q6_K>
!up = !bquant.tensor<8192x2048, q4_K>
!down = !bquant.tensor<2048x8192, q6_K>

#all = affine_map<(n, k) -> (n, k)>
#token = affine_map<(n, k) -> (n)>
#channel = affine_map<(n, k) -> (k)>

func.func private @rms_norm(%x: !x, %gain: tensor<2048xf32>) -> !x {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : !x
  %zeros = tensor.splat %zero[%n] : tensor<?xf32>
  %squares = linalg.reduce ins(%x : !x) outs(%zeros : tensor<?xf32>) dimensions = [1]
    (%a: f32, %sum: f32) {
      %next = math.fma %a, %a, %sum : f32
      linalg.yield %next : f32
    }
  %y = linalg.generic {indexing_maps = [#all, #token, #channel, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %squares, %gain : !x, tensor<?xf32>, tensor<2048xf32>) outs(%x : !x) {
  ^bb0(%a: f32, %sum: f32, %g: f32, %unused: f32):
    %share = arith.constant 4.8828125e-4 : f32
    %epsilon = arith.constant 1.0e-5 : f32
    %mean = math.fma %sum, %share, %epsilon : f32
    %scale = math.rsqrt %mean : f32
    %unit = arith.mulf %a, %scale : f32
    %scaled = arith.mulf %unit, %g : f32
    linalg.yield %scaled : f32
  } -> !x
  return %y : !x
}

// Turns each pair of neighbours in a head. Element s reads both of its pair.
func.func private @rope(%x: !heads, %cos: !angles, %sin: !angles) -> !heads {
  %y = linalg.generic {
      indexing_maps = [affine_map<(n, h, p, s) -> (n, h, p, 0)>, affine_map<(n, h, p, s) -> (n, h, p, 1)>,
                       affine_map<(n, h, p, s) -> (n, p)>, affine_map<(n, h, p, s) -> (n, p)>,
                       affine_map<(n, h, p, s) -> (n, h, p, s)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%x, %x, %cos, %sin : !heads, !heads, !angles, !angles) outs(%x : !heads) {
  ^bb0(%a: f32, %b: f32, %c: f32, %s: f32, %unused: f32):
    %ac = arith.mulf %a, %c : f32
    %bs = arith.mulf %b, %s : f32
    %first = arith.subf %ac, %bs : f32
    %bc = arith.mulf %b, %c : f32
    %second = math.fma %a, %s, %bc : f32
    %side = linalg.index 3 : index
    %is_second = arith.index_cast %side : index to i1
    %turned = arith.select %is_second, %second, %first : f32
    linalg.yield %turned : f32
  } -> !heads
  return %y : !heads
}

// A caller that gives one pointer for a cache and its result has only the new rows written.
func.func @attention_inputs(
    %wq: !square, %wk: !wk, %wv: !wv, %gain: tensor<2048xf32>, %x: !x {bquant.dims = ["N", ""]},
    %cos: !angles, %sin: !angles, %places: tensor<?x1xi64>,
    %keys: !cache {bquant.dims = ["S", ""]}, %values: !cache {bquant.dims = ["S", ""]})
    -> (tensor<?x32x32x2xf32>, !cache, !cache) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !x
  %h = call @rms_norm(%x, %gain) : (!x, tensor<2048xf32>) -> !x
  %h8 = bquant.quantize %h : !x to !x8
  %q = bquant.matmul %wq, %h8 : !square, !x8 -> !x
  %k = bquant.matmul %wk, %h8 : !wk, !x8 -> !kv
  %v = bquant.matmul %wv, %h8 : !wv, !x8 -> !kv

  %q_pairs = tensor.expand_shape %q [[0], [1, 2, 3]] output_shape [%n, 32, 32, 2] : !x into tensor<?x32x32x2xf32>
  %q_heads = tensor.cast %q_pairs : tensor<?x32x32x2xf32> to !heads
  %q_turned = call @rope(%q_heads, %cos, %sin) : (!heads, !angles, !angles) -> !heads
  %queries = tensor.cast %q_turned : !heads to tensor<?x32x32x2xf32>

  %k_pairs = tensor.expand_shape %k [[0], [1, 2, 3]] output_shape [%n, 8, 32, 2] : !kv into tensor<?x8x32x2xf32>
  %k_heads = tensor.cast %k_pairs : tensor<?x8x32x2xf32> to !heads
  %k_turned = call @rope(%k_heads, %cos, %sin) : (!heads, !angles, !angles) -> !heads
  %k_flat = tensor.collapse_shape %k_turned [[0], [1, 2, 3]] : !heads into tensor<?x?xf32>
  %k_rows = tensor.cast %k_flat : tensor<?x?xf32> to !kv

  %k16 = arith.truncf %k_rows : !kv to !cache
  %v16 = arith.truncf %v : !kv to !cache
  %new_keys = tensor.scatter %k16 into %keys[%places] scatter_dims([0]) unique
      : (!cache, !cache, tensor<?x1xi64>) -> !cache
  %new_values = tensor.scatter %v16 into %values[%places] scatter_dims([0]) unique
      : (!cache, !cache, tensor<?x1xi64>) -> !cache
  return %queries, %new_keys, %new_values : tensor<?x32x32x2xf32>, !cache, !cache
}

func.func @after_attention(
    %wo: !square, %wg: !up, %wu: !up, %wd: !down, %gain: tensor<2048xf32>,
    %x: !x {bquant.dims = ["N", ""]}, %attended: !x) -> !x {
  %attended8 = bquant.quantize %attended : !x to !x8
  %o = bquant.matmul %wo, %attended8 : !square, !x8 -> !x
  %residual = arith.addf %o, %x : !x

  %h = call @rms_norm(%residual, %gain) : (!x, tensor<2048xf32>) -> !x
  %h8 = bquant.quantize %h : !x to !x8
  %gate = bquant.matmul %wg, %h8 : !up, !x8 -> !hidden
  %up = bquant.matmul %wu, %h8 : !up, !x8 -> !hidden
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

  %glu8 = bquant.quantize %glu : !hidden to !bquant.tensor<?x8192, q8>
  %down = bquant.matmul %wd, %glu8 : !down, !bquant.tensor<?x8192, q8> -> !x
  %y = arith.addf %down, %residual : !x
  return %y : !x
}
