# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %cc
"""No name from a user breaks a header, a symbol or PTX, and no failure leaves half an output."""

import ctypes
import sys
from pathlib import Path

import bquant
from harness import expect_refusal, run, run_tests

NAMES = ["a.b", "a_b", "a_b_workspace_size", "*/ int x; /*", "é\\0A??/", "0", "library"]


def function(name):
    return f"""func.func @"{name}"(
        %q: !bquant.tensor<?x32, q8_0> {{bquant.name = "{name}", bquant.tensor = "{name}",
                                         bquant.dims = ["int", ""]}}) -> tensor<?x32xf32> {{
      %y = bquant.dequantize %q : !bquant.tensor<?x32, q8_0> to tensor<?x32xf32>
      return %y : tensor<?x32xf32>
    }}
    """


def test_names_stay_text():
    Path("mon modèle.mlir").write_text("".join(map(function, NAMES)))
    run("quant-compile", "mon modèle.mlir", "--emit=shared", "-o", "lib my-model.so", "--prefix=m")
    run(
        sys.argv[1],
        "-Wall",
        "-Werror",
        "-fsyntax-only",
        "-xc",
        "-include",
        "lib my-model.h",
        "/dev/null",
    )
    assert list(bquant.Library("lib my-model.so")) == [name.replace("\\0A", "\n") for name in NAMES]
    symbols = ctypes.CDLL("./lib my-model.so")
    assert symbols.m_a_b and symbols.m_a_b_2 and symbols.m_library_2


def test_failures_keep_old_files():
    Path("k.mlir").write_text(function("f"))
    Path("mine.h").write_text("mine")
    expect_refusal("quant-compile", "k.mlir", "--emit=obj", "-o", "mine.o", saying="overwritten")
    assert Path("mine.h").read_text() == "mine" and not Path("mine.o").exists()

    Path("bad.mlir").write_text(function("f").replace("q8_0", "q9_0"))
    for emit in ("ptx", "cubin", "obj", "shared"):
        Path("old").write_text("old")
        expect_refusal("quant-compile", "bad.mlir", f"--emit={emit}", "-o", "old", saying="q9_0")
        assert Path("old").read_text() == "old" and not Path("old.h").exists()
    expect_refusal("quant-compile", "k.mlir", "-o", "k.mlir", saying="overwritten")
    expect_refusal("quant-compile", "k.mlir", "--target=sm_75", saying=["sm_75", "sm_90"])


run_tests(globals())
