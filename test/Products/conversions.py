# RUN: %python %s sm_90
# RUN: %python %s sm_80
# RUN: %python %s sm_120a
# RUN: %python %s host
"""quantize, dequantize and relayout as kernels of their own, bit for bit against NumPy."""

import sys

import numpy as np
from numpy.testing import assert_array_equal

import ir
import oracle
from harness import on, run_kernel, run_tests

flags = on(sys.argv[1])
rng = np.random.default_rng(0)


def function(op, source, result, clause="", extra=""):
    return f"""func.func @f(%a: {source}{extra}) -> {result} {{
      %b = bquant.{op} %a {clause} : {source} to {result}
      return %b : {result}
    }}"""


def assert_scales(actual, expected, swizzled):
    """Padding may hold anything."""
    if swizzled:
        is_real = oracle.swizzle_128x4(np.ones_like(expected), 0) == 1
        actual, expected = actual[is_real], oracle.swizzle_128x4(expected)[is_real]
    assert_array_equal(actual, expected)


def draw_activations():
    """Rows from zero to 1e30, and rows of exact ties."""
    x = oracle.random_floats(rng, (130, 96)) * np.logspace(-30, 30, 130, dtype=np.float32)[:, None]
    x[0] = 0
    x[1] = np.resize([127, 0.5, 1.5, -2.5, 126.5, -0.5, 3.5, 0], 96)
    x[2] = np.resize([6, 0.25, 0.75, 1.25, -1.75, 2.5, 3.5, -5], 96)
    x[3:60] = oracle.random_floats(rng, (57, 96))
    return x


def test_quantize():
    x = draw_activations()
    for name, scale, swizzled in [
        ("q8", 1, False),
        ("nvfp4", 1, False),
        ("nvfp4", 0.0137, True),
        ("mxfp4", 1, False),
        ("mxfp4", 1, True),
    ]:
        text = function(
            "quantize",
            ir.dense(("?", 96)),
            ir.quantized(("?", 96), name, swizzled),
            "scale(%t : tensor<f32>)",
            ", %t: tensor<f32>",
        )
        codes, scales = run_kernel(text, [x, np.float32(scale)], *flags, results=2)
        expected_codes, expected_scales = oracle.quantize(name, x, scale)
        assert_array_equal(codes, expected_codes, name)
        assert_scales(scales, expected_scales, swizzled)


def test_rows_by_id():
    planes, values = oracle.random_tensor(rng, "q6_K", (7, 512))
    ids = np.array([6, 0, 7, 6, -1], np.int32)
    text = function(
        "dequantize",
        ir.quantized((7, 512), "q6_K"),
        ir.dense(("?", 512)),
        "rows(%i : tensor<?xi32>)",
        ", %i: tensor<?xi32>",
    )
    assert_array_equal(
        run_kernel(text, [*planes, ids], *flags), np.pad(values, [(0, 1), (0, 0)])[ids]
    )


def test_relayout():
    shape = (2, 130, 80)
    (codes, scales), _ = oracle.random_tensor(rng, "nvfp4", shape)
    plain, swizzled = ir.quantized(shape, "nvfp4"), ir.quantized(shape, "nvfp4", True)
    for source, given, result in [
        (plain, scales, swizzled),
        (swizzled, oracle.swizzle_128x4(scales), plain),
    ]:
        planes = run_kernel(function("relayout", source, result), [codes, given], *flags, results=2)
        assert_array_equal(planes[0], codes)
        assert_scales(planes[1], scales, result == swizzled)


run_tests(globals())
