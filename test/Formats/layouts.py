# RUN: %python %s host
# RUN: %python %s sim
"""Tiled planes are read from where NumPy's reshapes put them, and padding is ignored."""

import sys

import numpy as np

import oracle
from harness import run_kernel

rng = np.random.default_rng(4)


def check(source, planes, expected):
    result = f"tensor<{'x'.join(map(str, expected.shape))}xf32>"
    ir = f"""func.func @decode(%w: {source}) -> {result} {{
      %values = bquant.dequantize %w : {source} to {result}
      return %values : {result}
    }}"""
    np.testing.assert_array_equal(run_kernel(ir, planes, f"--device={sys.argv[1]}"), expected)


# Neither rows nor scales fill their tiles, and the padding is NaN.
(codes, scales), values = oracle.random_tensor(rng, "nvfp4", (2, 130, 80))
swizzled = oracle.swizzle_128x4(scales)
check("!bquant.tensor<2x130x80, nvfp4, scales = swizzle_128x4>", [codes, swizzled], values)

(codes, scales), _ = oracle.random_tensor(rng, "fp8_block", (130, 256))
shared = scales[::128]
values = oracle.decode("fp8_block", codes, shared.repeat(128, axis=0)[:130])
check("!bquant.tensor<130x256, fp8_block, scales = shared_128_rows>", [codes, shared], values)

# A user's layout, on cells of several bytes: tiles of 4 x 2, column by column.
(data,), values = oracle.random_tensor(rng, "q4_0", (8, 128))
tiles = data.reshape(2, 4, 2, 2, 18).transpose(0, 2, 3, 1, 4).reshape(2, -1)
layout = "#bquant.layout<tile = 4 x 2, order(row, col) = 4 * col + row>"
check(f"!bquant.tensor<8x128, q4_0, data = {layout}>", [tiles], values)
