# RUN: %python %s sm_90a
"""Lanes that divide groups among them, and copies of codebooks, for every format that has them."""

import sys

import numpy as np

import ir
import oracle
from harness import assert_close, on, run_kernel, run_tests

target = sys.argv[1]
rng = np.random.default_rng(0)
GROUPS_OF_16 = ["q2_K", "q3_K", "q6_K", "iq1_m", "iq2_xs", "iq2_s", "gguf_nvfp4", "nvfp4"]
GROUPS_OF_32 = [
    *["q1_0", "q2_0", "q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q4_K", "q5_K", "tq1_0", "tq2_0"],
    *["iq1_s", "iq2_xxs", "iq3_xxs", "iq3_s", "iq4_nl", "iq4_xs", "gguf_mxfp4", "mxfp4"],
]


def check(name, kind, columns, schedule):
    # Neither the rows nor K fill their tiles.
    m, k = 21, 768 if oracle.FORMATS[name].block > 64 else 704
    planes, weights = oracle.random_tensor(rng, name, (m, k))
    element = "f32" if kind == "q8" else kind
    x = oracle.random_floats(rng, (columns, k), element)
    text = ir.matmul(
        ir.quantized((m, k), name),
        ir.dense(x.shape, element),
        ir.dense((columns, m)),
        through=ir.quantized(x.shape, kind) if kind == "q8" else None,
        attributes=ir.schedule(schedule),
    )
    values = oracle.decode(kind, *oracle.quantize(kind, x)) if kind == "q8" else x
    expected = values.astype(np.float64) @ weights.T
    assert_close(run_kernel(text, [*planes, x], *on(target)), expected, "f32", f"{name} {schedule}")


def test_two_lanes_to_a_group():
    for name in GROUPS_OF_16 + GROUPS_OF_32:
        check(name, "q8", 7, "engine = mma_int8, depth_lanes = 4, segment_lanes = 2")


def test_four_lanes_to_a_group():
    for name in GROUPS_OF_32:
        check(name, "q8", 13, "engine = mma_int8, depth_lanes = 4, segment_lanes = 4")


def test_half_activations():
    for name, lanes in [("q4_K", 2), ("q4_K", 4), ("q6_K", 2), ("q4_0", 4), ("iq3_s", 4)]:
        check(name, "f16", 8, f"engine = mma_half, depth_lanes = 4, segment_lanes = {lanes}")


def test_copies_of_codebooks():
    for name, copies in [
        ("iq1_s", 8),
        ("iq2_xs", 32),
        ("iq2_s", 2),
        ("iq3_xxs", 16),
        ("iq3_s", 32),
    ]:
        check(name, "q8", 1, f"table_copies = {copies}")


def test_pairs_of_codes_are_looked_up_for_bf16():
    for name in ("gguf_mxfp4", "gguf_nvfp4", "iq4_nl", "iq4_xs"):
        check(name, "bf16", 1, "engine = mma_half, table_copies = 32")
        check(name, "bf16", 13, "engine = mma_half, table_copies = 16")
    check("iq4_nl", "bf16", 8, "engine = mma_half, segment_lanes = 4, table_copies = 32")
    check("gguf_mxfp4", "bf16", 40, "engine = wgmma, table_copies = 32")


run_tests(globals())
