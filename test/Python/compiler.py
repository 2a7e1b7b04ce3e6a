# RUN: rm -rf %t && mkdir %t && cd %t && env BQUANT_CACHE_DIR=%t/cache %python %s
"""Text becomes a library through the cache, and diagnostics keep their places."""

import json
import pickle
import warnings
from pathlib import Path
from unittest import TestCase

import bquant
import ir
from harness import run_tests

case = TestCase()


def product(format="q4_0"):
    x, y = ir.dense(("?", 64)), ir.dense(("?", 8))
    return ir.matmul(ir.quantized((8, 64), format), x, y, strides={"x": 'bquant.dims = ["N", ""]'})


def test_options_and_the_cache():
    def get_entries():
        return {path: path.stat().st_ino for path in Path("cache").rglob("*") if path.is_file()}

    before = get_entries()
    first = bquant.compile_library(product(), target="sm_80", shape={"N": 3})
    assert json.loads(first.description)["targets"][0] == "sm_80"
    assert first["f"].signature.results[0].shape == [3, 8]
    filled = get_entries()
    assert len(filled) > len(before)
    again = bquant.compile_library(product(), target="sm_80", shape={"N": 3})
    assert get_entries() == filled and again.description == first.description


def test_errors_keep_their_places():
    with case.assertRaises(bquant.CompileError) as caught:
        bquant.compile_library("// é\n\n!w = !bquant.tensor<8x64, q9_0>")
    (error,) = pickle.loads(pickle.dumps(caught.exception)).diagnostics
    assert error[:4] == ("<stdin>", 3, 27, "error") and "unknown format 'q9_0'" in error.message
    with case.assertRaisesRegex(bquant.CompileError, "sm_1"):
        bquant.compile_library(product(), target="sm_1 -o elsewhere")


def test_warnings():
    slow = "#bquant.format<block = 4, plane p = 6 bytes, scale(g) = f16(p, byte 4), "
    with case.assertWarnsRegex(bquant.CompileWarning, "<stdin>:2:.*one element at a time"):
        bquant.compile_library(product(slow + "code(i) = i8(p, byte i)>"), max_columns=1)


def test_a_small_float_table_gives_no_warning_by_bf16():
    levels = [round(i * 0.137 - 1, 3) for i in range(16)]
    format = f"""#bquant.format<block = 64, plane p = 32 bytes, plane s = 4 bytes,
        table levels = dense<{levels}> : tensor<16xf32>,
        scale(g) = f32(s, byte 0), code(i) = levels[u4(p, bit 4 * i)]>"""
    for columns in (1, 64):
        x, y = ir.dense((columns, 256), "bf16"), ir.dense((columns, 64))
        with warnings.catch_warnings(action="error"):
            bquant.compile_library(
                ir.matmul(ir.quantized((64, 256), format), x, y), target="sm_90a"
            )


run_tests(globals())
