# RUN: %python %s %t.mlir sm_90a q8
# RUN: %python %s %t.mlir sm_90a bf16
# RUN: %python %s %t.mlir sm_80 f16
"""Every format at column counts around each change of schedule, plain and with experts."""

import sys
from pathlib import Path

import numpy as np

import ir
import oracle
from harness import on, run

path, target, activations = sys.argv[1:]
M, K, EXPERTS = 40, 512, 3
COLUMNS = "1,2,3,5,8,9,16,17,64,200"
element = "f32" if activations == "q8" else activations


def write(name, experts):
    ids = {"ids": ir.dense(("?", 2), "i32")} if experts else {}
    return ir.matmul(
        ir.quantized((*[EXPERTS] * experts, M, K), name),
        ir.dense(("?", K), element),
        ir.dense(("?", *[2] * experts, M), element),
        name=f"f_{name}",
        through=ir.quantized(("?", K), "q8") if activations == "q8" else None,
        strides=dict.fromkeys(["x", "ids"], 'bquant.dims = ["N", ""]'),
        first="ids" if experts else "w",
        **ids,
    )


Path(path).write_text("".join(write(name, False) for name in oracle.FORMATS))
report = run("quant-run", path, *on(target), f"--size=N={COLUMNS}", "--verify").stdout
assert report.count("verify passed") == len(oracle.FORMATS) * 10

Path(path).write_text("".join(write(name, True) for name in oracle.FORMATS))
rng = np.random.default_rng(0)
for tokens in (2, 9, 64):
    ids = rng.integers(-1, EXPERTS + 1, (tokens, 2), np.int32)
    ids[:2] = [[1, 1], [EXPERTS, -1]]
    np.save(f"{path}.npy", ids)
    report = run("quant-run", path, *on(target), f"--input={path}.npy", "--verify").stdout
    assert report.count("verify passed") == len(oracle.FORMATS)
