# RUN: %python %s %S/Inputs/layers.mlir
"""What holds for the IR between the passes."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import oracle
from harness import on, run, run_kernel, run_tests

SOURCE = Path(sys.argv[1])
DUMP = run("quant-opt", SOURCE, "--bquant-pipeline=target=sm_90", "--dump-pass-pipeline").stderr
*PASSES, LAST = re.findall(r"[\w-]*bquant-[\w-]+", DUMP)


def call(tool, text, *flags):
    return subprocess.check_output([tool, "-", *flags], input=text, text=True)


def get_flags(target):
    return [f"--{name}" + f"=target={target}" * ("schedules" in name) for name in PASSES]


def get_dialects(text):
    """Those of all ops, types and attributes, in the generic form."""
    return set(re.findall(r'(?<=["!#])\w+(?=\.)', text))


def test_no_nvvm_before_the_last_conversion():
    refusal = subprocess.run(
        ["quant-compile", SOURCE, "--target=sm_0"], capture_output=True, text=True, check=False
    )
    targets = sorted(set(re.findall(r"sm_[1-9]\w+", refusal.stderr)))
    assert len(targets) >= 13 and LAST == "convert-bquant-to-nvvm", refusal.stderr
    for target in targets:
        result = run("quant-opt", SOURCE, *get_flags(target), "--mlir-print-op-generic")
        dialects = get_dialects(result.stdout)
        assert {"gpu", "nvgpu"} <= dialects, (target, dialects)
        assert "bquant_gpu.load_transposed" in result.stdout, target
        assert not dialects & {"nvvm", "llvm", "bquant_tile"}, target


def test_every_text_is_complete():
    for target in ("sm_80", "sm_90a", "sm_100a", "sm_120a"):
        text = SOURCE.read_text()
        for flag in get_flags(target):
            text = call("quant-opt", text, flag)
            assert not re.search(r"\b(nvvm|llvm)\.", text), (target, flag)
        assert call("quant-compile", text) == call(
            "quant-compile", SOURCE.read_text(), f"--target={target}"
        ), target


def test_the_compiler_takes_any_level():
    text = SOURCE.read_text()
    whole = call("quant-compile", text, "--function=decode")
    for flag in get_flags("sm_90"):
        text = call("quant-opt", text, flag)
        assert call("quant-compile", text, "--function=decode") == whole, flag


def draw_inputs():
    rng = np.random.default_rng(0)

    def planes(name, *shape):
        return oracle.random_tensor(rng, name, shape)[0]

    def floats(*shape):
        return oracle.random_floats(rng, shape, "bf16")

    ids = rng.integers(0, 4, (16, 2), np.int32)
    return {
        "decode": [*planes("q4_K", 64, 256), floats(5, 256), floats(5, 64)],
        "split": [*planes("iq2_xxs", 16, 1024), floats(1, 1024) / 64],
        "prompt": [*planes("q8_0", 128, 128), floats(128, 128)],
        "experts": [*planes("q4_0", 4, 32, 64), floats(16, 64), ids],
        "fp4": [*planes("nvfp4", 128, 256), *planes("nvfp4", 16, 256)],
    }


def test_upstream_may_clean_up_in_between():
    for target in ("sm_80", "sm_90a", "sm_100a", "sm_120a"):
        flags = [it for flag in get_flags(target) for it in (flag, "--canonicalize", "--cse")]
        cleaned = call("quant-opt", SOURCE.read_text(), *flags)
        for name, inputs in draw_inputs().items():
            plain, clean = (
                run_kernel(it, inputs, f"--function={name}", *on(target))
                for it in (SOURCE, cleaned)
            )
            assert plain.any() and np.array_equal(plain, clean), (target, name)


run_tests(globals())
