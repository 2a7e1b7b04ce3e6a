# RUN: rm -rf %t && mkdir %t && cd %t && %mock_cuda %python %s %S/Inputs
"""--verify passes what is right, and says what it has read."""

import re
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import ir
import oracle
from checkpoints import modelopt_layer
from harness import expect_refusal, run, run_kernel, run_tests

inputs = Path(sys.argv[1])
rng = np.random.default_rng(0)


def verify(*arguments):
    return run("quant-run", *arguments, "--verify").stdout


def test_chains():
    run(
        "quant-compile",
        inputs / "chains.mlir",
        "--batch-invariant",
        "--function=halves",
        "-o",
        "libk.so",
    )
    for source, function, device in [
        (inputs / "chains.mlir", "quantized", "sim"),
        (inputs / "chains.mlir", "returns_q8", "sim"),
        (inputs / "chains.mlir", "halves", "sim"),
        (inputs / "chains.mlir", "halves", "host"),
        ("libk.so", "halves", "cuda"),
    ]:
        flags = [source, f"--function={function}", f"--device={device}"]
        # Some seed must fail from end to end, or this tests nothing.
        printed = (verify(*flags, f"--seed={seed}") for seed in range(60))
        assert any("on the device's own inputs" in text for text in printed), flags
        expect_refusal("quant-run", *flags, "--verify", "--max-error=1e-20", saying="FAILED")


def test_infinities():
    for samples in (0, 5):
        verify(inputs / "infinities.mlir", "--device=sim", f"--verify-samples={samples}")
    x = np.float32([np.inf, 1])
    Path("k.mlir").write_text(
        "func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> { return %x : tensor<2xf32> }"
    )
    np.save("x.npy", x)
    command = ["quant-run", "k.mlir", "--device=host", "--input=x.npy"]
    run(*command, "--expect=x.npy")
    for wrong in ([-np.inf, 1], [1, 1], [np.inf, np.inf], [np.nan, 1]):
        np.save("wrong.npy", np.float32(wrong))
        expect_refusal(*command, "--expect=wrong.npy", saying="not finite")


def test_drawn_scales_have_both_signs():
    w = ir.quantized((16, 64), "nvfp4")
    text = f"func.func @f(%w: {w}) -> {w} {{ return %w : {w} }}"
    _, scales = run_kernel(text, [], "--device=host", results=2)
    assert 0.2 < np.signbit(scales.view(oracle.E4M3).astype(np.float32)).mean() < 0.8


def test_all_tensors():
    tensors = {}
    for name in "abc":
        tensors |= modelopt_layer(rng, name, (4, 32))[0] | {f"{name}.bias": np.ones(4, np.float32)}
    save_file(tensors, "m.safetensors")
    run("quant-import", "m.safetensors", "-o", "m.mlir")
    command = ["quant-run", "m.mlir", "--weights=m.safetensors", "--device=host", "--verify"]
    first, every = run(*command), run(*command, "--all-tensors")
    assert set(re.findall("'(.*?)'", first.stdout)) == {it for it in tensors if it[0] == "a"}
    assert "took 1 of the 3 weights" in first.stderr
    assert set(re.findall("'(.*?)'", every.stdout)) == set(tensors)
    assert every.stdout.count("verify passed") == 3

    tensors["c.bias"][2] = np.nan
    save_file(tensors, "m.safetensors")
    run(*command)
    expect_refusal(*command, "--all-tensors", saying="1 of 3 cases failed")


run_tests(globals())
