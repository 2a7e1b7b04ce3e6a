# RUN: %python %s
"""The simulator catches faults that are planted in correct kernels."""

import subprocess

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


def plant(fault, text):
    return subprocess.check_output(["plant-fault", fault], input=text, text=True)


def test_stray_read():
    expect_fault(plant("stray-read", lower("sm_90")), w + x, saying="out-of-bounds read")


def test_missing_waits():
    for target in ("sm_80", "sm_90", "sm_120a", "sm_100a"):
        # With room for all of K, only the waits for full stages matter.
        text = plant("no-phase-wait", lower(target))
        expect_fault(text, w + x, "--sm-count=32", saying="missing wait|race")
    text = plant("no-predecessor-wait", lower("sm_90", ", packing = streamed"))
    expect_fault(text, w + x, saying="griddepcontrol.wait")


def test_missing_fence_before_a_stage_is_refilled():
    for target in ("sm_90", "sm_120a"):
        text = plant("no-refill-fence", lower(target, ", copy = bulk"))
        assert "bquant_gpu.fence_proxy" in text
        expect_fault(text, w + x, "--sm-count=1", saying="fence.proxy.async between the read")


def test_tensor_memory_protocol():
    text = lower("sm_100a")
    for fault, saying in [
        ("no-tensor-wait", "missing wait"),
        ("no-fence-after", "missing tcgen05.fence::after_thread_sync"),
        ("no-fence-before", "may still be loading"),
        ("no-tensor-commit", "deadlock"),
        ("no-tensor-free", "still allocated"),
        ("no-proxy-fence", "proxy"),
    ]:
        expect_fault(plant(fault, text), w + x, "--sm-count=1", saying=saying)
    early = plant("early-allocation", text)
    expect_fault(early, w + x, saying="allocated before griddepcontrol.wait")


def test_swapped_scale_selectors():
    text = lower("sm_120a")
    for fault in ("other-a-thread", "other-b-thread"):
        result = run_kernel(plant(fault, text), w + x, "--device=sim")
        assert relative_error(result, expected) > 0.1


run_tests(globals())
