//===- BQuantOps.td - Operations on quantized tensors ------*- tablegen -*-===//

#ifndef BQUANT_OPS_TD
#define BQUANT_OPS_TD

include "BQuantTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def BQuant_Floats : RankedTensorOf<[F32, F16, BF16]>;
def BQuant_Scalar : 0DTensorOf<[F32, F16, BF16]>;
def BQuant_Ids : RankedTensorOf<[I32, I64]>;
def BQuant_Activations : AnyTypeOf<[BQuant_Floats, BQuant_QuantizedTensorType]>;

def BQuant_MatmulOp : BQuant_Op<"matmul", [Pure, AttrSizedOperandSegments]> {
  let summary = "Multiplies activations by quantized weights";
  let description = [{
    `Y[n, m] = narrow(S * weight_scale * input_scale + bias)`, where
    `S = sum_k X[n, k] * W[m, k]`. All of it is f32 until the result is
    narrowed to its type. Float activations are used as they are.

    | Form | W | X | Y |
    |---|---|---|---|
    | plain | `[b.., M, K]` or `[M, K]` | `[B.., N, K]` | `[B.., N, M]` |
    | `ids` `[T, S]` | `[E, M, K]` | `[T, K]`, `[T, 1, K]` or `[T, S, K]` | `[T, S, M]` |
    | `ids` and `mix` `[T, S]` | `[E, M, K]` | the same | `[T, M]` |

    There are up to two batch dimensions. Each `B` is a multiple of its `b`,
    and batch `i` uses matrix `i / (B / b)`.

    With `ids`, slot `s` of token `t` uses matrix `ids[t, s]`. Ids may repeat.
    An id outside `[0, E)` reads nothing and gives zeros, without bias. `mix`
    sums the slots of a token, each times `mix[t, s]`, before narrowing; a slot
    with a bad id adds nothing, whatever its activations and `mix` hold.

    `weight_scale` has rank 0, W's batch dimensions, or those and M. `bias` has
    W's batch dimensions and M. The clauses may come in any order.

    ```mlir
    %y = bquant.matmul %w, %x ids(%ids : tensor<?x4xi32>) bias(%b : tensor<32x5760xbf16>)
        : !bquant.tensor<32x5760x2880, mxfp4>, tensor<?x2880xbf16> -> tensor<?x4x5760xbf16>
    ```
  }];
  let arguments = (ins
    BQuant_QuantizedTensorType:$weights,
    BQuant_Activations:$input,
    Optional<BQuant_Ids>:$ids,
    Optional<BQuant_Floats>:$weight_scale,
    Optional<BQuant_Scalar>:$input_scale,
    Optional<BQuant_Floats>:$bias,
    Optional<BQuant_Floats>:$mix);
  let results = (outs BQuant_Floats:$result);
  let assemblyFormat = [{
    $weights `,` $input oilist(
        `ids` `(` $ids `:` type($ids) `)`
      | `weight_scale` `(` $weight_scale `:` type($weight_scale) `)`
      | `input_scale` `(` $input_scale `:` type($input_scale) `)`
      | `bias` `(` $bias `:` type($bias) `)`
      | `mix` `(` $mix `:` type($mix) `)`)
    attr-dict `:` qualified(type($weights)) `,` type($input) `->` type($result)
  }];
  let hasVerifier = 1;
}

def BQuant_TopKOp
    : BQuant_Op<"top_k", [Pure, AllElementTypesMatch<["input", "values"]>]> {
  let summary = "The largest elements of each row, and where they are";
  let description = [{
    k is the results' last size, which is static. The largest element comes first.
    Of equal ones the earlier wins, zeros of either sign are equal, and NaN is larger
    than any number. The work is quadratic in the length of a row, which suits a
    router's experts but not a vocabulary.

    ```mlir
    %scores, %ids = bquant.top_k %logits : tensor<?x128xf32> -> tensor<?x8xf32>, tensor<?x8xi32>
    ```
  }];
  let arguments = (ins BQuant_Floats:$input);
  let results = (outs BQuant_Floats:$values, BQuant_Ids:$ids);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($values) `,` type($ids)";
  let hasVerifier = 1;
}

