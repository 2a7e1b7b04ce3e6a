# RUN: %python %s sm_90a
# RUN: %python %s sm_80
# RUN: %python %s sm_120a
# RUN: %python %s sm_100a
"""The ends of every number range, on every engine that takes the operands."""

import sys

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import ir
import oracle
from harness import assert_close, on, run_kernel, run_tests

target = sys.argv[1]
rng = np.random.default_rng(0)
FLOAT = ["engine = fma", "engine = mma_half, depth_lanes = 4", "engine = mma_half, depth_lanes = 1"]
INTEGER = [
    "engine = dp4a",
    "engine = mma_int8, depth_lanes = 4, segment_lanes = 1",
    "engine = mma_int8, depth_lanes = 4, segment_lanes = 2, tile_columns = 8",
    "engine = mma_int8, depth_lanes = 1",
]
WGMMA = ["engine = wgmma"] * (target == "sm_90a")
NATIVE = ["engine = block_scaled"] * (target in ("sm_100a", "sm_120a"))
if NATIVE:
    # The rest differs from sm_90a only in the conversions.
    INTEGER = INTEGER[:1]


def multiply(name, planes, x, kind, schedule, result="f32", **clauses):
    """`kind` is a float type, or what f32 activations are quantized to."""
    m, (n, k) = len(planes[0]), x.shape
    is_float = kind in oracle.FLOAT_TYPES
    text = ir.matmul(
        ir.quantized((m, k), name),
        ir.dense((n, k), kind if is_float else "f32"),
        ir.dense((n, m), result),
        through=None if is_float else ir.quantized((n, k), kind),
        attributes=ir.schedule(schedule),
        **dict.fromkeys(clauses, "tensor<f32>"),
    )
    return run_kernel(text, [*planes, x.astype(np.float32), *clauses.values()], *on(target))


def get_paths(name):
    paths = [("f32", FLOAT[0])] + [(kind, s) for kind in ("f16", "bf16") for s in FLOAT[1:]]
    paths += [("bf16", s) for s in WGMMA]
    if name != "mxfp8":
        paths += [("q8", s) for s in INTEGER]
    if name in ("nvfp4", "mxfp4"):
        paths += [(name, s) for s in [*FLOAT[1:], *NATIVE]]
    return paths


def test_every_scale_against_every_code():
    # Row s has scale s in its first block. Column c picks that block's code c.
    for name in ("nvfp4", "mxfp4"):
        block = oracle.FORMATS[name].block
        codes, scales = np.zeros((256, 128), np.uint8), np.full((256, 256 // block), 0x38, np.uint8)
        codes[:, :8] = [0x10, 0x32, 0x54, 0x76, 0x98, 0xBA, 0xDC, 0xFE]
        units = oracle.decode(
            name, codes[:1], np.full_like(scales[:1], 0x38 if name == "nvfp4" else 127)
        )[0, :16]
        for kind, schedule in get_paths(name):
            bytes_ = np.arange(256, dtype=np.uint8) & (
                0x7F if name == "nvfp4" and schedule in NATIVE else 0xFF
            )
            factors = bytes_.view(oracle.E4M3 if name == "nvfp4" else oracle.E8M0).astype(
                np.float64
            )
            value = {"q8": 127, "nvfp4": 6, "mxfp4": 4}.get(kind, 1)
            scales[:, 0] = bytes_
            y = multiply(name, [codes, scales], np.eye(16, 256) * value, kind, schedule)
            expected = units[:, None] * factors * value
            # Where a weight or a result is outside f32's normal range, only NaN is certain.
            holds = (
                np.isnan(factors)
                | ((abs(factors) > 2.0**-120) & (abs(factors) < 2.0**118))
                | (factors == 0)
            )
            assert_array_equal(y[:, holds], expected[:, holds], f"{name} {kind} {schedule}")
            assert not np.isfinite(y[abs(expected) > 2.0**128]).any()


def test_every_fp8_code():
    codes, scales = np.zeros((256, 64), np.uint8), np.full((256, 2), 130, np.uint8)
    codes[:, 5] = np.arange(256)
    for kind, schedule in get_paths("mxfp8"):
        y = multiply("mxfp8", [codes, scales], np.eye(1, 64, 5), kind, schedule)
        assert_array_equal(
            y[0], codes[:, 5].view(oracle.E4M3).astype(np.float32) * 8, f"{kind} {schedule}"
        )


def test_f16_scales_from_subnormal_to_largest():
    halves = np.array([1, 2, 0x3FF, 0x400, 0x3C00, 0x7BFF, 0xFBFF, 0x8001] * 2, np.uint16)
    for name, places in [("q8_0", [0]), ("q4_K", [0, 2]), ("q6_K", [208]), ("iq2_xxs", [0])]:
        (data,), _ = oracle.random_tensor(rng, name, (16, 256))
        blocks = data.reshape(16, -1, oracle.FORMATS[name].plane_bytes[0])
        for place in places:
            blocks[:, :, place : place + 2] = halves.view(np.uint8).reshape(16, 1, 2)
        weights = oracle.decode(name, data).astype(np.float64)
        x = rng.integers(-127, 128, (8, 256)) * 256.0
        x[:, ::32] = 127 * 256
        for kind, schedule in get_paths(name):
            y = multiply(name, [data], x, kind, schedule)
            for row in range(16):
                assert_close(
                    y[:, row],
                    x @ weights[row],
                    "bf16" if kind == "bf16" else "f32",
                    f"{name} {kind} {schedule} row {row}",
                )


def test_activations_from_zero_to_1e30_and_nan():
    for name in ("q4_K", "nvfp4", "iq3_s"):
        planes, weights = oracle.random_tensor(rng, name, (32, 256), signed=False)
        x = rng.integers(-127, 128, (8, 256)).astype(np.float64)
        x[:, ::32] = 127
        x *= 2.0 ** np.array([0, -100, -20, 0, 20, 93, 0, 0])[:, None]
        x[0], x[6, 77] = 0, np.nan
        for kind, schedule in get_paths(name):
            if kind == "f16":
                continue
            y = multiply(name, planes, x, kind, schedule)
            assert (y[0] == 0).all() and np.isnan(y[6]).all(), f"{name} {kind} {schedule}"
            assert np.isfinite(np.delete(y, 6, 0)).all(), f"{name} {kind} {schedule}"
            for column in [1, 2, 3, 4, 5, 7] * (kind != "nvfp4"):
                assert_close(
                    y[column],
                    weights @ x[column],
                    "bf16" if kind == "bf16" else "f32",
                    f"{name} {kind} {schedule} column {column}",
                )


def test_sums_past_f16_with_a_small_tensor_scale():
    planes = [np.full((16, 128), 0x77, np.uint8), np.full((16, 16), 0x7E, np.uint8)]
    for kind, schedule in get_paths("nvfp4"):
        # Six is exact in NVFP4 activations, and one is not.
        value = 6 if kind == "nvfp4" else 1
        y = multiply(
            "nvfp4",
            planes,
            np.full((1, 256), value),
            kind,
            schedule,
            "f16",
            weight_scale=np.float32(2**-10 / value),
        )
        assert_allclose(y, 672, rtol=0, err_msg=f"{kind} {schedule}")


run_tests(globals())
