# RUN: %python %s %t.mlir
"""A schedule's fields are obeyed, and one that cannot run gets a diagnostic that says why."""

import sys
from pathlib import Path

import ir
from harness import expect_refusal, run, run_tests

path = Path(sys.argv[1])


def write(fields, name="q4_K", x="tensor<8x4096xbf16>", k=4096):
    path.write_text(
        ir.matmul(
            ir.quantized((4096, k), name), x, ir.dense((8, 4096)), attributes=ir.schedule(fields)
        )
    )
    return path


def test_given_fields_stay():
    fields = [
        "engine = fma",
        "copy = async",
        "warps = 2",
        "copy_warps = 1",
        "stages = 3",
        "split_depth = 2",
        "packing = streamed",
    ]
    report = run("quant-compile", write(", ".join(fields)), "--report").stdout
    assert all(field in report for field in fields) and "f__reduce" in report, report
    assert "threads        128" in report


def test_refusals():
    fp4 = {"name": "nvfp4", "x": ir.quantized((8, 4096), "nvfp4")}
    for target, fields, operands, saying in [
        ("sm_80", "copy = bulk", {}, "sm_80 has no bulk copies"),
        ("sm_80", "overlap = early", {}, "no dependent launch"),
        ("sm_90", "engine = wgmma", {}, "sm_90 has no wgmma"),
        ("sm_90", "engine = dp4a", {}, "not quantized to int8"),
        ("sm_90", "engine = mma_half", {"x": ir.dense((8, 4096))}, "not exact in f16 or bf16"),
        ("sm_90", "engine = block_scaled", fp4, "sm_90 has no block-scaled instructions"),
        ("sm_120a", "engine = block_scaled", {}, "planar e2m1 codes"),
        ("sm_120a", "engine = block_scaled, tile_rows = 64", fp4, "tile_rows"),
        ("sm_100a", "engine = block_scaled, warps = 2", fp4, "block_scaled on sm_100a needs"),
        (
            "sm_86",
            "tile_rows = 64, tile_depth = 4096, warps = 8, stages = 4",
            {},
            "shared memory, but sm_86 has",
        ),
        ("sm_90", "stages = 17", {}, "stages must be at most 16"),
        ("sm_90", "warps = 6, depth_warps = 4", {}, "warps must be a multiple of 4"),
        ("sm_90", "depth_lanes = 3", {}, "power of two"),
        ("sm_90", "segment_lanes = 3", {}, "1, 2 or 4"),
        ("sm_90", "engine = fma, segment_lanes = 2", {}, "segment_lanes needs tensor cores"),
        ("sm_90", "table_copies = 64", {}, "power of two up to 32"),
        ("sm_90", "table_copies = 32", {}, "needs a codebook"),
        ("sm_90", "tile_depth = 100", {}, "tile_depth must be a multiple"),
        (
            "sm_90",
            "packing = fused",
            {"k": "?", "x": "tensor<8x?xbf16>"},
            "a dynamic K needs packing = streamed",
        ),
    ]:
        expect_refusal(
            "quant-compile",
            write(fields, **operands),
            f"--target={target}",
            saying=["the schedule cannot run", saying],
        )


run_tests(globals())
