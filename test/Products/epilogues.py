# RUN: %python %s %t.mlir %examples sm_90a
# RUN: %python %s %t.mlir %examples sm_80
# RUN: %python %s %t.mlir %examples sm_120a
# RUN: %python %s %t.mlir %examples sm_100a
# RUN: %python %s %t.mlir %examples host
"""Ops around a product give NumPy's values, and join its kernel where they can."""

import math
import re
import sys
from pathlib import Path

import ml_dtypes
import numpy as np

import oracle
from harness import assert_close, on, run, run_kernel, run_tests

path, examples, target = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
rng = np.random.default_rng(0)


def draw(name, shape):
    planes, values = oracle.random_tensor(rng, name, shape, signed=False)
    return planes, values.astype(np.float64)


def floats(*shape):
    return oracle.random_floats(rng, shape, "bf16")


def check(text, inputs, expected, precision="f32", kernels=("product",), flags=()):
    """`kernels` are the roles of those that do more than pack, group or sum partial results."""
    path.write_text(text)
    assert_close(run_kernel(path, inputs, *on(target), *flags), expected, precision)
    if target != "host" and kernels:
        ptx = run("quant-compile", path, f"--target={target}", *flags).stdout
        roles = re.findall(r"\.entry \w+?__([a-z]+)", ptx)
        assert [role for role in roles if role not in ("pack", "group", "reduce")] == list(
            kernels
        ), roles


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def test_swiglu():
    (gate, g), (up, u) = draw("nvfp4", (40, 4096)), draw("nvfp4", (40, 4096))
    for tokens in (1, 5, 20):
        x = floats(tokens, 4096)
        rounded = oracle.decode("q8", *oracle.quantize("q8", x))
        a, b = rounded @ g.T / 64, rounded @ u.T / 8
        inputs = [*gate, np.float32(1 / 64), *up, np.float32(1 / 8), x]
        check(
            (examples / "swiglu.mlir").read_text(),
            inputs,
            a * sigmoid(a) * b,
            flags=[f"--shape=M=40,N={tokens}"],
        )


def test_swiglu_on_fp4_activations():
    (gate, g), (up, u) = draw("nvfp4", (150, 256)), draw("nvfp4", (150, 256))
    text = (examples / "swiglu.mlir").read_text().replace("4096", "256").replace("q8", "nvfp4")
    for tokens in (2, 150):
        x = floats(tokens, 256)
        rounded = oracle.decode("nvfp4", *oracle.quantize("nvfp4", x))
        a, b = rounded @ g.T / 16, rounded @ u.T / 8
        inputs = [*gate, np.float32(1 / 16), *up, np.float32(1 / 8), x]
        check(text, inputs, a * sigmoid(a) * b, flags=[f"--shape=M=150,N={tokens}"])


def test_rounded_input_and_residual():
    planes, w = draw("q4_K", (70, 256))
    text = """!w = !bquant.tensor<70x256, q4_K>
    !y = tensor<?x70xf32>
    func.func @f(%w: !w, %x: tensor<?x256xf32> {bquant.dims = ["N", ""]}, %r: !y) -> !y {
      %half = arith.truncf %x : tensor<?x256xf32> to tensor<?x256xbf16>
      %p = bquant.matmul %w, %half : !w, tensor<?x256xbf16> -> !y
      %y = arith.addf %p, %r : !y
      return %y : !y
    }"""
    # Wide tiles finish several columns at once, and these counts leave some of them over.
    for tokens in (1, 37, 67):
        x = oracle.random_floats(rng, (tokens, 256))
        residual = oracle.random_floats(rng, (tokens, 70))
        expected = x.astype(ml_dtypes.bfloat16).astype(np.float64) @ w.T + residual
        check(text, [*planes, x, residual], expected, "bf16", flags=[f"--shape=N={tokens}"])


def test_geglu_on_tensors():
    (gate, g), (up, u), x = draw("q5_K", (33, 256)), draw("q5_K", (33, 256)), floats(2, 256) / 16
    text = """!w = !bquant.tensor<33x256, q5_K>
    !y = tensor<2x33xf32>
    func.func @f(%gate: !w, %up: !w, %x: tensor<2x256xf32>) -> !y {
      %g = bquant.matmul %gate, %x : !w, tensor<2x256xf32> -> !y
      %u = bquant.matmul %up, %x : !w, tensor<2x256xf32> -> !y
      %root = arith.constant dense<0.70710678> : !y
      %half = arith.constant dense<0.5> : !y
      %scaled = arith.mulf %g, %root : !y
      %erf = math.erf %scaled : !y
      %share = math.fma %erf, %half, %half : !y
      %gelu = arith.mulf %g, %share : !y
      %y = arith.mulf %gelu, %u : !y
      return %y : !y
    }"""
    a = x @ g.T
    check(text, [*gate, *up, x], a * (1 + np.vectorize(math.erf)(a / 2**0.5)) / 2 * (x @ u.T))


