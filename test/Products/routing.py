# RUN: %python %s sm_90a
# RUN: %python %s sm_80
"""Many tokens' slots, grouped by expert: for any number of experts, and however they are routed."""

import sys

import numpy as np

import ir
import oracle
from harness import assert_close, on, run_kernel, run_tests

target = sys.argv[1]
rng = np.random.default_rng(0)
M, K = 16, 64


def multiply(name, shape, planes, x, ids, schedule, flags):
    text = ir.matmul(
        ir.quantized(shape, name),
        ir.dense(x.shape, "f16"),
        ir.dense((*ids.shape, shape[1]), "f32"),
        first="ids",
        ids=ir.dense(ids.shape, "i32"),
        attributes=schedule and ir.schedule(schedule),
    )
    return run_kernel(text, [ids.astype(np.int32), *planes, x], *on(target), *flags)


def check(experts, ids, m=M, schedule="", flags=()):
    planes, weights = oracle.random_tensor(rng, "q8_0", (experts, m, K))
    x = oracle.random_floats(rng, (len(ids), K)).astype(np.float16)
    y = multiply("q8_0", weights.shape, planes, x, ids, schedule, flags)
    expected = np.einsum("tsmk,tk->tsm", weights[ids % experts], x.astype(np.float64))
    expected[(ids < 0) | (ids >= experts)] = 0
    assert_close(y, expected, "f16")


def test_more_experts_than_a_block_has_threads():
    for experts in (511, 512, 1030):
        popular = [-1, 0, 509, 510, 511, 512, 1022, 1023, 1024, experts - 1, experts]
        check(experts, rng.choice(popular, (experts, 4)))


def test_more_slots_than_a_block_loads_at_once():
    check(5, rng.integers(0, 5, (1100, 4)))


def test_skewed_routing():
    check(16, np.minimum(rng.geometric(0.6, (150, 2)) - 1, 15))
    check(16, np.full((150, 2), 15))
    check(16, np.full((150, 2), -1))


def test_runs_of_whole_tiles_and_of_parts():
    # Five experts have 15 tiles, which are 3.75, 2.14, 1.88 and 1.15 for each block.
    ids = np.arange(40).reshape(20, 2) % 5
    for sms in (4, 7, 8, 13):
        schedule = "tile_rows = 64, tile_columns = 8, blocks_per_sm = 1, split_depth = 1"
        check(5, ids, 192, schedule, [f"--sm-count={sms}"])


def test_waves():
    """With experts of several tiles, ids out of range, and a last tile of few rows."""
    ids = np.minimum(rng.geometric(0.4, (40, 2)) - 2, 5)
    for sms in (1, 4, 64):
        for columns in (1, 16):
            schedule = f"distribution = waves, tile_rows = 64, tile_columns = {columns}"
            check(5, ids, 150, schedule, [f"--sm-count={sms}"])


def test_a_slot_has_the_same_bits_in_any_place():
    """On a card, threads race for the places in an expert's tiles. Shuffling stands in for that."""
    tokens, shape = 40, (3, 150, 1024)
    planes, _ = oracle.random_tensor(rng, "q4_K", shape)
    x = oracle.random_floats(rng, (tokens, shape[2])).astype(np.float16)
    ids, order = rng.integers(0, shape[0], (tokens, 2)), rng.permutation(tokens)
    for schedule in ("", "distribution = runs, tile_columns = 8", "distribution = waves"):
        plain, shuffled = (
            multiply("q4_K", shape, planes, x[it], ids[it], schedule, ["--sm-count=7"])
            for it in (np.arange(tokens), order)
        )
        assert plain.any()
        np.testing.assert_array_equal(shuffled, plain[order], schedule)


run_tests(globals())
