# REQUIRES: llama
# RUN: %python %s
"""Which nodes the plugin takes as one function, and that it computes what ggml's CPU code does."""

import re

from harness import ERROR_LIMITS
from llama import run_program

ATTENTION = "takes RMS_NORM, MUL, q4_K 48x256, ROPE, q6_K 48x256, ROPE, SET_ROWS, "
ROUTER = "ARGSORT, GET_ROWS, SUM_ROWS, CLAMP, DIV,"
# Where nothing is expected, the same line has been printed already.
EXPECTED = {
    "swapped halves": "takes q4_K 48x256, SWIGLU, up to 4 columns of q8",
    "views of experts": "takes q4_K 4x48x256, SWIGLU, up to 4 tokens",
    "steps": "takes q4_K 48x256, MUL, ADD, SCALE, MUL, ADD, up to 32 columns of bf16",
    "steps of experts": "takes q4_K 4x48x256, REPEAT, GET_ROWS, MUL, ADD_ID, up to 4 tokens",
    "shared sums": "takes q4_K 48x256, SCALE, SUB, 1 column",
    "attention 1 normal": ATTENTION + "1 column",
    "attention 1 neox": ATTENTION + "1 column",
    "attention 3 normal": ATTENTION + "up to 4 columns",
    "attention 3 neox": "",
    "one matrix for all heads": "takes NORM, MUL, ADD, q4_K 48x256, RMS_NORM, ROPE, SCALE, up to 4",
    "a permuted result": "takes q4_K 48x256, up to 4 columns",
    "mixture 1": f"takes f32 4x256, SOFT_MAX, {ROUTER} 1 column",
    "mixture 1 biased": f"takes f32 4x256, SIGMOID, ADD, {ROUTER} 1 column",
    "mixture 3": "takes q4_K 4x48x256, MUL, ADD, up to 4 tokens",
    "mixture 3 biased": f"takes f32 4x256, SIGMOID, ADD, {ROUTER} up to 4 columns",
    **{op: f"takes q4_K 48x256, {op}, SQR, " for op in ("RELU", "TANH", "SILU", "GELU")},
    "permuted batches": "takes q4_K 2x48x256, up to 4 columns",
    "a view as weights": "leaves a product of q4_K: its matrix is a view",
    "bf16 at least": "takes q4_K 48x256, 1 column of bf16",
    "f32 only": "leaves a product of q4_K: the model forbids",
}

cases = re.findall(r"case (.*?)\n(.*?)error (\S+)\n", run_program("tests/groups"), re.DOTALL)
assert EXPECTED.keys() <= {name for name, _, _ in cases} and len(cases) > 40
for name, printed, error in cases:
    usual = f"takes q4_K 48x256 x2, {name}, " if "GLU" in name else f"takes {name} 48x256, 1 column"
    assert EXPECTED.get(name, usual) in printed, (name, printed)
    assert " leaves " not in printed or "leaves" in EXPECTED[name], (name, printed)
    assert float(error) < ERROR_LIMITS["q8"], (name, error)
