# RUN: %python %s sm_90a
# RUN: %python %s sm_80
# RUN: %python %s host
"""Reductions, softmax and top_k give NumPy's values, from one kernel that a block shares."""

import subprocess
import sys

import numpy as np

from harness import assert_close, on, run_kernel, run_tests
from layers import Layer, list_kernels

target, rng = sys.argv[1], np.random.default_rng(0)


def assert_shared(text):
    if target != "host":
        assert len(list_kernels(text, target)) == 1
        command = ["quant-compile", "-", f"--target={target}"]
        assert "shfl.sync" in subprocess.check_output(command, input=text, text=True)


def check(layer, *results):
    for got, want in zip(layer.run(results, *on(target)), results, strict=True):
        assert_close(got, want.array)


def test_rows_of_any_length():
    # The host adds in the order that is written, which loses bits on a long row.
    most = 2001 if target == "host" else 20001
    for tokens, shape in [(1, [4096]), (7, [33]), (3, [5, 128]), (2, [most]), (19, [3, 2, 40])]:
        layer = Layer(rng, tokens, is_dynamic=tokens > 2)
        y = layer.softmax(layer.normalize(layer.floats(layer.n, *shape), centers=True))
        check(layer, y)
        assert_shared(layer.write(y))


def test_softmax_across_rows():
    for shape in [(40, 6), (300, 70), (3, 50, 4)]:
        layer = Layer(rng)
        check(layer, layer.softmax(layer.floats(*shape), dim=-2))


def test_folds():
    numbers = rng.integers(-50, 50, (3, 700))
    for op, element, first, want in [
        ("addi", "i64", 7, numbers.sum(1) + 7),
        ("maxsi", "i8", -100, numbers.max(1)),
        ("minsi", "i16", -49, numbers.min(1).clip(max=-49)),
        ("xori", "i32", 5, np.bitwise_xor.reduce(numbers, 1) ^ 5),
        ("addf", "f64", 0.5, numbers.sum(1) + 0.5),
        ("minimumf", "f16", 0.0, numbers.min(1)),
        ("maxnumf", "bf16", -60.0, numbers.max(1)),
    ]:
        layer = Layer(rng)
        x = layer.given(numbers.shape, numbers if element[0] == "i" else numbers * 1.0, element)
        body = f"%y = arith.{op} %out, %in0 : {element}"
        y = layer.generic("nk->n", [x], layer.filled((3,), first, element), body, want)
        check(layer, y)
        assert_shared(layer.write(y))


def test_a_body_that_depends_on_the_order():
    layer = Layer(rng)
    x = layer.floats(2, 64)
    body = "%half = arith.constant 0.5 : f32 %y = math.fma %out, %half, %in0 : f32"
    want = x.array @ 0.5 ** np.arange(63, -1, -1)
    check(layer, layer.generic("nk->n", [x], layer.filled((2,), 0.0), body, want))


def test_argmax_keeps_the_rule_for_ties():
    x = rng.integers(0, 40, (4, 9000)).astype(np.float32)
    for predicate, want in [("ogt", x.argmax(1)), ("oge", 8999 - x[:, ::-1].argmax(1))]:
        text = f"""
          func.func @f(%x: tensor<4x?xf32>) -> (tensor<4xf32>, tensor<4xi64>) {{
            %least = arith.constant dense<-1.0> : tensor<4xf32>
            %none = arith.constant dense<-1> : tensor<4xi64>
            %r:2 = linalg.generic {{iterator_types = ["parallel", "reduction"], indexing_maps = [
                affine_map<(n, k) -> (n, k)>, affine_map<(n, k) -> (n)>,
                affine_map<(n, k) -> (n)>]}}
                ins(%x : tensor<4x?xf32>) outs(%least, %none : tensor<4xf32>, tensor<4xi64>) {{
            ^bb0(%a: f32, %best: f32, %place: i64):
              %k = linalg.index 1 : index
              %own = arith.index_cast %k : index to i64
              %wins = arith.cmpf {predicate}, %a, %best : f32
              %larger = arith.maximumf %a, %best : f32
              %next = arith.select %wins, %own, %place : i64
              linalg.yield %larger, %next : f32, i64
            }} -> (tensor<4xf32>, tensor<4xi64>)
            return %r#0, %r#1 : tensor<4xf32>, tensor<4xi64>
          }}"""
        best, places = run_kernel(text, [x], *on(target), results=2)
        assert (best == x.max(1)).all() and (places == want).all()
        assert_shared(text)


def test_top_k():
    special = np.float32([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-42, -1e-42])
    for length, k, element in [(128, 8, "i32"), (60, 60, "i64"), (9, 4, "i32"), (700, 3, "i64")]:
        x = rng.integers(-3, 4, (5, length)).astype(np.float32)
        x[1, :8], x[2] = rng.permutation(special), rng.choice(special[3:], length)
        layer = Layer(rng, 5, is_dynamic=True)
        results = layer.top_k(layer.given(("?", length), x), k, element)
        for got, want in zip(layer.run(results, *on(target)), results, strict=True):
            np.testing.assert_array_equal(got, want.array)
        if length == 128:
            assert_shared(layer.write(*results))


def test_scalars_and_masks():
    text = """
      func.func @f(%x: tensor<?xf32>, %mask: tensor<?xi1>, %fill: f32, %flips: i1, %at: index)
          -> (tensor<?xf32>, tensor<?xi1>, tensor<2xf32>, f32) {
        %c0 = arith.constant 0 : index
        %n = tensor.dim %x, %c0 : tensor<?xf32>
        %fills = tensor.splat %fill[%n] : tensor<?xf32>
        %all = tensor.splat %flips[%n] : tensor<?xi1>
        %keeps = arith.xori %mask, %all : tensor<?xi1>
        %y = arith.select %keeps, %x, %fills : tensor<?xi1>, tensor<?xf32>
        %pair = tensor.extract_slice %x[%at] [2] [1] : tensor<?xf32> to tensor<2xf32>
        %twice = arith.addf %fill, %fill : f32
        return %y, %keeps, %pair, %twice : tensor<?xf32>, tensor<?xi1>, tensor<2xf32>, f32
      }"""
    x = np.float32([1, 2, 3, 4])
    for mask in (np.int8([0, 2, -128, 1]), np.array([False, True, True, True])):
        inputs = [x, mask, np.float32(-7), np.int8(2), np.int64(3)]
        results = run_kernel(text, inputs, *on(target), results=4)
        assert [it.tolist() for it in results] == [[1, -7, -7, -7], [1, 0, 0, 0], [4, 0], -14]


run_tests(globals())
