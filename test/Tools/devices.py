# RUN: rm -rf %t && mkdir %t && cd %t && %mock_cuda %python %s
"""Which code runs on which card, and where quant-run goes when a card will not do."""

import os
import re
from pathlib import Path

import ir
from harness import expect_refusal, run, run_tests

Path("k.mlir").write_text(
    ir.matmul(ir.quantized((16, 64), "q4_0"), ir.dense((1, 64)), ir.dense((1, 16)))
)
os.environ["BQUANT_MOCK_LOG"] = "1"


def run_on(card, *arguments):
    os.environ["BQUANT_MOCK_CARDS"] = str(card)
    result = run("quant-run", *arguments, "--verify")
    assert "verify passed" in result.stdout
    return result.stderr


def get_loaded(card, file):
    return re.search(r"load \w+ for (\w+)", run_on(card, file))[1]


def test_a_library_takes_its_best_code():
    run("quant-compile", "k.mlir", "--target=sm_100f,sm_120f,sm_120a", "-o", "libfamily.so")
    for card, target in [(103, "sm_100f"), (120, "sm_120a"), (121, "sm_120f"), (110, "sm_80")]:
        assert get_loaded(card, "libfamily.so") == target
    run("quant-compile", "k.mlir", "--target=sm_90", "-o", "libhopper.so")
    assert get_loaded(100, "libhopper.so") == "sm_90"
    assert get_loaded(120, "libhopper.so") == "sm_80"
    assert "sm_100f" in run("quant-compile", "k.mlir", "--target=sm_100a", "-o", "libone.so").stderr


def test_any_card_from_sm_80_on():
    for card, target in [(87, "sm_86"), (100, "sm_100a"), (110, "sm_80"), (130, "sm_80")]:
        assert get_loaded(card, "k.mlir") == target
    assert "running on host" in run_on(75, "k.mlir")


def test_an_old_driver_takes_the_ptx():
    os.environ["BQUANT_MOCK_CUBIN_ERROR"] = "300"
    assert get_loaded(90, "libhopper.so") == "sm_90"
    del os.environ["BQUANT_MOCK_CUBIN_ERROR"]


def test_no_flag_is_ignored():
    assert "in the simulator" in run_on(90, "k.mlir", "--target=sm_120a")
    expect_refusal("quant-run", "k.mlir", "--target=sm_120a", "--device=cuda", saying="sm_90 card")
    for flag in ("--target=sm_90", "--schedule=warps = 2"):
        assert "in the simulator" in run_on("", "k.mlir", flag)
        expect_refusal("quant-run", "k.mlir", flag, "--device=host", saying="--device=sim")


run_tests(globals())
