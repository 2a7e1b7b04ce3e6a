# REQUIRES: vulkan
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Built-in formats and a user's own get dot products and cooperative matrices in their SPIR-V."""

from pathlib import Path

import numpy as np

import ir
from harness import run, run_tests

OWN = """#bquant.format<block = 64, plane codes = 24 bytes, plane scales = 2 bytes,
  scale(g) = f16(scales, byte 0), code(i) = u3(codes, bit 3 * i) - 4>"""
FORMATS = ["q4_K", "iq2_xs", OWN]
# From the SPIR-V specification. Debian's disassembler is older than the matrices.
DOT_PRODUCTS, MATRIX_LOAD, MATRIX_PRODUCT = {4450, 4451, 4452}, 4457, 4459
LOOP_MERGE, DONT_UNROLL = 246, 2
FLOAT_TYPE, F16, BF16 = 22, [16], [16, 0]
CONSTANT, CONTROL_BARRIER, MEMORY_BARRIER = 43, 224, 225
SHAPES = ["16x8x32_bf16", "16x8x32", "16x16x16", "8x16x32", "8x8x32", "8x8x8"]


def compile_product(form, columns, target, activations="q8"):
    """The operands of each instruction, by opcode."""
    w, x = f"!bquant.tensor<4096x4096, {form}>", (columns, 4096)
    if activations == "q8":
        text = ir.matmul(w, ir.dense(x), ir.dense(x), through=ir.quantized(x, "q8"))
    else:
        text = ir.matmul(w, ir.dense(x, activations), ir.dense(x))
    Path("k.mlir").write_text(text)
    run("quant-compile", "k.mlir", f"--target={target}", "--emit=spirv", "-o", "k.spv")
    words, place, found = np.fromfile("k.spv", np.uint32).tolist(), 5, {}
    while place < len(words):
        length, opcode = divmod(words[place], 1 << 16)
        found.setdefault(opcode, []).append(words[place + 1 : place + length])
        place += length
    return found


def test_dot_products():
    for form in FORMATS:
        for columns in (1, 64):
            found = compile_product(form, columns, "vulkan")
            assert DOT_PRODUCTS & found.keys() and MATRIX_PRODUCT not in found, (form, columns)
            run("spirv-val", "--target-env", "vulkan1.3", "k.spv")


def test_matrices():
    for form in FORMATS:
        for shape in SHAPES:
            found = compile_product(form, 256, f"vulkan_{shape}")
            assert {MATRIX_LOAD, MATRIX_PRODUCT} <= found.keys(), (form, shape)
            assert any(loop[2] == DONT_UNROLL for loop in found[LOOP_MERGE]), (form, shape)


def find_halves(form, shape, activations):
    """The narrow float types of a kernel that multiplies matrices."""
    found = compile_product(form, 256, f"vulkan_{shape}", activations)
    types = [it[1:] for it in found[FLOAT_TYPE] if it[1] == 16]
    assert bool(types) == (MATRIX_PRODUCT in found), (form, shape)
    return types


def test_matrices_of_halves():
    for shape in SHAPES:
        assert find_halves("nvfp4", shape, "f16") == [F16], shape
    for form in FORMATS:
        assert find_halves(form, "16x8x32_bf16", "bf16") == [BF16], form
    assert not find_halves("q4_K", "16x8x32", "bf16")
    # Its weights would overflow.
    assert not find_halves("q4_K", "16x8x32_bf16", "f16")


def test_only_bounded_weights_are_rounded_by_addition():
    """That takes 2^16 times a weight, which would turn a huge or infinite one into a NaN."""
    factor = int(np.float32(-(2**16)).view(np.uint32))
    for form, is_bounded in [("q4_K", True), ("f32", False), ("f16", False)]:
        found = compile_product(form, 256, "vulkan_16x8x32_bf16", "bf16")
        assert MATRIX_PRODUCT in found, form
        assert any(it[2] == factor for it in found[CONSTANT]) == is_bounded, form


def test_only_lavapipe_has_no_barriers_for_subgroups():
    """It counts them as the block's, which gave wrong results where a warp had no rows."""
    for shape, scopes in [("8x8x32", 2), ("8x8x8", 1)]:
        found = compile_product("q4_K", 256, f"vulkan_{shape}")
        assert len({barrier[0] for barrier in found[CONTROL_BARRIER]}) == scopes, shape
        assert (MEMORY_BARRIER in found) == (scopes == 1), shape


run_tests(globals())