def test_interleaved_clamped_experts():
    (w, weights), x, biases = draw("mxfp4", (3, 48, 96)), floats(4, 96), floats(2, 3, 24)
    ids = np.array([[0, 2], [1, 1], [3, 0], [-1, 2]], np.int32)
    text = """!w = !bquant.tensor<3x48x96, mxfp4>
    !half = !bquant.tensor<3x24x96, mxfp4>
    !x = tensor<4x96xf32>
    !b = tensor<3x24xf32>
    !y = tensor<4x2x24xf32>
    func.func @f(%w: !w, %x: !x, %ids: tensor<4x2xi32>, %gb: !b, %ub: !b) -> !y {
      %gate = bquant.slice %w from 0 step 2 : !w to !half
      %up = bquant.slice %w from 1 step 2 : !w to !half
      %g0 = bquant.matmul %gate, %x ids(%ids : tensor<4x2xi32>) bias(%gb : !b) : !half, !x -> !y
      %u0 = bquant.matmul %up, %x ids(%ids : tensor<4x2xi32>) bias(%ub : !b) : !half, !x -> !y
      %top = arith.constant dense<7.0> : !y
      %bottom = arith.constant dense<-7.0> : !y
      %one = arith.constant dense<1.0> : !y
      %alpha = arith.constant dense<-1.702> : !y
      %g = arith.minimumf %g0, %top : !y
      %u1 = arith.minimumf %u0, %top : !y
      %u = arith.maximumf %u1, %bottom : !y
      %power = arith.mulf %g, %alpha : !y
      %exp = math.exp %power : !y
      %divisor = arith.addf %exp, %one : !y
      %glu = arith.divf %g, %divisor : !y
      %shifted = arith.addf %u, %one : !y
      %y = arith.mulf %glu, %shifted : !y
      return %y : !y
    }"""
    chosen, exists = ids.clip(0, 2), ((ids >= 0) & (ids < 3))[..., None]
    g, u = (
        exists * (np.einsum("tk,tsmk->tsm", x, weights[chosen, i::2]) + biases[i][chosen])
        for i in (0, 1)
    )
    g, u = np.minimum(g, 7), u.clip(-7, 7)
    check(text, [*w, x, ids, *biases], g * sigmoid(1.702 * g) * (u + 1))


def test_bias_residual_and_cast():
    (w, weights), x, bias, residual = (
        draw("iq4_xs", (50, 512)),
        floats(3, 512),
        floats(50),
        floats(3, 50),
    )
    text = """!w = !bquant.tensor<50x512, iq4_xs>
    !y = tensor<3x50xf32>
    func.func @f(%w: !w, %x: tensor<3x512xbf16>, %b: tensor<50xf32>, %r: !y) -> tensor<3x50xf16> {
      %p = bquant.matmul %w, %x : !w, tensor<3x512xbf16> -> !y
      %empty = tensor.empty() : !y
      %wide = linalg.broadcast ins(%b : tensor<50xf32>) outs(%empty : !y) dimensions = [0]
      %biased = linalg.add ins(%p, %wide : !y, !y) outs(%empty : !y) -> !y
      %sum = arith.addf %biased, %r : !y
      %y = arith.truncf %sum : !y to tensor<3x50xf16>
      return %y : tensor<3x50xf16>
    }"""
    check(text, [*w, x, bias, residual], x @ weights.T + bias + residual, "bf16")


def test_mixed_experts():
    (w, weights), x, bias, mix = (
        draw("q4_0", (3, 20, 64)),
        floats(2, 3, 64),
        floats(3, 20),
        floats(2, 3),
    )
    ids = np.array([[2, 2, 0], [1, 7, 0]], np.int32)
    text = """!w = !bquant.tensor<3x20x64, q4_0>
    func.func @f(%w: !w, %x: tensor<?x3x64xf32>, %ids: tensor<?x3xi32>, %b: tensor<3x20xf32>,
                 %mix: tensor<?x3xf32>) -> tensor<?x20xf32> {
      %y = bquant.matmul %w, %x ids(%ids : tensor<?x3xi32>) bias(%b : tensor<3x20xf32>)
          mix(%mix : tensor<?x3xf32>) : !w, tensor<?x3x64xf32> -> tensor<?x20xf32>
      return %y : tensor<?x20xf32>
    }"""
    slots = np.einsum("tsk,tsmk->tsm", x, weights[ids % 3]) + bias[ids % 3]
    expected = np.einsum("ts,tsm->tm", mix * (ids < 3), slots)
    x[1, 1] = mix[1, 1] = np.nan
    check(text, [*w, x, ids, bias, mix], expected, kernels=None)


def test_what_cannot_fuse():
    (first, a), (second, b), x = draw("q8_0", (64, 32)), draw("q4_1", (9, 64)), floats(2, 32) / 8
    text = """!a = !bquant.tensor<64x32, q8_0>
    !b = !bquant.tensor<9x64, q4_1>
    !h = tensor<2x64xf32>
    func.func @f(%a: !a, %b: !b, %x: tensor<2x32xf32>) -> tensor<2x9xf32> {
      %h = bquant.matmul %a, %x : !a, tensor<2x32xf32> -> !h
      %empty = tensor.empty() : !h
      %p = linalg.softmax dimension(1) ins(%h : !h) outs(%empty : !h) -> !h
      %y = bquant.matmul %b, %p : !b, !h -> tensor<2x9xf32>
      return %y : tensor<2x9xf32>
    }"""
    powers = np.exp(x @ a.T)
    check(text, [*first, *second, x], powers / powers.sum(1, keepdims=True) @ b.T, kernels=None)


run_tests(globals())
