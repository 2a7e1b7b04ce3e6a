# RUN: %python %s sm_90a
# RUN: %python %s sm_120a
"""With the option, each of up to 16 columns has the bits that it would have alone."""

import sys

import numpy as np

import ir
import oracle
from harness import assert_close, on, run_kernel

rng = np.random.default_rng(0)
M, K = 48, 2048

for name, kind in [
    ("q4_K", "q8"),
    ("q6_K", "f32"),
    ("iq2_xs", "f16"),
    ("nvfp4", "bf16"),
    ("nvfp4", "nvfp4"),
]:
    planes, weights = oracle.random_tensor(rng, name, (M, K), signed=False)
    is_float = kind in oracle.FLOAT_TYPES
    x = oracle.random_floats(rng, (16, K), kind if is_float else "f32")
    text = ir.matmul(
        ir.quantized((M, K), name),
        ir.dense(("?", K), kind if is_float else "f32"),
        ir.dense(("?", M)),
        through=None if is_float else ir.quantized(("?", K), kind),
        attributes="bquant.max_columns = 16",
    )
    together = run_kernel(text, [*planes, x], *on(sys.argv[1]), "--batch-invariant")
    rounded = x if is_float else oracle.decode(kind, *oracle.quantize(kind, x))
    assert_close(together, rounded @ weights.astype(np.float64).T, kind if is_float else "f32")
    for columns in (slice(0, 1), slice(13, 14), slice(2, 5), slice(7, 16)):
        part = run_kernel(text, [*planes, x[columns]], *on(sys.argv[1]), "--batch-invariant")
        assert part.tobytes() == together[columns].tobytes(), f"{name} {kind} {columns}"
