# RUN: %python %s %examples
"""How many kernels the parts of a layer take for one token, and that the examples verify."""

import random
import sys
from pathlib import Path

import numpy as np

import oracle
from harness import assert_close, on, run, run_tests
from layers import Layer, Value, list_kernels

examples, rng = Path(sys.argv[1]), np.random.default_rng(0)


def test_examples():
    for name, kernels, sizes in [
        # The two maps copy the caches, for a caller that does not update them in place.
        ("dense_layer", ["map"] * 2 + ["product"] * 4, ["--size=S=9"]),
        ("moe_layer", ["product", "map", "product", "product"], []),
    ]:
        path = examples / f"{name}.mlir"
        for target in ("sm_80", "sm_90a", "sm_120a"):
            assert list_kernels(path.read_text(), target, "--shape=N=1") == kernels
        printed = run("quant-run", path, *on("sm_90a"), "--shape=N=1", *sizes, "--verify").stdout
        assert "verify passed" in printed


def test_any_mix_of_formats():
    pick, layer = random.Random(0), None

    def multiply(x, rows):
        shape = (rows, x.shape[1])
        name = pick.choice([*oracle.FORMATS])
        weights = layer.take(Value("", shape, np.zeros((1, 1)), name, is_quantized=True), [])
        rounded = layer.add(f"bquant.quantize {x} to", x.shape, np.zeros((1, 1)), "q8", True)
        return layer.matmul(weights, rounded)

    for _ in range(4):
        layer = Layer(rng)
        x = layer.floats(1, 4096)
        h = layer.normalize(x)
        q, k, v = multiply(h, 4096), multiply(h, 1024), multiply(h, 1024)
        x = layer.binary("addf", multiply(q, 4096), x)
        h = layer.normalize(x)
        hidden = layer.binary("mulf", multiply(h, 14336), multiply(h, 14336))
        text = layer.write(layer.binary("addf", multiply(hidden, 4096), x), k, v)
        assert list_kernels(text, "sm_90a") == ["product"] * 4, text


def test_a_lora_runs_beside_its_base():
    layer = Layer(rng)
    x = layer.floats(1, 512)
    base = layer.matmul(layer.weights("q4_K", 300, 512), layer.round(x, "q8"))
    low = layer.matmul(layer.weights("f16", 16, 512), x)
    y = layer.binary("addf", layer.matmul(layer.weights("f16", 300, 16), low), base)
    assert_close(layer.run([y], *on("sm_90a"))[0], y.array)
    assert list_kernels(layer.write(y), "sm_90a") == ["product"] * 2


def test_norms_of_heads_share_one_kernel():
    layer = Layer(rng, 3)
    x = layer.floats(3, 256)
    q, k = (layer.matmul(layer.weights("q8_0", 64 * heads, 256), x) for heads in (4, 2))
    q, k = (layer.join(layer.normalize(layer.split(it, it.shape[1] // 64, 64))) for it in (q, k))
    results = [layer.rope(q, 32), layer.rope(k, 32)]
    for got, want in zip(layer.run(results, *on("sm_90a")), results, strict=True):
        assert_close(got, want.array)
    assert list_kernels(layer.write(*results), "sm_90a") == ["product", "map"]


run_tests(globals())
