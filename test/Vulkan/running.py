# REQUIRES: vulkan
# RUN: %python %s %examples
"""What is particular to running through Vulkan."""

import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np

import ir
import oracle
from harness import assert_close, expect_refusal, on, run, run_kernel, run_tests

EXAMPLES = Path(sys.argv[1])
ROW = ir.dense((300,))


def write_map(count, body):
    """A function of `count` rows, whose elements `body` turns into %r."""
    names = ", ".join(f"%a{i}: {ROW}" for i in range(count))
    return f"func.func @f({names}) -> {ROW} {{\n{body}\nreturn %r : {ROW}\n}}"


def test_more_parameters_than_push_constants():
    rows = np.random.default_rng(0).integers(-99, 99, (20, 300)).astype(np.float32)
    names = ["%a0", *(f"%s{i}" for i in range(1, 19)), "%r"]
    body = "\n".join(f"{names[i]} = arith.addf {names[i - 1]}, %a{i} : {ROW}" for i in range(1, 20))
    result = run_kernel(write_map(20, body), list(rows), *on("vulkan"))
    np.testing.assert_array_equal(result, rows.sum(0))


def test_elementary_functions():
    x = np.linspace(0.01, 9, 300, dtype=np.float32)
    for name in ("exp", "log", "sin", "cos", "tanh", "sqrt"):
        result = run_kernel(write_map(1, f"%r = math.{name} %a0 : {ROW}"), [x], *on("vulkan"))
        assert_close(result, getattr(np, name)(x.astype(np.float64)), what=name)


def test_the_workspace_of_waves_suits_the_device():
    w, x = ir.quantized((200, 4096), "q4_0"), ir.dense((40, 4096))
    waves = ir.schedule("distribution = waves, tile_rows = 128")
    text = ir.matmul(
        w, x, ir.dense((40, 200)), through=ir.quantized((40, 4096), "q8"), attributes=waves
    )
    rng = np.random.default_rng(0)
    planes, weights = oracle.random_tensor(rng, "q4_0", (200, 4096))
    values = oracle.random_floats(rng, (40, 4096))
    rounded = oracle.decode("q8", *oracle.quantize("q8", values)).astype(np.float64)
    assert_close(run_kernel(text, [*planes, values], *on("vulkan")), rounded @ weights.T)


def test_scales_that_are_subnormal_in_f32():
    # Row s has the scale 2^(s - 127), and every code is 1.5.
    codes, scales = np.full((8, 128), 0x33, np.uint8), np.arange(8, dtype=np.uint8)[:, None]
    scales = scales.repeat(8, 1)
    blocks = np.concatenate([scales[..., None], codes.reshape(8, 8, 16)], 2).reshape(8, -1)
    for name, planes in (("mxfp4", [codes, scales]), ("gguf_mxfp4", [blocks])):
        for n, kind in ((1, None), (1, "q8"), (24, "q8")):
            x = np.full((n, 256), 127 * 2.0**100, np.float32)
            text = ir.matmul(
                ir.quantized((8, 256), name),
                ir.dense(x.shape),
                ir.dense((n, 8)),
                through=kind and ir.quantized(x.shape, kind),
            )
            expected = np.tile(256 * 1.5 * 127 * 2.0 ** (np.arange(8) - 27), (n, 1))
            y = run_kernel(text, [*planes, x], *on("vulkan"))
            np.testing.assert_array_equal(y, expected, f"{name} {kind} {n}")


def test_such_scales_on_codes_that_are_no_signed_bytes():
    """Matrices take them less 128, and an offset makes that up."""
    form = """#bquant.format<block = 32, plane codes = 32 bytes, plane scales = 1 bytes,
      scale(g) = e8m0(scales, byte 0), code(i) = u8(codes, byte i)>"""
    codes = np.full((8, 256), 200, np.uint8)
    scales = np.arange(8, dtype=np.uint8)[:, None].repeat(8, 1)
    x = np.full((64, 256), 127 * 2.0**100, np.float32)
    text = ir.matmul(
        f"!bquant.tensor<8x256, {form}>",
        ir.dense(x.shape),
        ir.dense((64, 8)),
        through=ir.quantized(x.shape, "q8"),
    )
    expected = np.tile(256 * 200 * 127 * 2.0 ** (np.arange(8) - 27), (64, 1))
    np.testing.assert_array_equal(run_kernel(text, [codes, scales, x], *on("vulkan")), expected)


def test_the_validation_layer_is_on():
    with mock.patch.dict(os.environ, VK_LOADER_DEBUG="layer"):
        flags = [*on("vulkan"), "--shape=M=128,K=256,L=1", "--verify"]
        result = run("quant-run", EXAMPLES / "nvfp4_gemv.mlir", *flags)
    assert 'Insert instance layer "VK_LAYER_KHRONOS_validation"' in result.stderr


def test_refusals():
    command = ["quant-run", EXAMPLES / "nvfp4_gemv.mlir", *on("vulkan"), "--shape=M=128,K=256,L=1"]
    with mock.patch.dict(os.environ, VK_DRIVER_FILES="absent.json", VK_ICD_FILENAMES=""):
        expect_refusal(*command, saying="there is no Vulkan d")
    expect_refusal(*command, "--target=sm_90", saying="sm_90")


run_tests(globals())
