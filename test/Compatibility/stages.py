# RUN: %python %s %S/Inputs/0.1
"""The text that release 0.1 wrote after each of its stages compiles, and computes the product."""

import sys
from pathlib import Path

import numpy as np

import oracle
from harness import assert_close, on, run_kernel

rng = np.random.default_rng(0)
planes, weights = oracle.random_tensor(rng, "q8_0", (32, 128))
x, bias = oracle.random_floats(rng, (3, 128)), oracle.random_floats(rng, (32,))
expected = oracle.decode("q8", *oracle.quantize("q8", x)) @ weights.astype(np.float64).T + bias
for stage in range(1, 6):
    result = run_kernel(Path(sys.argv[1], f"stage{stage}.mlir"), [*planes, x, bias], *on("sm_90"))
    assert_close(result, expected, what=f"stage {stage}")

# The simulator would stop at this kernel's early allocation, as at the others' missing fence.
(w, weights), (x, values) = (
    oracle.random_tensor(rng, "mxfp4", (rows, 256), signed=False) for rows in (128, 8)
)
result = run_kernel(Path(sys.argv[1], "tensor-memory.mlir"), w + x, *on("sm_100a"))
assert_close(result, values @ weights.astype(np.float64).T)
