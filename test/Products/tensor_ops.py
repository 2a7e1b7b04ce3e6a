# RUN: %python %s
"""Calls, padding and inserted slices around a product, against NumPy."""

import random

import numpy as np

import ir
import oracle
from harness import assert_close, on, run_kernel, run_tests

rng = np.random.default_rng(0)
planes, weights = oracle.random_tensor(rng, "q4_0", (24, 64))
W = ir.quantized((24, 64), "q4_0")


def check(text, inputs, expected):
    for target in ("sm_80", "sm_90", "host"):
        assert_close(run_kernel(text, inputs, *on(target), "--verify"), expected, what=text)


def test_a_layer_of_helpers():
    """K is padded to whole blocks, and the result goes into rows of a larger tensor."""
    text = f"""
func.func private @halve(%x: f32) -> f32 {{
  %half = arith.constant 0.5 : f32
  %y = arith.mulf %x, %half : f32
  return %y : f32
}}
func.func private @linear(%w: {W}, %x: tensor<?x64xf32>) -> tensor<?x24xf32> {{
  %p = bquant.matmul %w, %x {{bquant.max_columns = 4}} : {W}, tensor<?x64xf32> -> tensor<?x24xf32>
  %y = linalg.map ins(%p : tensor<?x24xf32>) outs(%p : tensor<?x24xf32>) (%in: f32, %out: f32) {{
    %h = func.call @halve(%in) : (f32) -> f32
    linalg.yield %h : f32
  }}
  return %y : tensor<?x24xf32>
}}
func.func @f(%w: {W}, %x: tensor<?x50xf32>, %all: tensor<8x24xf32>) -> tensor<8x24xf32> {{
  %wide = tensor.pad %x low[0, 0] high[0, 14] {{
  ^bb0(%i: index, %j: index):
    %zero = arith.constant 0.0 : f32
    tensor.yield %zero : f32
  }} : tensor<?x50xf32> to tensor<?x64xf32>
  %p = call @linear(%w, %wide) : ({W}, tensor<?x64xf32>) -> tensor<?x24xf32>
  %c0 = arith.constant 0 : index
  %n = tensor.dim %p, %c0 : tensor<?x24xf32>
  %y = tensor.insert_slice %p into %all[%n, 0] [%n, 24] [1, 1]
      : tensor<?x24xf32> into tensor<8x24xf32>
  return %y : tensor<8x24xf32>
}}"""
    x, whole = oracle.random_floats(rng, (3, 50)), oracle.random_floats(rng, (8, 24))
    expected = whole.astype(np.float64)
    expected[3:6] = x @ weights[:, :50].astype(np.float64).T / 2
    check(text, [*planes, x, whole], expected)


def test_padding():
    for seed in range(6):
        pick = random.Random(seed)
        shape, low, high = ([pick.randint(least, 4) for _ in range(3)] for least in (1, 0, 0))
        x, filler = oracle.random_floats(rng, shape), oracle.random_floats(rng, (1,))
        expected = np.pad(x, [*zip(low, high, strict=True)], constant_values=filler[0])
        given, padded = (ir.dense(["?", *it.shape[1:]]) for it in (x, expected))
        text = f"""
func.func @f(%x: {given}, %filler: tensor<1xf32>) -> {padded} {{
  %c0 = arith.constant 0 : index
  %value = tensor.extract %filler[%c0] : tensor<1xf32>
  %y = tensor.pad %x low{low} high{high} {{
  ^bb0(%i: index, %j: index, %k: index):
    tensor.yield %value : f32
  }} : {given} to {padded}
  return %y : {padded}
}}"""
        check(text, [x, filler], expected)


def test_inserted_slices():
    for seed in range(8):
        pick = random.Random(seed)
        offsets, sizes, steps = ([pick.randint(least, 3) for _ in range(3)] for least in (0, 1, 1))
        kept = [size for size in sizes if size != 1 or seed % 2]
        part, whole = oracle.random_floats(rng, kept), oracle.random_floats(rng, (10, 11, 12))
        expected = whole.copy()
        place = zip(offsets, sizes, steps, strict=True)
        expected[*(slice(at, at + n * step, step) for at, n, step in place)] = part.reshape(sizes)
        small, large = ir.dense(kept), ir.dense(whole.shape)
        text = f"""
func.func @f(%part: {small}, %whole: {large}) -> {large} {{
  %y = tensor.insert_slice %part into %whole{offsets} {sizes} {steps} : {small} into {large}
  return %y : {large}
}}"""
        check(text, [part, whole], expected)


run_tests(globals())
