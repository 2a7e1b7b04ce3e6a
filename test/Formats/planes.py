# RUN: %python %s
"""Made-up planes against NumPy: dequantized, laid out again, sliced, and as activations."""

import random

import numpy as np

import ir
from harness import assert_close, on, run_kernel
from oracle import random_floats
from random_planes import Layout, RandomPlanes

DEVICES = [["--device=host"], on("sm_80"), on("sm_90a")]


def check_dequantize(w, planes, values, device, before="", source="%w", given=None):
    y = ir.dense(values.shape)
    text = f"""func.func @f(%w: {given or w}) -> {y} {{
      {before}
      %y = bquant.dequantize {source} : {w} to {y}
      return %y : {y}
    }}"""
    assert np.array_equal(run_kernel(text, planes, *device), values), text


def check_slice(format, planes, values, pick, device):
    """Steps of one and two are read from columns, and longer ones gathered."""
    first, step = pick.randrange(9), pick.choice([1, 2, 3])
    rows = values[first::step]
    w, part = ir.quantized(values.shape, format), ir.quantized(rows.shape, format)
    x = random_floats(np.random.default_rng(0), (2, rows.shape[1]), "bf16")
    xs, y = ir.dense(x.shape, "bf16"), ir.dense((2, len(rows)))
    text = f"""func.func @f(%w: {w}, %x: {xs}) -> {y} {{
      %s = bquant.slice %w from {first} step {step} : {w} to {part}
      %y = bquant.matmul %s, %x : {part}, {xs} -> {y}
      return %y : {y}
    }}"""
    assert_close(run_kernel(text, [*planes, x], *device), x @ np.float64(rows).T, "bf16", text)


for seed in range(24):
    pick, rng = random.Random(seed), np.random.default_rng(seed)
    format, device = RandomPlanes(pick), pick.choice(DEVICES)
    shape = pick.choice([13, 72]), format.multiple * pick.randint(1, 300 // format.multiple)
    planes, values = format.random_tensor(rng, shape)
    w = ir.quantized(shape, format)
    check_dequantize(w, planes, values, device)
    check_slice(format, planes, values, pick, pick.choice(DEVICES[1:]))

    dense = random_floats(rng, (5, shape[1]))
    text = ir.matmul(ir.quantized(dense.shape, "f32"), w, ir.dense((shape[0], 5)))
    y = run_kernel(text, [dense.view(np.uint8), *planes], *device)
    assert_close(y, np.float64(values) @ dense.T, what=text)

    if not format.is_indexed and "run" not in format.kinds.values():
        format.layouts = {
            name: format.draw_layout(pick) if bits % 8 == 0 else Layout()
            for name, bits in format.bits.items()
        }
        moved = ir.quantized(shape, format)
        before = f"%r = bquant.relayout %w : {w} to {moved}"
        check_dequantize(moved, planes, values, device, before, "%r", given=w)
