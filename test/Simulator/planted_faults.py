# RUN: %python %s
"""The simulator catches faults that are planted in correct kernels."""

import re

import numpy as np

import ir
import oracle
from harness import (
    assert_close,
    expect_fault,
    lower_to_kernels,
    relative_error,
    run_kernel,
    run_tests,
)

rng = np.random.default_rng(0)
w, weights = oracle.random_tensor(rng, "nvfp4", (384, 512), signed=False)
x, values = oracle.random_tensor(rng, "nvfp4", (32, 512), signed=False)
expected = values.astype(np.float64) @ weights.T


def lower(target, fields=""):
    """A module of kernels, which is right as it stands."""
    operands = (
        ir.quantized((384, 512), "nvfp4"),
        ir.quantized((32, 512), "nvfp4"),
        ir.dense((32, 384)),
    )
    schedule = ir.schedule("split_depth = 1, stages = 2, tile_depth = 256" + fields)
    text = lower_to_kernels(ir.matmul(*operands, attributes=schedule), target)
    assert_close(run_kernel(text, w + x, "--device=sim"), expected)
    return text


def replace(text, pattern, replacement=""):
    changed, count = re.subn(pattern, replacement, text)
    assert count, f"the kernels have no {pattern}"
    return changed


def test_stray_read():
    # Copies read their source one piece further on.
    text = replace(
        lower("sm_90"),
        r"%(\w+) = bquant_gpu.address (%arg\d+)\[(%\w+)\]",
        r"%far\1 = arith.constant 16 : index\n"
        r"%stray\1 = arith.addi \3, %far\1 : index\n"
        r"%\1 = bquant_gpu.address \2[%stray\1]",
    )
    expect_fault(text, w + x, saying="out-of-bounds read")


def test_missing_waits():
    for target in ("sm_80", "sm_90", "sm_120a", "sm_100a"):
        # With room for all of K, only the waits for full stages matter.
        text = replace(lower(target), r"bquant_gpu.wait_phase .*")
        expect_fault(text, w + x, "--sm-count=32", saying="missing wait|race")
    expect_fault(
        replace(lower("sm_90", ", packing = streamed"), r".*griddepcontrol.{1,2}wait.*"),
        w + x,
        saying="griddepcontrol.wait",
    )


def test_missing_fence_before_a_stage_is_refilled():
    for target in ("sm_90", "sm_120a"):
        text = lower(target, ", copy = bulk")
        # Only the fences go that follow a wait for an empty stage.
        unfenced = replace(text, r"(bquant_gpu.wait_phase .*\n) *nvvm.fence.proxy .*", r"\1")
        assert "nvvm.fence.proxy" in unfenced
        expect_fault(unfenced, w + x, "--sm-count=1", saying="fence.proxy.async between the read")


def test_tensor_memory_protocol():
    text = lower("sm_100a")
    for pattern, saying in [
        (r"nvvm.tcgen05.wait .*", "missing wait"),
        (r"nvvm.tcgen05.fence <after>", "missing tcgen05.fence::after_thread_sync"),
        (r"nvvm.tcgen05.fence <before>", "may still be loading"),
        (r"nvvm.tcgen05.commit .*", "deadlock"),
        (r"nvvm.tcgen05.dealloc .*", "still allocated"),
        (r"nvvm.fence.proxy .*", "proxy"),
    ]:
        expect_fault(replace(text, pattern), w + x, "--sm-count=1", saying=saying)


def test_early_allocation():
    text = lower("sm_100a")
    early = replace(text, r"nvvm.griddepcontrol +wait(?=(\n.*){1,12}nvvm.tcgen05.alloc)")
    expect_fault(early, w + x, saying="allocated before griddepcontrol.wait")


def test_swapped_scale_selectors():
    text = lower("sm_120a")
    for selector in ("a_thread", "b_thread"):
        swapped = replace(
            text, rf"({selector} = )(\d)", lambda match: f"{match[1]}{int(match[2]) ^ 1}"
        )
        assert relative_error(run_kernel(swapped, w + x, "--device=sim"), expected) > 0.1


run_tests(globals())
