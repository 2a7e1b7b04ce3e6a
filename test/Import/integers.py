# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""GPTQ, AWQ, compressed-tensors, bitsandbytes and MLX give their products, on the stored bytes."""

import re

import ml_dtypes
import numpy as np

from harness import assert_close, on, run, run_kernel, run_tests
from integer_schemes import awq, bitsandbytes, gptq, int8, mlx, packed, save_model
from oracle import random_floats

rng = np.random.default_rng(0)
BF16 = ml_dtypes.bfloat16
IDS = np.array([[2, 0], [1, 1], [-1, 2]], np.int32)
# The device, the type of x, and its columns.
RUNS = [(["--device=host"], "f32", 2), (on("sm_80"), "f16", 3), (on("sm_90a"), "bf16", 1)]


def imported(folder, *flags):
    return run("quant-import", folder, "--output-type=f32", *flags).stdout


def check(folder, weights, *flags, runs=RUNS):
    for device, kind, columns in runs:
        ir = imported(folder, f"--activations={kind}", *flags)
        if weights.ndim == 2:
            x = random_floats(rng, (columns, weights.shape[-1]), kind)
            inputs, expected, sizes = [x], x @ weights.T, f"N={columns}"
        else:
            x = random_floats(rng, (*IDS.shape, weights.shape[-1]), kind)
            expected = np.einsum("tsk,tsmk->tsm", x, weights[IDS]) * (IDS >= 0)[..., None]
            inputs, sizes = [x, IDS], "T=3,S=2"
        y = run_kernel(ir, inputs, *device, f"--weights={folder}", f"--shape={sizes}")
        assert_close(y, expected, kind, f"{device} {ir}")


def check_all(*layers):
    for layer in layers:
        check(layer.save(), layer.weights)


def test_gptq():
    check_all(
        gptq(rng, (72, 256), group=128),
        gptq(rng, (40, 200), group=64, version=2),
        gptq(rng, (48, 96), bits=2),
        gptq(rng, (20, 72), bits=8, group=-1),
        gptq(rng, (24, 160), act_order=True),
    )


def test_awq():
    check_all(awq(rng, (136, 256), 128), awq(rng, (8, 100)), awq(rng, (64, 48), -1))


def test_compressed_tensors():
    check_all(
        packed(rng, (33, 256), group=128, symmetric=True, dtype=BF16),
        packed(rng, (44, 96)),
        packed(rng, (7, 100), bits=8, group=-1),
        packed(rng, (20, 128), symmetric=True, act_order=True),
        int8(rng, (9, 70)),
        int8(rng, (16, 16), "tensor"),
    )


def test_bitsandbytes():
    check_all(
        bitsandbytes(rng, (24, 192)),
        bitsandbytes(rng, (40, 320), nested=16, storage=BF16),
        # Blocks run on across the ends of rows.
        bitsandbytes(rng, (9, 80), "fp4", nested=4),
    )


def test_mlx():
    check_all(*(mlx(rng, (12, 192), bits, 64) for bits in (3, 5, 8)), mlx(rng, (3, 10, 64), 2))


def test_many_columns_and_q8():
    for layer in (gptq(rng, (136, 256), group=128), awq(rng, (136, 256)), packed(rng, (70, 256))):
        folder = layer.save()
        check(folder, layer.weights, runs=[(on("sm_90a"), "bf16", 70)])
        x = random_floats(rng, (2, 256))
        ir = imported(folder, "--activations=f32", "--quantize-activations=q8")
        y = run_kernel(ir, [x], *on("sm_90"), f"--weights={folder}", "--shape=N=2")
        assert_close(y, x @ layer.weights.T, "q8")


def test_settings_of_single_layers():
    wide, narrow = mlx(rng, (8, 128), 8, 32), mlx(rng, (8, 128), 2, 128)
    config = {"quantization": narrow.settings | {"a": {"bits": 8, "group_size": 32}}}
    models = [(wide, narrow, config)]

    wide, narrow = gptq(rng, (16, 128), 8, 64), gptq(rng, (16, 128))
    dynamic = {"+:^a$": {"bits": 8, "group_size": 64}, "-:c": {}}
    models.append((wide, narrow, {"quantization_config": narrow.settings | {"dynamic": dynamic}}))

    wide, narrow = packed(rng, (8, 64), 8, -1, symmetric=True), packed(rng, (8, 64))
    groups = narrow.settings["config_groups"]
    groups["1"] = wide.settings["config_groups"]["0"] | {"targets": [r"re:^(?:a|c)\d*\Z"]}
    models.append((wide, narrow, {"quantization_config": narrow.settings}))

    for wide, narrow, config in models:
        folder = save_model(wide.named("a") | narrow.named("b"), config)
        for name, layer in {"a": wide, "b": narrow}.items():
            check(folder, layer.weights, f"--tensor={name}{layer.codes[1:]}", runs=RUNS[:1])


def test_experts_stored_one_by_one():
    for make in (gptq, awq, packed, int8, bitsandbytes, lambda *a: gptq(*a, act_order=True)):
        experts = [make(rng, (24, 64)) for _ in range(3)]
        tensors = {}
        for number, expert in enumerate(experts):
            tensors |= expert.named(f"mlp.experts.{number}.up")
        config = {"quantization_config": experts[0].settings}
        folder = save_model(tensors, config)
        stack = np.stack([expert.weights for expert in experts])
        check(folder, stack, "--stack-experts", runs=RUNS[::2])
        assert "experts.*" not in imported(folder)

    # One expert has a bias, which a stack would lose.
    folder = save_model(tensors | {"mlp.experts.1.up.bias": np.ones(24, np.float32)}, config)
    assert "experts.*" not in imported(folder, "--stack-experts")


def test_sorted_columns():
    layers = gptq(rng, (24, 200), act_order=True), packed(rng, (20, 96), 8, act_order=True)
    for layer in layers:
        folder = layer.save()
        ir = imported(folder, "--sort-columns")
        product, sorter = re.findall(r"func.func @(\w+)", ir)
        x = random_floats(rng, (3, layer.weights.shape[1]), "bf16")
        for device in (["--device=host"], on("sm_90")):
            flags = [f"--function={sorter}", f"--weights={folder}"]
            *planes, order = run_kernel(ir, [], *device, *flags, results=4)
            groups = next(t for name, t in layer.tensors.items() if name.endswith("g_idx"))
            assert np.array_equal(order, np.argsort(groups, kind="stable"))
            y = run_kernel(ir, [*planes, x, order], *device, f"--function={product}", "--shape=N=3")
            assert_close(y, x @ layer.weights.T, "bf16")


def test_each_served_layer():
    layers = [gptq(rng, (8, 64)) for _ in range(2)]
    config = {"quantization_config": layers[0].settings}
    folder = save_model(layers[0].named("a") | layers[1].named("b"), config)
    run("quant-import", folder, "-o", "both.mlir")
    flags = [f"--weights={folder}", "--all-tensors", "--verify", "--device=host"]
    printed = run("quant-run", "both.mlir", *flags)
    assert "'b.qzeros'" in printed.stdout + printed.stderr


run_tests(globals())
