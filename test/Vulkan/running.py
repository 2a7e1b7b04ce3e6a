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
