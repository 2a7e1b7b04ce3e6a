# RUN: %python %s %t.mlir sm_90a bf16
# RUN: %python %s %t.mlir sm_90a q8
# RUN: %python %s %t.mlir sm_80 bf16
"""Whole tiles in turn, with the last wave divided along K."""

import sys
from pathlib import Path

import numpy as np

import ir
import oracle
from harness import assert_close, on, run, run_tests
from layers import Layer

path, target, activations = sys.argv[1:]
rng = np.random.default_rng(0)
WAVES = ir.schedule("distribution = waves, tile_rows = 64, tile_columns = 16")
PRECISION = "bf16" if activations == "bf16" else "f32"


def multiply(layer, name, rows, x):
    return layer.matmul(layer.weights(name, rows, x.shape[1]), x, WAVES)


def prepare(layer, x):
    return layer.round(x, activations)


def test_every_format():
    element = "f32" if activations == "q8" else activations
    Path(path).write_text(
        "".join(
            ir.matmul(
                ir.quantized((70 + 2 * (i % 2), 4096), name),
                ir.dense(("?", 4096), element),
                ir.dense(("?", 70 + 2 * (i % 2)), element),
                name=f"f_{name}",
                through=ir.quantized(("?", 4096), "q8") if activations == "q8" else None,
                strides={"x": 'bquant.dims = ["N", ""]'},
                attributes=WAVES,
            )
            for i, name in enumerate(oracle.FORMATS)
        )
    )
    flags = [*on(target), "--sm-count=7", "--size=N=19", "--verify"]
    assert run("quant-run", path, *flags).stdout.count("verify passed") == len(oracle.FORMATS)


def test_any_number_of_blocks():
    """With no whole wave, with whole waves alone, and with both."""
    layer = Layer(rng, 37, is_dynamic=True)
    y = multiply(layer, "q4_0", 132, prepare(layer, layer.floats(layer.n, 4128)))
    results = [layer.run([y], *on(target), f"--sm-count={sms}")[0] for sms in (3, 5, 17, 64)]
    for result in results:
        assert_close(result, y.array, PRECISION)


def test_a_divided_tile_has_its_prologue_and_epilogue():
    layer = Layer(rng, 21, is_dynamic=True)
    x = prepare(layer, layer.normalize(layer.floats(layer.n, 4096)))
    y = layer.binary("mulf", multiply(layer, "q4_K", 128, x), multiply(layer, "q4_K", 128, x))
    y = layer.binary("addf", y, layer.floats(layer.n, 128))
    y = layer.split(y, 1, 128)
    turned = layer.rope(multiply(layer, "q8_0", 128, x), 32)
    first, second = (layer.run([y, turned], *on(target), "--sm-count=9") for _ in range(2))
    for got, again, want in zip(first, second, [y, turned], strict=True):
        assert_close(got, want.array, PRECISION)
        assert np.array_equal(got, again)


def test_in_lockstep():
    """Vulkan's way, by slices, where the simulator can see its races."""
    engine = "mma_int8" if activations == "q8" else "mma_half"
    for distribution, sms in [("waves", 3), ("waves", 17), ("runs", 1)]:
        schedule = ir.schedule(
            f"distribution = {distribution}, copy = lockstep, engine = {engine}, stages = 1,"
            "packing = streamed, depth_lanes = 1, depth_warps = 1, tile_columns = 32,"
            "tile_rows = 128, tile_depth = 128, slice = 64"
        )
        layer = Layer(rng, 37, is_dynamic=True)
        x = prepare(layer, layer.floats(layer.n, 4128))
        y = layer.matmul(layer.weights("q4_0", 132, 4128), x, schedule)
        assert_close(layer.run([y], *on(target), f"--sm-count={sms}")[0], y.array, PRECISION)


run_tests(globals())
