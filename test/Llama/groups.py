# REQUIRES: llama
# RUN: %python %s
"""Which nodes the plugin takes as one function, and that it computes what ggml's CPU code does."""

import re

from harness import ERROR_LIMITS
from llama import run_program

EXPECTED = {
    "swapped halves": "takes q4_K 48x256, SWIGLU, up to 4 columns of q8",
    "views of experts": "takes q4_K 4x48x256, SWIGLU, up to 4 tokens",
    "steps": "takes q4_K 48x256, MUL, ADD, SCALE, MUL, ADD, up to 32 columns of bf16",
    "steps of experts": "takes q4_K 4x48x256, MUL, ADD_ID, up to 4 tokens",
    "shared sums": "takes q4_K 48x256, 1 column",
    "permuted batches": "takes q4_K 2x48x256, up to 4 columns",
    "a view as weights": "leaves a product of q4_K: its matrix is a view",
    "bf16 at least": "takes q4_K 48x256, 1 column of bf16",
    "f32 only": "leaves a product of q4_K: the model forbids",
    # The same function has been told of already.
    "q4_K": "",
}

cases = re.findall(r"case (.*?)\n(.*?)error (\S+)\n", run_program("tests/groups"), re.DOTALL)
assert EXPECTED.keys() <= {name for name, _, _ in cases} and len(cases) > 40
for name, printed, error in cases:
    usual = f"takes q4_K 48x256 x2, {name}, " if "GLU" in name else f"takes {name} 48x256, 1 column"
    assert EXPECTED.get(name, usual) in printed, (name, printed)
    assert float(error) < ERROR_LIMITS["q8"], (name, error)
