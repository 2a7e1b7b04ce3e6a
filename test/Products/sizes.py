# RUN: %python %s %t.mlir %if long %{ --long %}
"""Sizes at the edges. The one that takes 9 GB of memory runs on a card, or on request."""

import sys
from pathlib import Path
from unittest import TestCase

import numpy as np

import ir
import oracle
from harness import (
    assert_close,
    expect_refusal,
    get_card_target,
    is_on_card,
    on,
    run,
    run_kernel,
    run_tests,
)

path = Path(sys.argv[1])
rng = np.random.default_rng(0)
MANY = 66000


def test_no_columns():
    planes, _ = oracle.random_tensor(rng, "q4_0", (2, 8, 32))
    text = ir.matmul(
        ir.quantized((2, 8, 32), "q4_0"),
        ir.dense(("?", 32)),
        ir.dense(("?", 2, 8)),
        ids=ir.dense(("?", 2), "i32"),
    )
    plain = ir.matmul(ir.quantized((8, 32), "q4_0"), ir.dense(("?", 32)), ir.dense(("?", 8)))
    x, ids = np.zeros((0, 32), np.float32), np.zeros((0, 2), np.int32)
    for target in ("sm_90", "host"):
        assert run_kernel(text, [*planes, x, ids], *on(target)).shape == (0, 2, 8)
        assert run_kernel(plain, [planes[0][0], x], *on(target)).shape == (0, 8)


def test_one_block_ends_its_allocation():
    # The simulator stops at a read of even one byte more.
    functions = [
        ir.matmul(
            ir.quantized((1, spec.block), name),
            ir.dense((1, spec.block)),
            ir.dense((1, 1)),
            name=f"f_{name}",
        )
        for name, spec in oracle.FORMATS.items()
    ]
    path.write_text("".join(functions))
    for target in ("sm_80", "sm_90"):
        assert run("quant-run", path, *on(target), "--verify").stdout.count("verify passed") == len(
            functions
        )


def test_more_batches_than_a_grid_dimension():
    planes, weights = oracle.random_tensor(rng, "q8_0", (1, 1, 32))
    x = oracle.random_floats(rng, (MANY, 1, 32))
    text = ir.matmul(
        ir.quantized((1, 1, 32), "q8_0"),
        ir.dense(("?", 1, 32)),
        ir.dense(("?", 1, 1)),
        attributes=ir.schedule("warps = 1, copy_warps = 1"),
    )
    assert_close(
        run_kernel(text, [*planes, x], *on(get_card_target())), x @ weights[0].T.astype(np.float64)
    )


def test_more_slots_than_a_grid_dimension():
    planes, weights = oracle.random_tensor(rng, "q8_0", (5, 2, 32))
    x, ids = (
        oracle.random_floats(rng, (MANY // 4, 32), "bf16"),
        rng.integers(0, 5, (MANY // 4, 4), np.int32),
    )
    text = ir.matmul(
        ir.quantized((5, 2, 32), "q8_0"),
        ir.dense(x.shape, "bf16"),
        ir.dense((*ids.shape, 2)),
        ids=ir.dense(ids.shape, "i32"),
    )
    assert_close(
        run_kernel(text, [*planes, x, ids], *on(get_card_target())),
        np.einsum("tk,tsmk->tsm", x, weights[ids].astype(np.float64)),
        "bf16",
    )


def test_more_tiles_than_a_grid_dimension():
    rows = MANY * (128 if is_on_card() else 1)
    (block,), values = oracle.random_tensor(rng, "q4_0", (1001, 32))
    x, order = oracle.random_floats(rng, (1, 32)), np.arange(rows) % 1001
    fields = (
        ""
        if is_on_card()
        else ir.schedule("tile_rows = 1, warps = 1, copy_warps = 1, depth_lanes = 32, slice = 32")
    )
    text = ir.matmul(
        ir.quantized((rows, 32), "q4_0"), ir.dense((1, 32)), ir.dense((1, rows)), attributes=fields
    )
    assert_close(
        run_kernel(text, [block[order], x], *on(get_card_target())),
        (x @ values.T.astype(np.float64))[:, order],
    )


def test_weights_past_4_gib():
    if not is_on_card() and "--long" not in sys.argv:
        return
    # A sparse file: only the last rows of the last expert are not zero.
    rows = 8192
    experts, name = 128, f"{path}.w.npy"
    weights = np.lib.format.open_memmap(name, "w+", np.uint8, (experts, rows, 4096 // 32 * 34))
    assert weights.nbytes > 1 << 32
    (weights[-1, -16:],), values = oracle.random_tensor(rng, "q8_0", (16, 4096))
    weights.flush()
    for tokens in (1, 40) if is_on_card() else (1,):
        x, ids = (
            oracle.random_floats(rng, (tokens, 4096), "bf16"),
            np.full((tokens, 1), experts - 1, np.int32),
        )
        text = ir.matmul(
            ir.quantized((experts, rows, 4096), "q8_0"),
            ir.dense(x.shape, "bf16"),
            ir.dense((tokens, 1, rows)),
            ids=ir.dense(ids.shape, "i32"),
        )
        y = run_kernel(text, [x, ids], *on(get_card_target()), f"--input={name}")[:, 0]
        assert not y[:, :-16].any()
        assert_close(y[:, -16:], x @ values.T.astype(np.float64), "bf16")
    Path(name).unlink()


def test_sizes_past_the_limit():
    path.write_text(
        ir.matmul(
            ir.quantized((8, 32), "q4_0"),
            ir.dense(("?", 32)),
            ir.dense(("?", 8)),
            strides={"x": 'bquant.dims = ["N", ""]'},
        )
    )
    expect_refusal("quant-run", path, "--device=sim", f"--size=N={1 << 40}", saying="N")


def test_results_may_not_overlap():
    def copy(strides):
        y = f"tensor<2x3xf32> {{bquant.strides = strided<{strides}>}}"
        return f"func.func @f(%x: tensor<2x3xf32>) -> ({y}) {{ return %x : tensor<2x3xf32> }}"

    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    for strides in ("[3, 1]", "[1, 2]", "[5, 2]"):
        assert (run_kernel(copy(strides), [x], "--device=sim") == x).all()
    assert (run_kernel(copy("[?, 1]"), [x], "--device=sim", "--size=result0_stride0=3") == x).all()
    for strides, flags in [
        ("[2, 1]", []),
        ("[1, 1]", []),
        ("[?, 1]", ["--size=result0_stride0=2"]),
    ]:
        with TestCase().assertRaisesRegex(AssertionError, "from overlapping"):
            run_kernel(copy(strides), [x], "--device=sim", *flags)


def test_softmax_at_a_fixed_size():
    text = """func.func @f(%x: tensor<?x8xf32> {bquant.dims = ["N", ""]}) -> tensor<?x8xf32> {
      %y = linalg.softmax dimension(1) ins(%x : tensor<?x8xf32>) outs(%x : tensor<?x8xf32>)
          -> tensor<?x8xf32>
      return %y : tensor<?x8xf32>
    }"""
    x = np.linspace(-3, 3, 8, dtype=np.float32)[None]
    y = run_kernel(text, [x], "--device=sim", "--shape=N=1")
    assert_close(y, np.exp(x) / np.exp(x).sum())


run_tests(globals())