def BQuant_QuantizeOp : BQuant_Op<"quantize", [Pure]> {
  let summary = "Rounds floats to a block format";
  let description = [{
    Gives `q` with `q * t` near `input`, where `t` is `scale`, or 1. The bits
    are the same on every device.

    The format's code must be one signed, e2m1 or e4m3 field and its scale one
    float field, with no offset, and these fields must cover each bit of the
    block once. With `amax` the largest magnitude of a group, its scale is

    - for e8m0, `2^(floor(log2(amax / t)) - floor(log2(largest code)))`, the
      OCP microscaling rule;
    - otherwise `amax / (largest * t)` in f32, where `largest` is the largest
      code, rounded to nearest even, saturating.

    A code is `x / (stored scale * t)`, by f32 division, rounded to nearest
    even, saturating. It is zero if that divisor is.

    ```mlir
    %q = bquant.quantize %x scale(%t : tensor<f32>)
        : tensor<?x4096xf32> to !bquant.tensor<?x4096, nvfp4>
    ```
  }];
  let arguments = (ins BQuant_Floats:$input, Optional<BQuant_Scalar>:$scale);
  let results = (outs BQuant_QuantizedTensorType:$result);
  let assemblyFormat = [{
    $input (`scale` `(` $scale^ `:` type($scale) `)`)?
    attr-dict `:` type($input) `to` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def BQuant_DequantizeOp
    : BQuant_Op<"dequantize", [Pure, AttrSizedOperandSegments]> {
  let summary = "Decodes a quantized tensor, or some of its rows";
  let description = [{
    Each element is decoded to f32, multiplied by `scale` and narrowed to the
    result's type. `scale` has rank 0, the source's batch dimensions, or those
    and its rows.

    With `rows`, of rank 1 or 2, the source is a matrix `[M, K]` and the result
    is `[rows.., K]`. An id outside `[0, M)` reads nothing and gives zeros.

    ```mlir
    %e = bquant.dequantize %w rows(%tokens : tensor<?xi32>)
        : !bquant.tensor<32000x4096, q6_K> to tensor<?x4096xf16>
    ```
  }];
  let arguments = (ins
    BQuant_QuantizedTensorType:$source,
    Optional<BQuant_Floats>:$scale,
    Optional<BQuant_Ids>:$rows);
  let results = (outs BQuant_Floats:$result);
  let assemblyFormat = [{
    $source oilist(
        `scale` `(` $scale `:` type($scale) `)`
      | `rows` `(` $rows `:` type($rows) `)`)
    attr-dict `:` qualified(type($source)) `to` type($result)
  }];
  let hasVerifier = 1;
}

def BQuant_RelayoutOp : BQuant_Op<"relayout", [Pure]> {
  let summary = "Copies a quantized tensor into other plane layouts";
  let description = [{
    The shape, the format and the bytes of every block stay the same.

    ```mlir
    %r = bquant.relayout %q : !bquant.tensor<?x4096, nvfp4>
        to !bquant.tensor<?x4096, nvfp4, scales = swizzle_128x4>
    ```

    With `columns`, a tensor whose format has an index loses it. Column `k` of
    the result is column `columns[k]` of the source, or column 0 if that is out
    of range, and each block takes the indexed cells of its first column. So an
    order that sorts the index keeps every value, if the index names each block
    for as many columns as the block has. The result's format is the source's
    without the index, and `columns` has the source's shape without the rows.

    ```mlir
    #shuffled = #bquant.format<block = 32, plane groups = index,
      plane codes = 1 byte per element, plane scales = 2 bytes by groups,
      scale(g) = f16(scales, byte 0), code(i) = i8(codes, byte i)>
    #sorted = #bquant.format<block = 32,
      plane codes = 1 byte per element, plane scales = 2 bytes,
      scale(g) = f16(scales, byte 0), code(i) = i8(codes, byte i)>

    func.func @sort(%w: !bquant.tensor<64x256, #shuffled>, %order: tensor<256xi32>)
        -> !bquant.tensor<64x256, #sorted> {
      %r = bquant.relayout %w columns(%order : tensor<256xi32>)
          : !bquant.tensor<64x256, #shuffled> to !bquant.tensor<64x256, #sorted>
      return %r : !bquant.tensor<64x256, #sorted>
    }
    ```
  }];
  let arguments = (ins BQuant_QuantizedTensorType:$source,
                       Optional<RankedTensorOf<[I32, I64]>>:$columns);
  let results = (outs BQuant_QuantizedTensorType:$result);
  let assemblyFormat = [{
    $source (`columns` `(` $columns^ `:` type($columns) `)`)? attr-dict
    `:` qualified(type($source)) `to` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def BQuant_SliceOp : BQuant_Op<"slice", [Pure]> {
  let summary = "Views evenly spaced rows of a quantized tensor";
  let description = [{
    Row `r` of each matrix of the result is row `from + r * step` of the
    source's. The result has a static number of rows, all inside the source,
    and otherwise the source's type. Nothing is copied.

    ```mlir
    %up = bquant.slice %w from 1 step 2
        : !bquant.tensor<32x5760x2880, mxfp4> to !bquant.tensor<32x2880x2880, mxfp4>
    ```
  }];
  let arguments = (ins
    BQuant_QuantizedTensorType:$source,
    ConfinedAttr<I64Attr, [IntNonNegative]>:$from,
    DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$step);
  let results = (outs BQuant_QuantizedTensorType:$result);
  let assemblyFormat = [{
    $source `from` $from (`step` $step^)?
    attr-dict `:` qualified(type($source)) `to` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def BQuant_BitcastOp : BQuant_Op<"bitcast", [Pure]> {
  let summary = "Views a dense tensor as blocks of one number";
  let description = [{
    The result has the source's shape, and the format `f32`, `f16` or `bf16` that
    is its element type. Nothing is copied, so the source's rows must be
    contiguous, and its buffer aligned to 16 bytes. A dense contraction gets its
    weights this way.

    ```mlir
    %blocks = bquant.bitcast %w : tensor<4096x4096xbf16> to !bquant.tensor<4096x4096, bf16>
    ```
  }];
  let arguments = (ins BQuant_Floats:$source);
  let results = (outs BQuant_QuantizedTensorType:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$source)>];
  let assemblyFormat = [{
    $source attr-dict `:` type($source) `to` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def BQuant_GatherOp
    : BQuant_Op<"gather", [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Picks entries of a dense tensor's first dimension";
  let description = [{
    `result[i.., j..] = source[ids[i..], j..]`. An id outside the source's first
    dimension reads nothing and gives zeros. Lowering to linalg uses it to keep
    the maps of an expert-indexed contraction projected permutations.

    ```mlir
    %chosen = bquant.gather %w ids(%ids : tensor<?x4xi32>)
        : tensor<32x64x256xf32> to tensor<?x4x64x256xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, BQuant_Ids:$ids);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `ids` `(` $ids `:` type($ids) `)`
    attr-dict `:` type($source) `to` type($result)
  }];
  let hasVerifier = 1;
}

def BQuant_RepeatOp
    : BQuant_Op<"repeat", [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "Broadcasts leading dimensions by integer ratios";
  let description = [{
    `sizes` are the result's leading sizes, each a multiple `B` of the source's
    size `b`. Along those, index `i` of the result is index `i / (B / b)` of the
    source; the other dimensions stay. Lowering to linalg uses it to keep the
    maps of a batched contraction projected permutations.

    ```mlir
    %all = bquant.repeat %w sizes(%heads) : tensor<8x64x256xf32> to tensor<?x64x256xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `sizes` `(` $sizes `)` attr-dict `:` type($source) `to` type($result)
  }];
  let hasVerifier = 1;
}

#endif // BQUANT_OPS_TD
