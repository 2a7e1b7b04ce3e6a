# RUN: %python %s %examples
"""The tests of GPU MODE's nvfp4_gemv and nvfp4_gemm: all on a card, else the small ones."""

import sys
from pathlib import Path

import numpy as np

import oracle
from harness import assert_close, get_card_target, is_on_card, on, run_kernel

examples = Path(sys.argv[1])
sys.path.append(str(examples / "contest"))
from problems import PROBLEMS, Shape  # noqa: E402

rng = np.random.default_rng(0)
MOST_SIMULATED = 10**7


def draw(shape, is_general, swizzled):
    """The contest draws small whole scales. General data has any."""
    codes = rng.integers(0, 256, (*shape[:-1], shape[-1] // 2), np.uint8)
    count = (*shape[:-1], shape[-1] // 16)
    whole = np.arange(3).astype(oracle.E4M3).view(np.uint8)
    scales = rng.integers(0x10, 0x38, count, np.uint8) if is_general else rng.choice(whole, count)
    values = oracle.decode("nvfp4", codes, scales).astype(np.float64)
    return [codes, oracle.swizzle_128x4(scales) if swizzled else scales], values


def check(file, shape):
    m, n, k, batches = shape
    is_gemv = "gemv" in file
    for is_general in (False, True):
        a, left = draw((batches, m, k), is_general, "row" not in file)
        b, right = draw((batches, 128 if is_gemv else n, k), is_general, "row" not in file)
        sizes = f"--shape=M={m},K={k},L={batches}" + f",N={n}" * (not is_gemv)
        c = run_kernel(examples / file, a + b, *on(get_card_target()), sizes)
        expected = (left @ right[:, :n].swapaxes(1, 2)).reshape(c.shape)
        assert_close(c, expected, "f16", f"{file} {shape}")
        if not is_general:
            np.testing.assert_allclose(c, expected.astype(np.float16), rtol=1e-3, atol=1e-3)


batched = [Shape(128, 128, 256, 2), Shape(128, 256, 512, 3), Shape(256, 512, 1536, 5)]
for file, shapes in [
    ("nvfp4_gemv.mlir", PROBLEMS["gemv"].tests),
    ("nvfp4_gemv_row_major.mlir", PROBLEMS["gemv"].tests),
    ("nvfp4_gemm.mlir", PROBLEMS["gemm"].tests + batched),
]:
    for shape in shapes:
        if is_on_card() or np.prod(shape) * (8 if shape.n == 1 else 1) <= MOST_SIMULATED:
            check(file, shape)
